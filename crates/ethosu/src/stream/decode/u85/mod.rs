//! What the registers mean on a U85, and what one operation leaves for the next.

mod compute;
mod transfer;

use std::collections::HashSet;

use super::registers::Registers;
use super::{is_stop, no_command, up_to_stop};
use crate::Accelerator;
use crate::command::field::u85 as field;
use crate::command::u85::Opcode;
use crate::command::{self, Command};
use crate::stream::operation::{Compute, Start, Work};
use crate::stream::{Cause, FeatureMap, Shape, Storage};

pub struct Decoder {
    registers: Registers,
    /// The commands, up to the first STOP, that a branch leads to.
    targets: HashSet<usize>,
    /// The registers that the stream sets anywhere. The others stay zero on every path.
    in_use: HashSet<u16>,
    /// The shape of what is in each chaining buffer, and in the accumulators.
    chained: [Option<Shape>; 8],
    kept: Option<Shape>,
}

impl Decoder {
    pub fn new(stream: &[u8], npu: Accelerator) -> Self {
        let all = || up_to_stop(stream).flatten();
        let branches = all().filter(|command| command.code == Opcode::Branch.code());
        let mut targets =
            HashSet::from_iter(branches.map(|branch| field::TARGET.of(branch.operand()) as usize));
        let mut in_use = HashSet::new();
        if !targets.is_empty() {
            let stop = command::commands(stream).flatten().find(|&command| is_stop(command));
            let starts = all().chain(stop).map(|command| command.offset);
            targets = starts.filter(|start| targets.contains(start)).collect();
            in_use.extend(
                all().map(|command| command.code).filter(|&code| Opcode::from_code(code).is_some()),
            );
        }
        Self { registers: Registers::new(npu), targets, in_use, chained: [None; 8], kept: None }
    }

    pub fn apply(&mut self, command: Command) -> Result<Option<Work>, Cause> {
        // Vela sets every register anew after a target, so each stretch can be read on its own.
        if !self.targets.is_empty() && self.targets.contains(&command.offset) {
            self.in_use.iter().for_each(|&code| self.registers.forget(code));
            self.chained = [None; 8];
            self.kept = None;
        }
        let opcode = Opcode::from_code(command.code).ok_or_else(|| no_command(command))?;
        self.registers.set(command);
        let work = match opcode {
            Opcode::Branch => self.branch(),
            Opcode::DmaStart => {
                transfer::read(&self.registers).map(|transfer| Work::Dma(transfer.into()))
            }
            Opcode::Conv
            | Opcode::Depthwise
            | Opcode::Pool
            | Opcode::Elementwise
            | Opcode::Resize => {
                compute::read(&self.registers, opcode).and_then(|compute| self.hand_over(compute))
            }
            _ => return Ok(None),
        };
        match self.registers.take_misread() {
            Some(register) => {
                Err(Cause::Unsupported(format!("a value of {register} from before a branch")))
            }
            None => work.map(Some),
        }
    }

    fn branch(&self) -> Result<Work, Cause> {
        let target = self.registers.get(Opcode::Branch, field::TARGET) as usize;
        if !self.targets.contains(&target) {
            let fault =
                format!("it branches to {target:#x}, where no command up to the STOP starts");
            return Err(Cause::Undefined(fault));
        }
        Ok(Work::Branch {
            target,
            is_conditional: self.registers.is_set(Opcode::Branch, field::IF_FLAG),
        })
    }

    /// Checks what it takes from earlier operations, and notes what it leaves.
    fn hand_over(&mut self, compute: Compute) -> Result<Work, Cause> {
        let Compute { ifm, ifm2, ofm, shape, start, .. } = &compute;
        let missing =
            [ifm].into_iter().chain(ifm2).find_map(|FeatureMap { storage, shape, .. }| {
                match *storage {
                    Storage::Chained(buffer)
                        if self.chained[usize::from(buffer)] != Some(*shape) =>
                    {
                        Some(format!("chaining buffer {buffer} holds no result of {shape}"))
                    }
                    _ => None,
                }
            });
        // Vela can cut such an operation into slices, with nothing to say which sums each adds to.
        let is_lost = *start == Start::Kept && self.kept != Some(*shape);
        let unconfirmed = compute
            .unconfirmed
            .or(is_lost.then_some("adding to accumulators that hold no sums of that shape"));
        if let Storage::Chained(buffer) = ofm.storage {
            self.chained[usize::from(buffer)] = Some(ofm.shape);
        }
        self.kept = ofm.is_absent().then_some(*shape);
        let work = Work::Compute(Compute { unconfirmed, ..compute }.into());
        missing.map_or(Ok(work), |fault| Err(Cause::Undefined(fault)))
    }
}
