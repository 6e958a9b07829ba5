//! An instruction as values, for programs that would otherwise parse its text.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::enums::{self, Dt};
use super::events;
use super::operand::{
    Encoding, MARKER_REGISTER_OFFSET, MARKER_TABLE, MARKER_VARIABLE, PARTITION_BYTES, PSUM,
    bare_name, signed, unsigned,
};
use super::value::{Pattern, Value};
use super::{Instruction, Isa};

/// Serialises as `operands` by name, then `wait` and `update`.
#[derive(Serialize)]
pub struct Structured<'a> {
    operands: Operands<'a>,
    wait: Option<Event>,
    update: Option<Event>,
}

struct Operands<'a>(Instruction<'a>);

#[derive(Serialize)]
#[serde(untagged)]
enum Operand<'a> {
    Unsigned(u64),
    Signed(i64),
    Name(&'a str),
    Bytes {
        hex: String,
    },
    /// What it is depends on another operand, and JSON has no infinity.
    Bits {
        bits: u32,
        float: Option<f32>,
    },
    Location(Location),
    List(Vec<Self>),
}

#[derive(Default, Serialize)]
struct Location {
    /// `sb`, `psum`, `var`, `table`, or `address` for any other.
    space: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    register: Option<u64>,
    /// Count and step in elements, innermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dimensions: Vec<(u16, i16)>,
}

/// A wait or an update.
#[derive(Default, Serialize)]
struct Event {
    #[serde(skip_serializing_if = "Option::is_none")]
    semaphore: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<u8>,
    /// The form in assembly, less its numbers.
    operation: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    register: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    when: Option<&'static str>,
}

impl<'a> Instruction<'a> {
    /// Every operand, those that the text leaves out for being zero included.
    pub fn structured(self) -> impl Serialize + 'a {
        let [wait, update] = [4, 6].map(|at| Event::read(self.isa, self.slot, at));
        Structured { operands: Operands(self), wait, update }
    }
}

impl Serialize for Operands<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut object = out.serialize_map(None)?;
        for field in self.0.layout {
            let operand = Operand::read(field.encoding, &self.0.slot[field.range()]);
            object.serialize_entry(field.name, &operand)?;
        }
        object.end()
    }
}

impl<'a> Operand<'a> {
    fn read(encoding: Encoding, bytes: &'a [u8]) -> Self {
        let list = |width, item| {
            Self::List(bytes.chunks(width).map(|bytes| Self::read(item, bytes)).collect())
        };
        let named = |names, value| {
            enums::name(names, value).map_or(Self::Unsigned(value.into()), Self::Name)
        };
        let raw = || Self::Bytes { hex: hex::encode(bytes) };
        match encoding {
            Encoding::Unsigned(_, 1) | Encoding::Hex(_) | Encoding::Variable(_) => {
                Self::Unsigned(unsigned(bytes))
            }
            Encoding::Signed(_, 1) => Self::Signed(signed(bytes)),
            Encoding::Unsigned(width, _) => list(width, Encoding::Unsigned(width, 1)),
            Encoding::Signed(width, _) => list(width, Encoding::Signed(width, 1)),
            Encoding::Bytes(_) => raw(),
            Encoding::Name(_) => bare_name(bytes).map_or_else(raw, Self::Name),
            Encoding::Float | Encoding::Immediate => {
                let bits = u32::read(bytes);
                let float = f32::read(bytes);
                Self::Bits { bits, float: float.is_finite().then_some(float) }
            }
            Encoding::Enum(names) => named(names, bytes[0]),
            Encoding::DtypePair => Self::List(
                [bytes[0] & 15, bytes[0] >> 4].map(|nibble| named(Dt::NAMES, nibble)).into(),
            ),
            Encoding::Address => Self::Location(Location::on_chip(unsigned(bytes))),
            Encoding::Operand => Self::Location(Location::of_operand(bytes)),
            Encoding::Pattern(count) | Encoding::FlatPattern(count) => {
                let Pattern { address, dimensions } = Pattern::read(bytes);
                let start = match encoding {
                    Encoding::Pattern(_) => Location::on_chip(address.into()),
                    _ => Location::at("address", address.into()),
                };
                Self::Location(Location { dimensions: dimensions[..count].into(), ..start })
            }
        }
    }
}

impl Location {
    fn at(space: &'static str, offset: u64) -> Self {
        Self { space, offset: Some(offset), ..Self::default() }
    }

    fn on_chip(address: u64) -> Self {
        match address {
            _ if address < PSUM.start => Self {
                partition: Some(address / PARTITION_BYTES),
                ..Self::at("sb", address % PARTITION_BYTES)
            },
            _ if PSUM.contains(&address) => Self::at("psum", address - PSUM.start),
            _ => Self::at("address", address),
        }
    }

    fn of_operand(bytes: &[u8]) -> Self {
        let low = unsigned(&bytes[..4]);
        let id = unsigned(&bytes[4..7]);
        let marker = bytes[7];
        let space = match marker & !MARKER_REGISTER_OFFSET {
            MARKER_VARIABLE => "var",
            MARKER_TABLE => "table",
            _ => return Self::on_chip(unsigned(bytes)),
        };
        let is_fixed = marker & MARKER_REGISTER_OFFSET == 0;
        let offset = is_fixed.then_some(low);
        let register = (!is_fixed).then_some(low);
        Self { space, id: Some(id), offset, register, ..Self::default() }
    }
}

impl Event {
    /// `at` is the offset of the mode byte.
    fn read(isa: Isa, slot: &[u8], at: usize) -> Option<Self> {
        let is_used = |&&(offset, mode, _): &&events::Form| offset == at && slot[at] == mode;
        let &(.., template) = events::forms(isa, slot[0]).iter().find(is_used)?;
        let (form, when) = template.split_once('@').unzip();
        let (subject, rest) = form.unwrap_or(template).split_once("[#]")?;
        let index = slot[at + 1];
        let value = || unsigned(&slot[events::VALUE]);
        let operation = match (subject, rest) {
            ("$E", "") => "is_set",
            ("$E", ",clear") => "is_set_then_clear",
            ("!$E", "") => "is_clear",
            ("!$E", _) => "is_clear_then_set",
            _ => rest.trim_start_matches('.').split(['#', '$']).next()?,
        };
        Some(Self {
            semaphore: (subject == "$S").then_some(index),
            event: (subject != "$S").then_some(index),
            operation,
            value: rest.ends_with('#').then(value),
            register: rest.ends_with(']').then(value),
            when,
        })
    }
}
