//! Applies one relocation.

use object::Endianness;
use object::elf::{self, Rela32};

use super::refuse;
use super::window::Placement;
use crate::{Code, Finding};

pub fn apply(
    placement: &mut Placement,
    relocation: &Rela32<Endianness>,
    endian: Endianness,
) -> Result<(), Box<Finding>> {
    let site = relocation.r_offset.get(endian);
    let addend = relocation.r_addend.get(endian).cast_unsigned();
    let [low, high] = [0, 16].map(|shift| (placement.map(addend) >> shift) as u16);
    match (relocation.r_sym(endian), relocation.r_type(endian)) {
        (0, elf::R_XTENSA_NONE) => Ok(()),
        (0, elf::R_XTENSA_RELATIVE) => {
            let word = u32::from_le_bytes(*bytes_at(placement, site)?);
            let moved = placement.map(word.wrapping_add(addend));
            *bytes_at(placement, site)? = moved.to_le_bytes();
            Ok(())
        }
        (0, elf::R_XTENSA_SLOT0_OP..=elf::R_XTENSA_SLOT14_OP) => immediate(placement, site, low),
        (0, elf::R_XTENSA_SLOT0_ALT..=elf::R_XTENSA_SLOT14_ALT) => immediate(placement, site, high),
        (0, kind) => Err(fault(Code::PrelinkRelocation, site, &format!("has the type {kind}"))),
        (symbol, _) => Err(fault(Code::PrelinkSymbol, site, &format!("names symbol {symbol}"))),
    }
}

/// Patches a CONST16. Like the runtime, it goes by the instruction's length, not its opcode.
fn immediate(placement: &mut Placement, site: u32, value: u16) -> Result<(), Box<Finding>> {
    let [first, field @ ..] = bytes_at::<3>(placement, site)?;
    if *first & 8 == 0 {
        *field = value.to_le_bytes();
        return Ok(());
    }
    let [first, .., fourth] = *bytes_at::<4>(placement, site)?;
    Err(match (first & 0xF, fourth & 3) {
        (0xE, _) | (0xF, 0 | 2) => fault(Code::PrelinkFlix, site, "is in a 16-byte FLIX bundle"),
        (0xF, 1) => fault(Code::PrelinkFlix, site, "is in an 8-byte FLIX bundle"),
        _ => fault(Code::PrelinkInstruction, site, "is in no 3-byte instruction or FLIX bundle"),
    })
}

fn bytes_at<const N: usize>(
    placement: &mut Placement,
    site: u32,
) -> Result<&mut [u8; N], Box<Finding>> {
    placement.site(site).ok_or_else(|| fault(Code::PrelinkRelocation, site, "is in neither window"))
}

fn fault(code: Code, site: u32, what: &str) -> Box<Finding> {
    refuse(code, format!("the relocation at {site:#010x} {what}"))
}
