//! What an instruction refers to: variables, DMA blocks, labels and other slots.

use super::enums::CTYPE;
use super::operand::{
    Encoding, MARKER_REGISTER_OFFSET, MARKER_TABLE, MARKER_VARIABLE, signed, unsigned,
};
use super::{Instruction, Isa, opcode};

/// How an instruction names a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// By its `var_id`.
    Variable(u32),
    /// By its position in the list of the `dge-table` variable.
    TableEntry(u32),
}

/// One side of a transfer whose every address is in the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Side {
    /// The variable.
    pub reference: Reference,
    /// The first byte.
    pub offset: i64,
    /// Count and step in bytes, innermost first.
    pub dimensions: [(u64, i64); 3],
}

/// An operation that all ranks of a group must reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collective {
    /// Such as `ALL_REDUCE`.
    pub kind: &'static str,
}

impl<'a> Instruction<'a> {
    fn field(&self, name: &str) -> &'a [u8] {
        self.layout
            .iter()
            .find(|field| field.name == name)
            .map_or(&[], |field| &self.slot[field.range()])
    }

    fn is(&self, opcode: u8) -> bool {
        self.isa.is_neuron_core() && self.opcode() == opcode
    }

    /// The queue and block that it starts. A raw count of descriptors names no block.
    pub fn trigger(&self) -> Option<(&'a [u8], u32)> {
        if self.opcode() != opcode::DMA_TRIGGER || unsigned(self.field("use_raw_count")) != 0 {
            return None;
        }
        Some((
            self.field("queue_name").split(|&byte| byte == 0).next()?,
            unsigned(self.field("block_id")) as u32,
        ))
    }

    /// The variables that it names, each with its operand's name. Only pseudo instructions do.
    pub fn references(&self) -> impl Iterator<Item = (&'static str, Reference)> + use<'a> {
        let slot = self.slot;
        let layout = if self.mnemonic().starts_with("PSEUDO") { self.layout } else { &[] };
        layout.iter().filter_map(move |field| match (field.encoding, &slot[field.range()]) {
            (Encoding::Variable(_), id) => {
                Some((field.name, Reference::Variable(unsigned(id) as u32)))
            }
            (Encoding::Operand, operand) => {
                Some((field.name, reference(operand, MARKER_REGISTER_OFFSET)?))
            }
            _ => None,
        })
    }

    /// The sides of its transfer that can be checked without running it.
    pub fn fixed_sides(&self) -> impl Iterator<Item = Side> + use<'a> {
        const BOUND_ENABLED: u8 = 0x80;
        let this = *self;
        let is_direct = self.is(opcode::DMA_DIRECT) && self.field("dge_op") == [0];
        let sides = [
            ["src", "src_step", "src_num", "src_elem_size", "src_bound"],
            ["dst", "dst_step", "dst_num", "dst_elem_size", "dst_bound"],
        ];
        sides.into_iter().filter(move |_| is_direct).filter_map(move |names| {
            let [operand, steps, counts, run, bound] = names.map(|name| this.field(name));
            let outer =
                |at: usize| (unsigned(&counts[2 * at..][..2]), signed(&steps[4 * at..][..4]));
            // The hardware cuts a bounded transfer short, so that one may be written too long.
            let reference = reference(operand, 0).filter(|_| bound[0] & BOUND_ENABLED == 0)?;
            Some(Side {
                reference,
                offset: unsigned(&operand[..4]).cast_signed(),
                dimensions: [(run_bytes(run), 1), outer(0), outer(1)],
            })
        })
    }

    /// The bytes that a transfer described in the instruction writes.
    pub fn transfer_bytes(&self) -> Option<u64> {
        let counts = self.field("dst_num").chunks(2).map(unsigned);
        self.is(opcode::DMA_DIRECT)
            .then(|| counts.product::<u64>() * run_bytes(self.field("dst_elem_size")))
    }

    /// The collective that it starts.
    pub fn collective(&self) -> Option<Collective> {
        let named = || {
            CTYPE
                .iter()
                .find(|name| self.field("ctype") == [name.0])
                .map_or("UNKNOWN", |name| name.1)
        };
        let kind = match self.opcode() {
            opcode::COLLECTIVE | opcode::COLLECTIVE_2 => named(),
            opcode::ALL_REDUCE => "ALL_REDUCE",
            opcode::SEND_RECEIVE => "SEND_RECV",
            _ => return None,
        };
        self.isa.is_neuron_core().then_some(Collective { kind })
    }

    /// The label that it is.
    pub(crate) fn label(&self) -> Option<u32> {
        self.is(opcode::LABEL).then(|| unsigned(self.field("label_id")) as u32)
    }

    /// The label that it branches to, unless its target is in a register.
    pub(crate) fn branch_label(&self) -> Option<u32> {
        let is_immediate = self.is(opcode::BRANCH) && matches!(self.field("target_mode"), [0 | 3]);
        is_immediate.then(|| unsigned(&self.field("target")[..4]) as u32)
    }
}

impl Isa {
    /// The first slot that counts on the position of another, and finds something else there.
    pub fn broken_position(self, program: &[u8]) -> Option<(usize, String)> {
        let opcode_at = |index: usize| program.get(index.checked_mul(self.slot_bytes())?).copied();
        self.instructions(program).enumerate().filter(|_| self.is_neuron_core()).find_map(
            |(index, instruction)| {
                let fault = match instruction.opcode() {
                    opcode::PREFETCH_HINT => {
                        let target = unsigned(instruction.field("branch_slot_index"));
                        let found = usize::try_from(target).ok().and_then(opcode_at);
                        (found != Some(opcode::BRANCH)).then(|| {
                            format!("its branch_slot_index is {target}, where there is no branch")
                        })
                    }
                    opcode::EXTENSION => (!matches!(
                        index.checked_sub(1).and_then(opcode_at),
                        Some(opcode::DMA_DIRECT | opcode::COLLECTIVE_2)
                    ))
                    .then(|| "it does not follow the instruction that it extends".into()),
                    opcode::CUSTOM_OP_HEADER => {
                        let count = unsigned(instruction.field("num_payloads")) as usize;
                        let are_there = (1..=count).all(|ahead| {
                            opcode_at(index + ahead) == Some(opcode::CUSTOM_OP_PAYLOAD)
                        });
                        (!are_there).then(|| format!("its {count} payloads do not follow it"))
                    }
                    _ => None,
                };
                Some((index, format!("{}: {}", instruction.mnemonic(), fault?)))
            },
        )
    }
}

/// `ignored` are marker bits that do not change which variable is meant.
fn reference(operand: &[u8], ignored: u8) -> Option<Reference> {
    match operand[7] & !ignored {
        MARKER_VARIABLE => Some(Reference::Variable(unsigned(&operand[4..7]) as u32)),
        MARKER_TABLE => Some(Reference::TableEntry(unsigned(&operand[4..6]) as u32)),
        _ => None,
    }
}

/// A run length of zero means the largest.
fn run_bytes(field: &[u8]) -> u64 {
    Some(unsigned(field)).filter(|&bytes| bytes > 0).unwrap_or(1 << 16)
}
