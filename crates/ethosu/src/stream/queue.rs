//! Which operations can be under way. The NPU reads on while earlier ones work.

use super::Operation;
use super::Storage;
use super::operation::Work;
use crate::command::{self, Command, Opcode};
use crate::{Accelerator, Product};

/// One of the NPU's two queues. Neither waits for the other unless a command says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// Passes of the compute engine.
    Kernels,
    /// DMA transfers.
    Transfers,
}

impl Queue {
    pub(crate) fn of(operation: &Operation) -> Option<Self> {
        match operation.work {
            Work::Compute(_) => Some(Self::Kernels),
            Work::Dma(_) => Some(Self::Transfers),
            Work::Branch { .. } => None,
        }
    }

    /// The queue that a command waits for, and how many entries it leaves unfinished. The higher
    /// bits of its parameter name a DMA channel.
    pub(crate) fn awaited_by(command: Command) -> Option<(Self, usize)> {
        let waits = [(Opcode::KernelWait, Self::Kernels), (Opcode::DmaWait, Self::Transfers)];
        let (_, queue) = waits.into_iter().find(|(opcode, _)| opcode.code() == command.code)?;
        Some((queue, usize::from(command.parameter & 0xF)))
    }

    /// A full queue holds the stream until its oldest entry ends.
    pub(crate) fn depth(self, npu: Accelerator) -> usize {
        match (self, npu.target().map(|target| target.product)) {
            (Self::Transfers, Some(Product::U85)) => 4,
            (Self::Kernels, _) | (Self::Transfers, Some(Product::U65)) => 2,
            (Self::Transfers, _) => 1,
        }
    }
}

/// Whether a U85 runs the next operation together with this one, as one entry of its queue.
pub(crate) fn is_chained(operation: &Operation) -> bool {
    operation.compute().is_some_and(|compute| matches!(compute.ofm.storage, Storage::Chained(_)))
}

/// The operations that may not have ended when `stream` had been read up to `read`, oldest first
/// and each with its number. Branches are taken to have fallen through.
///
/// A command that ends or starts at `read` may still be waiting, so it has ended nothing.
pub fn in_flight(stream: &[u8], npu: Accelerator, read: usize) -> Vec<(usize, Operation)> {
    let mut operations = super::operations(stream, npu).flatten().enumerate().peekable();
    let mut queues = [Vec::new(), Vec::new()];
    for command in command::commands(stream).flatten().take_while(|command| command.offset <= read)
    {
        let started = operations.next_if(|(_, operation)| operation.offset == command.offset);
        let joined = started.as_ref().and_then(|(_, operation)| Queue::of(operation));
        let joined = joined.map(|queue| (queue, queue.depth(npu)));
        let Some((queue, left)) = joined.or(Queue::awaited_by(command)) else { continue };
        let queue = &mut queues[queue as usize];
        queue.extend(started);
        // Each of these commands is one word.
        if command.offset + 4 < read {
            queue.drain(..queue.len().saturating_sub(left));
        }
    }
    let [mut kernels, mut transfers] = queues;
    kernels.append(&mut transfers);
    kernels.sort_by_key(|&(number, _)| number);
    kernels
}

#[test]
fn a_transfer_is_in_flight_until_the_npu_has_read_past_what_ends_it() {
    let [length, start, wait, other] = [0x0000_4032_u32, 0x0010, 0x0011, 0x0001_0131];
    let words = [length, 32, start, other, start, other, wait, other, 0xFFFF_0000];
    let stream = words.map(u32::to_le_bytes).concat();
    let numbers = |target: &str, read| {
        let npu = crate::Target::from_name(target).unwrap().accelerator().unwrap();
        Vec::from_iter(in_flight(&stream, npu, read).into_iter().map(|(number, _)| number))
    };
    let expected: [(_, &[usize]); 6] =
        [(4, &[]), (8, &[0]), (20, &[0, 1]), (24, &[1]), (28, &[1]), (32, &[])];
    for (read, expected) in expected {
        assert_eq!(numbers("ethos-u55-256", read), expected, "{read}");
    }
    assert_eq!(numbers("ethos-u65-256", 24), [0, 1]);
}
