//! Transfers that an instruction describes.

use super::super::core::Core;
use super::super::movement::{Base, Movement, Side};
use super::super::operand::{OnChip, Operand, PARTITIONS};
use super::super::step::{Lowered, Position, unsupported};
use super::super::strided::{Dimension, Strided};
use super::require;
use crate::isa::enums::{DgeCompute, DgeOp, Dt, Indirection};
use crate::isa::layouts::{DmaExtension, IndirectMemcpy, PseudoDma2d};
use crate::isa::value::{Offset, Pattern};
use crate::isa::{Reference, opcode};

/// Of `dma_config`.
const PRIORITY: u8 = 0b111;
/// Of an extension's `flags`.
const INDIRECTION: u8 = 0b11;
const INDEXED_DIMENSIONS: u8 = 0xF0;

impl Core<'_> {
    pub(super) fn direct(&self, at: Position, fields: &PseudoDma2d<'_>) -> Lowered<Movement> {
        require!(fields.dge_op, DgeOp::direct_2d | DgeOp::indirect_1d);
        require!(fields.dma_config, 0..=PRIORITY);
        let [from, to] = fields.sides();
        let [from, to] = [(from, fields.in_dtype), (to, fields.out_dtype)].map(|(side, dtype)| {
            let Some((reference, offset)) = side.start.variable() else {
                return unsupported!("a transfer that gives an address instead of a variable");
            };
            let [(run, _), dimensions @ ..] = side.dimensions;
            let bytes = Strided::new(0, run, dimensions.map(Dimension::from));
            let side = Side::of_variable(self.variables.referenced(reference)?, offset, bytes);
            // A type of 0 means bytes.
            Ok(Side { dtype: (dtype != Dt(0)).then_some(dtype), ..side })
        });
        let mut from = from?;
        let mut to = to?;

        let next = self.bytes(Position { slot: at.slot + 1, ..at });
        let extension = next.filter(|slot| slot[0] == opcode::EXTENSION).map(DmaExtension::read);
        if let Some(extension) = &extension {
            require!(extension.compute_op, DgeCompute::none);
        }
        if fields.dge_op == DgeOp::indirect_1d {
            let Some(extension) = extension else {
                return unsupported!("an indirect transfer with no extension");
            };
            if extension.flags & INDEXED_DIMENSIONS != 0 {
                return unsupported!("indices on an outer dimension");
            }
            match Indirection(extension.flags & INDIRECTION) {
                Indirection::source => index(&mut from, extension.src_index)?,
                Indirection::destination => index(&mut to, extension.dst_index)?,
                _ => return unsupported!("indices on both sides of a transfer"),
            }
        }
        Movement::between(from, to)
    }

    pub(super) fn addressed(&self, fields: &IndirectMemcpy<'_>) -> Lowered<Movement> {
        require!(fields.indirection, Indirection::source | Indirection::destination);
        let rows = match fields.indirect_num {
            [1, rows]
                if rows == 1 || i64::from(fields.indirect_step[1]) == OnChip::Sbuf.stride() =>
            {
                rows
            }
            _ => return unsupported!("an indirect copy with several addresses in a partition"),
        };
        let addresses =
            Operand::new(Pattern::at(fields.indirect_offset), Dt::uint64, rows as usize)?;
        let run = fields.direct_elem_size.into();
        let bytes = Strided::new(0, run, [(rows, 0).into()]);
        let indirect = Side { base: Base::Addresses(addresses.into()), bytes, dtype: None };

        let variable =
            self.variables.referenced(Reference::Variable(fields.direct_var_id.into()))?;
        let dimensions = fields.direct_num.into_iter().zip(fields.direct_step).map(Dimension::from);
        let bytes = Strided::new(0, run, dimensions);
        let direct = Side::of_variable(variable, Offset::Fixed(fields.direct_offset), bytes);
        match fields.indirection {
            Indirection::source => Movement::between(indirect, direct),
            _ => Movement::between(direct, indirect),
        }
    }
}

/// Has a side's rows chosen by the indices at an address.
fn index(side: &mut Side, address: u32) -> Lowered<()> {
    let (variable, register) = match side.base {
        Base::Register { variable, register } => (variable, Some(register)),
        Base::Variable(variable) => (variable, None),
        Base::Indices { .. } | Base::Addresses(_) => return Ok(()),
    };
    let rows = side.bytes.dimensions[0].count as usize;
    if rows > PARTITIONS {
        return unsupported!("a transfer with several indices in a partition");
    }
    let indices = Operand::new(Pattern::at(address), Dt::uint32, rows)?.into();
    side.base = Base::Indices { variable, register, indices };
    Ok(())
}
