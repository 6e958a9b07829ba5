//! Removes the hazards that Vela itself writes. Each change only makes the NPU wait for longer.

use super::{Hazard, Remedy, find};
use crate::Accelerator;
use crate::command::{self, Command, Opcode};
use crate::stream::queue::Queue;

/// A stream without the hazards that Vela writes.
pub struct Mended {
    /// It computes the same as the original.
    pub stream: Vec<u8>,
    /// The hazards that it no longer has. Their offsets are in the original stream.
    pub removed: Vec<Hazard>,
}

/// Removes the hazards that are not certain. `None` if the stream has none. A certain hazard is
/// left in: no compiler writes one, so the stream is damaged and may have other faults.
pub fn mend(stream: &[u8], npu: Accelerator) -> Option<Mended> {
    let mut removed = find(stream, npu).hazards;
    removed.retain(|hazard| !hazard.is_certain);
    if removed.is_empty() {
        return None;
    }
    let lowered = with_lower_block_dependencies(stream, &removed);
    Some(Mended { stream: with_waits(&lowered, &removed), removed })
}

/// Each value is lowered where it is set. That also holds back any other operation that uses the
/// same setting, but no command moves, so a U85's branches keep their targets.
fn with_lower_block_dependencies(stream: &[u8], hazards: &[Hazard]) -> Vec<u8> {
    let is_setting = |command: &Command| command.code == Opcode::Blockdep.code();
    let mut settings = Vec::from_iter(command::commands(stream).flatten().filter(is_setting));
    for hazard in hazards {
        let Remedy::BlockDependency(most) = hazard.remedy else { continue };
        let earlier = settings.partition_point(|setting| setting.offset < hazard.later.offset);
        if let Some(setting) = settings[..earlier].last_mut() {
            setting.parameter = setting.parameter.min(most as u16);
        }
    }
    let mut lowered = stream.to_vec();
    for setting in settings {
        let word = short_command(Opcode::Blockdep, setting.parameter);
        lowered[setting.offset..][..word.len()].copy_from_slice(&word);
    }
    lowered
}

/// Only a U65's transfers get a wait, and a U65 has no branches whose targets would move.
fn with_waits(stream: &[u8], hazards: &[Hazard]) -> Vec<u8> {
    let mut longer = Vec::new();
    let mut copied = 0;
    for hazard in hazards {
        let Remedy::Wait(Queue::Transfers, unfinished) = hazard.remedy else { continue };
        longer.extend_from_slice(&stream[copied..hazard.later.offset]);
        longer.extend(short_command(Opcode::DmaWait, unfinished as u16));
        copied = hazard.later.offset;
    }
    longer.extend_from_slice(&stream[copied..]);
    longer
}

fn short_command(opcode: Opcode, parameter: u16) -> [u8; 4] {
    (u32::from(parameter) << 16 | u32::from(opcode.code())).to_le_bytes()
}
