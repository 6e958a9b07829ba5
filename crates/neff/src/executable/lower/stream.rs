//! Shuffles and transposes, which work on groups of 32 partitions.
//!
//! The compiler lets both run over padding and over its neighbours' data, so their operands are
//! narrowed to what reaches the result.

use super::super::operand::{GROUP, Operand, PARTITIONS};
use super::super::step::{Compute, Kernel, Lowered, Source, unsupported};
use crate::isa::layouts::TensorReduce;

pub fn shuffle(fields: &TensorReduce<'_>, mask: [u8; GROUP]) -> Lowered<Compute> {
    let (mut source, mut destination) = operands(fields)?;
    let read = mask.iter().filter_map(|&from| 1_u32.checked_shl(from.into()));
    source.live &= in_each_group(read.fold(0, |all, bit| all | bit));
    destination.live &= in_each_group(written(mask));
    Ok(compute(source, destination, Kernel::Shuffle(mask)))
}

/// Its mask only chooses the partitions that are written.
pub fn transpose(fields: &TensorReduce<'_>, mask: Option<[u8; GROUP]>) -> Lowered<Compute> {
    let (mut source, mut destination) = operands(fields)?;
    let written = mask.map_or(u32::MAX, written);
    destination.live &= in_each_group(written);
    if destination.count() < GROUP as u64 {
        source.live &= in_each_group((1 << destination.count()) - 1);
    }
    if source.count() <= GROUP as u64 && source.count() == source.dimensions[0].count {
        let needed = (u32::BITS - written.leading_zeros()).max(1);
        source.dimensions[0].count = source.count().min(needed.into());
    }
    Ok(compute(source, destination, Kernel::Transpose))
}

fn operands(fields: &TensorReduce<'_>) -> Lowered<(Operand, Operand)> {
    let channels = usize::from(fields.channels);
    if !channels.is_multiple_of(GROUP) {
        return unsupported!("{channels} channels, which are not groups of {GROUP}");
    }
    Ok((
        Operand::new(fields.src, fields.in_dtype, channels)?,
        Operand::new(fields.dst, fields.out_dtype, channels)?,
    ))
}

fn compute(source: Operand, destination: Operand, kernel: Kernel) -> Compute {
    let sources = [Source::Tensor(source)].into_iter().collect();
    Compute { sources, destination: Some(destination), kernel: Ok(kernel) }
}

/// Old compilers leave a partition out with 0x20, and later ones with 0xFF.
fn written(mask: [u8; GROUP]) -> u32 {
    mask.iter().rfold(0, |bits, &from| bits << 1 | u32::from(usize::from(from) < GROUP))
}

fn in_each_group(bits: u32) -> u128 {
    (0..PARTITIONS / GROUP).fold(0, |all, _| all << GROUP | u128::from(bits))
}
