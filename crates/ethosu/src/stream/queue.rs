//! Which operations can be under way. The NPU reads on while earlier ones work.

use super::Operation;
use super::operation::Work;
use crate::command::{self, Opcode};
use crate::{Accelerator, Product};

/// How many passes of the compute engine overlap.
const KERNEL_DEPTH: usize = 2;

fn dma_depth(npu: Accelerator) -> usize {
    match npu.target().map(|target| target.product) {
        Some(Product::U85) => 4,
        Some(Product::U65) => 2,
        _ => 1,
    }
}

/// The operations that may not have ended when `stream` had been read up to `read`, oldest first
/// and each with its number. Branches are taken to have fallen through.
///
/// A command that ends or starts at `read` may still be waiting, so it has ended nothing.
pub fn in_flight(stream: &[u8], npu: Accelerator, read: usize) -> Vec<(usize, Operation)> {
    let mut operations = super::operations(stream, npu).flatten().enumerate().peekable();
    let (mut kernels, mut transfers) = (Vec::new(), Vec::new());
    for command in command::commands(stream).flatten().take_while(|it| it.offset <= read) {
        let started = operations.next_if(|(_, operation)| operation.offset == command.offset);
        let waits_for = |opcode: Opcode| command.code == opcode.code();
        let (queue, left) = match started.as_ref().map(|(_, operation)| &operation.work) {
            Some(Work::Compute(_)) => (&mut kernels, KERNEL_DEPTH),
            Some(Work::Dma(_)) => (&mut transfers, dma_depth(npu)),
            _ if waits_for(Opcode::KernelWait) => (&mut kernels, command.parameter.into()),
            _ if waits_for(Opcode::DmaWait) => (&mut transfers, command.parameter.into()),
            _ => continue,
        };
        queue.extend(started);
        // Each of these commands is one word.
        if command.offset + 4 < read {
            queue.drain(..queue.len().saturating_sub(left));
        }
    }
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
