//! Tracks the registers through a stream, and reads each operation off them.

mod registers;
mod u55;
mod u85;

use registers::Registers;

use super::operation::{Operation, Work};
use super::queue::Queue;
use super::{Cause, Fault};
use crate::Accelerator;
use crate::command::{self, Command, CutShort, Opcode};

const SHRAM_BANK_BYTES: u64 = 1024;
const TABLE_AREA_BYTES: u64 = 2048;

/// The operations up to the first STOP, and a fault for each command that makes no sense.
///
/// Registers start at zero, as after a reset. Operations come in the stream's order, whichever
/// branches a run would take.
pub fn operations(
    stream: &[u8],
    npu: Accelerator,
) -> impl Iterator<Item = Result<Operation, Fault>> {
    let is_known = npu.target().is_some();
    let unsupported =
        (!is_known).then(|| Cause::Unsupported(format!("the command set of {npu}")).at(0));
    let stream = if is_known { stream } else { &[] };
    let mut decoder = match npu.is_u85() {
        true => Decoder::U85(u85::Decoder::new(stream, npu).into()),
        false => Decoder::U55(Registers::new(npu)),
    };
    let mut waits = [None; 2];
    let operations = up_to_stop(stream).filter_map(move |command| match command {
        Ok(command @ Command { offset, .. }) => {
            if let Some((queue, left)) = Queue::awaited_by(command) {
                let least: &mut Option<usize> = &mut waits[queue as usize];
                *least = Some(least.map_or(left, |earlier| earlier.min(left)));
            }
            let work = decoder.apply(command).map_err(|cause| cause.at(offset)).transpose()?;
            Some(work.map(|work| Operation { offset, work, waits: std::mem::take(&mut waits) }))
        }
        Err(CutShort(offset)) => {
            Some(Err(Cause::Undefined("the stream ends inside this command".into()).at(offset)))
        }
    });
    unsupported.map(Err).into_iter().chain(operations)
}

fn is_stop(command: Command) -> bool {
    command.code == Opcode::Stop.code()
}

fn up_to_stop(stream: &[u8]) -> impl Iterator<Item = Result<Command, CutShort>> {
    command::commands(stream).take_while(|command| !command.is_ok_and(is_stop))
}

fn no_command(command: Command) -> Cause {
    Cause::Undefined(format!("{:#06x} is no command", command.code))
}

/// The first of the modes that applies.
fn first_of<const N: usize>(modes: [(bool, &'static str); N]) -> Option<&'static str> {
    modes.into_iter().find_map(|(applies, mode)| applies.then_some(mode))
}

enum Decoder {
    U55(Registers),
    U85(Box<u85::Decoder>),
}

impl Decoder {
    fn apply(&mut self, command: Command) -> Result<Option<Work>, Cause> {
        match self {
            Self::U55(registers) => u55::apply(registers, command),
            Self::U85(decoder) => decoder.apply(command),
        }
    }
}

impl Accelerator {
    /// How many streams a convolution's weights are dealt to.
    pub(crate) fn decoders(self) -> usize {
        (self.macs() as usize / 256).clamp(1, 4)
    }

    /// Each core of a U65 has SHRAM of its own; a DMA transfer writes to all alike.
    pub(crate) fn shram_bytes(self) -> u64 {
        match self.is_u85() {
            true => TABLE_AREA_BYTES,
            false => u64::from(self.config >> 8 & 0xFF) * SHRAM_BANK_BYTES / self.decoders() as u64,
        }
    }
}
