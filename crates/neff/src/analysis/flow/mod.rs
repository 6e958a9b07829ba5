//! Which bytes can still reach an output, found by walking a program from its end to its start.
//!
//! Compilers move and even compute on padding, and on their neighbours' data, and then drop the
//! result. So whether a race or a read of unwritten memory does harm depends on what becomes of
//! the bytes. Where only a run can tell, such as which rows an index picks, all count as needed.

mod bytes;
mod compute;
mod held;
mod outputs;
mod transfer;
mod wanted;

use std::ops::Range;

pub use self::bytes::{Byte, ByteSet};
use self::held::HeldState;
pub use self::outputs::NeededOutputs;
use self::wanted::Wanted;
use super::span::Span;
use crate::Core;
use crate::executable::operand::OnChip;
use crate::executable::step::{Action, Foreign, Lowered, Position, Word, unsupported};

/// In offsets on the chip. The largest real programs need at most a fifth of it.
const BUDGET: u64 = 1 << 28;
const BUDGET_PER_SLOT: u64 = 1 << 16;

pub struct Flow<'a> {
    core: &'a Core<'a>,
    /// For each buffer, whether it is followed. All of any other is always needed.
    is_followed: Vec<bool>,
    /// What is needed just before the slot that was last walked.
    pub needed: ByteSet,
    /// Bytes of PSUM that are needed only because a product may be added to them. The start of a
    /// group ends that need.
    summed: ByteSet,
    held: HeldState,
    /// The bytes whose readers are sought.
    pub sought: Option<ByteSet>,
    found: Option<Byte>,
    /// Whether anything is needed of what the slot that was last walked leaves behind.
    pub is_slot_needed: bool,
    budget: u64,
}

impl<'a> Flow<'a> {
    /// At the end of a core's run, with nothing needed yet in the buffers that are followed.
    pub fn new(core: &'a Core<'a>, is_followed: Vec<bool>) -> Self {
        let slots = core.slot_count() as u64;
        Self {
            core,
            is_followed,
            needed: ByteSet::default(),
            summed: ByteSet::default(),
            held: HeldState::default(),
            sought: None,
            found: None,
            is_slot_needed: false,
            budget: BUDGET + slots * BUDGET_PER_SLOT,
        }
    }

    /// Walks back over a slot, and gives a byte of [`Flow::sought`] that it needs. It passes over
    /// a slot whose accesses are not known, which the proof names by itself.
    pub fn back(&mut self, at: Position) -> Lowered<Option<Byte>> {
        self.is_slot_needed = false;
        match self.core.action(at) {
            Ok(Action::Compute(compute)) => self.compute(at, &compute)?,
            Ok(Action::Move(movements)) => {
                movements.iter().rev().try_for_each(|movement| self.transfer(movement))?;
            }
            Ok(Action::Registers(assignments)) => {
                for assignment in assignments {
                    if let Word::Memory { variable, offset } = assignment.left {
                        self.need_word(variable, offset)?;
                    }
                }
            }
            Ok(Action::Collective(collective)) => self.collective(&collective)?,
            Ok(Action::Foreign(Foreign::Collective { source: Some(variable) })) => {
                self.need_variable(variable)?;
            }
            Ok(Action::Nothing | Action::Foreign(_)) | Err(_) => {}
        }
        Ok(self.found.take())
    }

    /// Whether a byte that is in a span, and in [`Flow::sought`] too, is needed.
    pub fn needs_sought_in(&mut self, span: &Span) -> Lowered<bool> {
        self.spend(span.work())?;
        let Some(sought) = &self.sought else { return Ok(false) };
        Ok(!self.is_followed[span.buffer]
            || self.needed.meets(sought, span)
            || self.summed.meets(sought, span))
    }

    /// At the start of the run: the bytes that are needed, and so were never written.
    pub fn into_needed(mut self) -> ByteSet {
        let psum = OnChip::Psum;
        self.summed.on_chip(psum).each_stretch(0..psum.stride(), |run, partitions| {
            self.needed.insert(psum.buffer(), partitions, run);
        });
        self.needed
    }

    /// At the start of the run: a slot that needs state of its engine that nothing has set, and
    /// what that state is.
    pub fn unset_state(&self) -> Option<(Position, &'static str)> {
        self.held.unset()
    }

    pub fn spend(&mut self, work: u64) -> Lowered<()> {
        match self.budget.checked_sub(work) {
            Some(left) => self.budget = left,
            None => return unsupported!("where this much data goes"),
        }
        Ok(())
    }

    fn need(&mut self, buffer: usize, partitions: u128, run: Range<i64>) {
        self.is_slot_needed |= partitions != 0;
        if self.found.is_none()
            && let Some(sought) = &self.sought
        {
            self.found = sought.first_in(buffer, partitions, run.clone());
        }
        if self.is_followed[buffer] {
            self.needed.insert(buffer, partitions, run);
        }
    }

    fn need_variable(&mut self, variable: usize) -> Lowered<()> {
        let Some(placed) = self.core.variables.get(variable) else { return Ok(()) };
        let run = match OnChip::ALL.get(placed.buffer) {
            Some(memory) => {
                self.spend(memory.stride() as u64)?;
                0..memory.stride()
            }
            None => placed.offset.cast_signed()..(placed.offset + placed.bytes).cast_signed(),
        };
        self.need(placed.buffer, Wanted::EVERY_CHANNEL, run);
        self.spend(1)
    }
}
