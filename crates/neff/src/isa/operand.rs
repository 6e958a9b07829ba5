//! How each kind of operand is written and read. `parse` undoes `show` for any bytes.

use std::fmt::{self, Formatter};
use std::ops::Range;

use super::enums::{self, Dt, Names};

/// On-chip addresses: the state buffer's partitions come first, then PSUM.
pub const PARTITION_BYTES: u64 = 0x4_0000;
pub const PSUM: Range<u64> = 0x200_0000..0x400_0000;
/// The last byte of an 8-byte operand says what the rest is.
pub const MARKER_VARIABLE: u8 = 0x10;
pub const MARKER_TABLE: u8 = 0x20;
pub const MARKER_REGISTER_OFFSET: u8 = 0x08;
/// A count of one and a step of zero: the outer dimensions that a pattern does not use.
const UNUSED_DIMENSION: (u64, i64) = (1, 0);

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub offset: usize,
    pub name: &'static str,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    /// Width and count.
    Unsigned(usize, usize),
    Signed(usize, usize),
    Hex(usize),
    Bytes(usize),
    /// A `var_id` of this width.
    Variable(usize),
    Float,
    /// A float, an integer, an address or a register, as another operand says.
    Immediate,
    Enum(Names),
    /// Two dtypes, the first in the low half.
    DtypePair,
    /// NUL-padded text.
    Name(usize),
    /// On the chip.
    Address,
    /// An address on the chip, or an offset in a variable or in an entry of the `dge-table`.
    Operand,
    /// An address, then this many 16-bit steps, then as many counts; in elements, innermost first.
    Pattern(usize),
    /// The same on Inf1, whose partitions have another size.
    FlatPattern(usize),
}

impl Field {
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.encoding.width()
    }
}

pub fn unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub fn signed(bytes: &[u8]) -> i64 {
    let unused = 64 - 8 * bytes.len();
    (unsigned(bytes) << unused).cast_signed() >> unused
}

/// The text of a name that can stand bare in a line.
pub fn bare_name(bytes: &[u8]) -> Option<&str> {
    let name = str::from_utf8(bytes).ok()?.trim_end_matches('\0');
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    (is_plain && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)))
        .then_some(name)
}

impl Encoding {
    pub const fn width(self) -> usize {
        match self {
            Self::Unsigned(width, count) | Self::Signed(width, count) => width * count,
            Self::Hex(width) | Self::Bytes(width) | Self::Variable(width) | Self::Name(width) => {
                width
            }
            Self::Enum(_) | Self::DtypePair => 1,
            Self::Float | Self::Immediate | Self::Address => 4,
            Self::Operand => 8,
            Self::Pattern(dimensions) | Self::FlatPattern(dimensions) => 4 + 4 * dimensions,
        }
    }

