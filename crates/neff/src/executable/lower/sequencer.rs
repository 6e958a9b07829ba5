//! Instructions on an engine's registers.

use smallvec::SmallVec;

use super::super::core::Core;
use super::super::step::{Assignment, Lowered, Word, unsupported};
use super::require;
use crate::isa::Reference;
use crate::isa::enums::{DataSrc, Dt};
use crate::isa::layouts::{Move, RegisterAlu, VariableAccess};

fn word(source: DataSrc, register: u8, immediate: u32) -> Lowered<Word> {
    match source {
        DataSrc::register => Ok(Word::Register(register)),
        DataSrc::immediate => Ok(Word::Immediate(immediate)),
        _ => unsupported!("source={source}"),
    }
}

pub fn moves(it: &Move<'_>) -> Lowered<SmallVec<[Assignment; 1]>> {
    require!(it.dtype, Dt::uint32 | Dt::int32 | Dt::fp32);
    require!(it.count, 1..=8);
    let immediates = it.immediate.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let each = it.dst_regs.into_iter().zip(it.src_regs).zip(immediates).take(it.count.into());
    each.map(|((register, from), immediate)| {
        let left = word(it.source, from, immediate)?;
        Ok(Assignment { register, left, right: None, dtype: it.dtype })
    })
    .collect()
}

pub fn arithmetic(it: &RegisterAlu<'_>) -> Lowered<Assignment> {
    require!(it.dtype, Dt::uint32 | Dt::int32);
    require!(it.dst_dtype, Dt(0) | Dt::uint32 | Dt::int32);
    Ok(Assignment {
        register: it.dst_regs[0],
        left: Word::Register(it.src0_regs[0]),
        right: Some((it.op, word(it.src1_source, it.src1_regs[0], it.immediate as u32)?)),
        dtype: it.dtype,
    })
}

pub fn load(core: &Core<'_>, it: &VariableAccess<'_>) -> Lowered<Assignment> {
    require!(it.dtype, Dt::uint32 | Dt::int32 | Dt::fp32);
    if it.num != [1, 1] {
        return unsupported!("a load of several registers");
    }
    let variable = core.variables.referenced(Reference::Variable(it.var_id))?;
    let left = Word::Memory { variable, offset: it.var_offset };
    Ok(Assignment { register: it.data[0], left, right: None, dtype: it.dtype })
}
