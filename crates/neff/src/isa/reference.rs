//! What an instruction refers to: variables, DMA blocks, labels and other slots.

use super::enums::{self, BranchTarget, Ctype, DgeOp};
use super::layouts::{self, PseudoDma2d};
use super::operand::{Encoding, unsigned};
use super::value::{Endpoint, Offset, Value};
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
pub struct Collective {
    /// Such as `ALL_REDUCE`.
    pub kind: &'static str,
}

impl<'a> Instruction<'a> {
    fn is(&self, opcode: u8) -> bool {
        self.isa.is_neuron_core() && self.opcode() == opcode
    }

    /// The queue and block that it starts. A raw count of descriptors names no block.
    pub fn trigger(&self) -> Option<(&'a [u8], u32)> {
        let (queue, use_raw_count, block) = match self.isa {
            _ if self.opcode() != opcode::DMA_TRIGGER => return None,
            Isa::Inf1 => {
                let trigger = layouts::Inf1DmaTrigger::read(self.slot);
                (trigger.queue_name, trigger.use_raw_count, trigger.block_id)
            }
            _ => {
                let trigger = layouts::DmaTrigger::read(self.slot);
                (trigger.queue_name, trigger.use_raw_count, trigger.block_id)
            }
        };
        (use_raw_count == 0).then_some((queue, block))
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
                let (reference, _) = Endpoint::read(operand).variable()?;
                Some((field.name, reference))
            }
            _ => None,
        })
    }

    /// The sides of its transfer that can be checked without running it.
    pub fn fixed_sides(&self) -> impl Iterator<Item = Side> + use<'a> {
        const BOUND_ENABLED: u8 = 0x80;
        let direct = self.direct_transfer().filter(|transfer| transfer.dge_op == DgeOp::direct_2d);
        direct.into_iter().flat_map(|transfer| transfer.sides()).filter_map(|side| {
            match side.start.variable()? {
                // The hardware cuts a bounded transfer short, so that one may be written too long.
                (reference, Offset::Fixed(offset)) if side.bound & BOUND_ENABLED == 0 => {
                    Some(Side { reference, offset: offset.into(), dimensions: side.dimensions })
                }
                _ => None,
            }
        })
    }

    /// The bytes that a transfer described in the instruction writes.
    pub fn transfer_bytes(&self) -> Option<u64> {
        let [_, destination] = self.direct_transfer()?.sides();
        Some(destination.dimensions.iter().map(|(count, _)| count).product())
    }

    fn direct_transfer(&self) -> Option<PseudoDma2d<'a>> {
        self.is(opcode::DMA_DIRECT).then(|| PseudoDma2d::read(self.slot))
    }

    /// The collective that it starts.
    pub fn collective(&self) -> Option<Collective> {
        let named = |ctype: Ctype| enums::name(Ctype::NAMES, ctype.0).unwrap_or("UNKNOWN");
        let kind = match self.opcode() {
            _ if !self.isa.is_neuron_core() => return None,
            opcode::COLLECTIVE => named(layouts::Collective::read(self.slot).ctype),
            opcode::COLLECTIVE_2 => named(layouts::StridedCollective::read(self.slot).ctype),
            opcode::ALL_REDUCE => "ALL_REDUCE",
            opcode::SEND_RECEIVE => "SEND_RECV",
            _ => return None,
        };
        Some(Collective { kind })
    }

    /// The label that it is.
    pub(crate) fn label(&self) -> Option<u32> {
        self.is(opcode::LABEL).then(|| layouts::BranchLabel::read(self.slot).label_id)
    }

    /// The label that it branches to, unless its target is in a register.
    pub(crate) fn branch_label(&self) -> Option<u32> {
        let branch = self.is(opcode::BRANCH).then(|| layouts::Branch::read(self.slot))?;
        matches!(branch.target_mode, BranchTarget::immediate | BranchTarget::relative)
            .then(|| branch.target[0].cast_unsigned())
    }
}

impl Isa {
    /// The first slot that counts on the position of another, and finds something else there.
    pub fn broken_position(self, program: &[u8]) -> Option<(usize, String)> {
        if !self.is_neuron_core() {
            return None;
        }
        let opcode_at = |index: usize| program.get(index.checked_mul(self.slot_bytes())?).copied();
        self.instructions(program).enumerate().find_map(|(index, instruction)| {
            let fault = match instruction.opcode() {
                opcode::PREFETCH_HINT => {
                    let target =
                        layouts::PseudoPrefetchHint::read(instruction.slot).branch_slot_index;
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
                    let count =
                        usize::from(layouts::CustomOpHeader::read(instruction.slot).num_payloads);
                    let are_there = (1..=count)
                        .all(|ahead| opcode_at(index + ahead) == Some(opcode::CUSTOM_OP_PAYLOAD));
                    (!are_there).then(|| format!("its {count} payloads do not follow it"))
                }
                _ => None,
            };
            Some((index, format!("{}: {}", instruction.mnemonic(), fault?)))
        })
    }
}

/// One side of a transfer that an instruction describes.
pub(crate) struct DirectSide {
    pub start: Endpoint,
    /// Count and step in bytes, innermost first.
    pub dimensions: [(u64, i64); 3],
    bound: u8,
}

impl PseudoDma2d<'_> {
    /// The source and the destination.
    pub(crate) fn sides(&self) -> [DirectSide; 2] {
        let side = |start, run: u16, counts: [u16; 2], steps: [i32; 2], bound| {
            // A run length of zero means the largest.
            let run = if run == 0 { 1 << 16 } else { run.into() };
            let outer = |at: usize| (counts[at].into(), steps[at].into());
            DirectSide { start, dimensions: [(run, 1), outer(0), outer(1)], bound }
        };
        [
            side(self.src, self.src_elem_size, self.src_num, self.src_step, self.src_bound),
            side(self.dst, self.dst_elem_size, self.dst_num, self.dst_step, self.dst_bound),
        ]
    }
}