    pub fn show(self, bytes: &[u8], f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(width, _) | Self::Variable(width) => {
                list(bytes.chunks(width).map(unsigned), f)
            }
            Self::Signed(width, _) => list(bytes.chunks(width).map(signed), f),
            Self::Hex(_) => write!(f, "{:#x}", unsigned(bytes)),
            Self::Bytes(_) | Self::Name(_) => {
                write!(
                    f,
                    "hex:{}",
                    hex::encode(
                        &bytes[..bytes
                            .iter()
                            .rposition(|&byte| byte != 0)
                            .map_or(0, |last| last + 1)]
                    )
                )
            }
            Self::Float | Self::Immediate => match f32::from_bits(unsigned(bytes) as u32) {
                // Small integers and addresses would read as tiny floats.
                value if (1e-20..=f32::INFINITY).contains(&value.abs()) => write!(f, "{value:?}"),
                _ => write!(f, "{:#x}", unsigned(bytes)),
            },
            Self::Enum(names) => enums::show(names, bytes[0], f),
            Self::DtypePair => {
                Self::Enum(Dt::NAMES).show(&[bytes[0] & 15], f)?;
                f.write_str(",")?;
                Self::Enum(Dt::NAMES).show(&[bytes[0] >> 4], f)
            }
            Self::Address => show_address(unsigned(bytes), f),
            Self::Operand => {
                let offset = unsigned(&bytes[..4]);
                let id = unsigned(&bytes[4..7]);
                let marker = bytes[7];
                let space = match marker & !MARKER_REGISTER_OFFSET {
                    MARKER_VARIABLE => "var",
                    MARKER_TABLE => "table",
                    _ => return show_address(unsigned(bytes), f),
                };
                match marker & MARKER_REGISTER_OFFSET {
                    0 => write!(f, "{space}{id}+{offset:#x}"),
                    _ => write!(f, "{space}{id}+r{offset}"),
                }
            }
            Self::Pattern(count) | Self::FlatPattern(count) => {
                let address = &bytes[..4];
                let (steps, counts) = bytes[4..].split_at(2 * count);
                if matches!(self, Self::Pattern(_)) { Self::Address } else { Self::Hex(4) }
                    .show(address, f)?;
                let dimensions = || counts.chunks(2).map(unsigned).zip(steps.chunks(2).map(signed));
                let used = dimensions()
                    .rposition(|dimension| dimension != UNUSED_DIMENSION)
                    .map_or(1, |last| last + 1);
                for (index, (count, step)) in dimensions().take(used).enumerate() {
                    write!(f, "{}{count}*{step}", if index == 0 { "[" } else { "," })?;
                }
                f.write_str("]")
            }
        }
    }

    /// Fills `bytes`, which are zero, from lower-case text; `None` if it is not of this kind.
    pub fn parse(self, text: &str, bytes: &mut [u8]) -> Option<()> {
        match self {
            Self::Unsigned(width, _)
            | Self::Hex(width)
            | Self::Variable(width)
            | Self::Signed(width, _) => {
                let items = text.split(',');
                let mut places = bytes.chunks_mut(width);
                items.into_iter().try_for_each(|item| {
                    put(integer(item)?, matches!(self, Self::Signed(..)), places.next()?)
                })
            }
            Self::Bytes(_) | Self::Name(_) => {
                let digits = text.strip_prefix("hex:")?;
                hex::decode_to_slice(digits, bytes.get_mut(..digits.len() / 2)?).ok()
            }
            Self::Float | Self::Immediate if text.starts_with("0x") || text == "0" => {
                put(integer(text)?, false, bytes)
            }
            // A bare integer could mean either the float or the bits.
            Self::Immediate if integer(text).is_some() => None,
            Self::Float | Self::Immediate => {
                put(text.parse::<f32>().ok()?.to_bits().into(), false, bytes)
            }
            Self::Enum(names) => {
                let named = names
                    .iter()
                    .find(|(_, name)| name.eq_ignore_ascii_case(text))
                    .map(|&(value, _)| value.into());
                put(named.or_else(|| integer(text))?, false, bytes)
            }
            Self::DtypePair => {
                let half = |text| {
                    let mut value = [0];
                    Self::Enum(Dt::NAMES)
                        .parse(text, &mut value)
                        .and(Some(value[0]).filter(|&value| value < 16))
                };
                let (low, high) = text.split_once(',')?;
                put((half(low)? | half(high)? << 4).into(), false, bytes)
            }
            Self::Address => put(parse_address(text)?, false, bytes),
            Self::Operand => {
                let (marker, rest) = match (text.strip_prefix("var"), text.strip_prefix("table")) {
                    (Some(rest), _) => (MARKER_VARIABLE, rest),
                    (_, Some(rest)) => (MARKER_TABLE, rest),
                    _ => return put(parse_address(text)?, false, bytes),
                };
                let (id, offset) = rest.split_once('+').unwrap_or((rest, "0"));
                let register = offset.strip_prefix('r');
                bytes[7] = marker | register.map_or(0, |_| MARKER_REGISTER_OFFSET);
                put(integer(register.unwrap_or(offset))?, false, &mut bytes[..4])?;
                put(integer(id)?, false, &mut bytes[4..7])
            }
            Self::Pattern(count) | Self::FlatPattern(count) => {
                let (address, dimensions) = text.strip_suffix(']')?.split_once('[')?;
                let (address_bytes, rest) = bytes.split_at_mut(4);
                let (steps, counts) = rest.split_at_mut(2 * count);
                if matches!(self, Self::Pattern(_)) { Self::Address } else { Self::Hex(4) }
                    .parse(address, address_bytes)?;
                let mut dimensions = dimensions.split(',');
                for (count_bytes, step_bytes) in counts.chunks_mut(2).zip(steps.chunks_mut(2)) {
                    let (count, step) = dimensions.next().unwrap_or("1*0").split_once('*')?;
                    put(integer(count)?, false, count_bytes)?;
                    put(integer(step)?, true, step_bytes)?;
                }
                dimensions.next().is_none().then_some(())
            }
        }
    }

    /// What to write, for an error message.
    pub fn expectation(self) -> String {
        match self {
            Self::Unsigned(width, 1) | Self::Hex(width) | Self::Variable(width) => {
                format!("an unsigned {}-bit number", 8 * width)
            }
            Self::Unsigned(width, count) => {
                format!("up to {count} unsigned {}-bit numbers, with commas", 8 * width)
            }
            Self::Signed(width, count) => {
                format!("up to {count} signed {}-bit numbers, with commas", 8 * width)
            }
            Self::Bytes(count) => format!("hex: and up to {count} bytes"),
            Self::Name(count) => format!("a name of up to {count} characters"),
            Self::Float | Self::Immediate => "a float such as 2.0, or bits such as 0x2".into(),
            Self::Enum(names) => {
                format!("one of {}", names.iter().map(|name| name.1).collect::<Vec<_>>().join(", "))
            }
            Self::DtypePair => "two dtypes, such as fp32,bfloat16".into(),
            Self::Address => "an address such as sb0+0x40 or psum+0x0".into(),
            Self::Operand => "an address such as var3+0x40, table0+r2 or sb0+0x40".into(),
            Self::Pattern(count) | Self::FlatPattern(count) => {
                format!("an address and up to {count} of count*step, such as sb0+0x40[128*1]")
            }
        }
    }
}

fn list(items: impl Iterator<Item = impl fmt::Display>, f: &mut Formatter<'_>) -> fmt::Result {
    items
        .enumerate()
        .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { "," }))
}

fn show_address(address: u64, f: &mut Formatter<'_>) -> fmt::Result {
    match address {
        _ if address < PSUM.start => {
            write!(f, "sb{}+{:#x}", address / PARTITION_BYTES, address % PARTITION_BYTES)
        }
        _ if PSUM.contains(&address) => write!(f, "psum+{:#x}", address - PSUM.start),
        _ => write!(f, "{address:#x}"),
    }
}

fn parse_address(text: &str) -> Option<i128> {
    let (base, offset) = text.split_once('+').unwrap_or((text, "0"));
    let (base, size) = match base.strip_prefix("sb") {
        Some(partition) => (
            i128::from(partition.parse::<u8>().ok().filter(|&n| n < 128)?)
                * i128::from(PARTITION_BYTES),
            PARTITION_BYTES,
        ),
        None if base == "psum" => (PSUM.start.into(), PSUM.end - PSUM.start),
        None => return integer(text),
    };
    integer(offset).filter(|offset| (0..size.into()).contains(offset)).map(|offset| base + offset)
}

pub fn integer(text: &str) -> Option<i128> {
    base::number::parse(text)
}

/// Stores a value, if it fits.
pub fn put(value: i128, is_signed: bool, bytes: &mut [u8]) -> Option<()> {
    let count = 1_i128 << (8 * bytes.len());
    let range = if is_signed { -count / 2..count / 2 } else { 0..count };
    range.contains(&value).then(|| bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]))
}
