//! Finds the first instruction that makes a NaN or an infinity.
//!
//! Programs compute on padding that nothing has written, and mask with infinities on purpose. So an
//! element counts only if everything that it depends on is sound and has been written.

use super::machine::Machine;
use super::memory::{Blank, Budget, Memory};
use super::operands::Operands;
use super::{Error, number};
use crate::executable::operand::{OnChip, Operand};
use crate::executable::step::{Kernel, Source};
use crate::executable::strided::Strided;
use crate::isa::enums::Dt;

/// The values whose first maker is sought. Any other is sound.
#[derive(Clone, Copy)]
pub enum Sought {
    NanOrInfinity,
    /// Infinities are then sound, so this finds the instruction that takes one from another.
    Nan,
}

pub struct Watch {
    sought: Sought,
    /// Zero where the chip's memory has been written. An unwritten integer would look finite.
    written: [Memory<'static>; OnChip::ALL.len()],
    /// What the current instruction takes from its engine: sums so far, or parameters.
    pub carried: Vec<f32>,
    found: Option<String>,
}

impl Watch {
    pub fn new(sought: Sought) -> Self {
        Self { sought, written: Default::default(), carried: Vec::new(), found: None }
    }

    pub fn is_sound(&self, value: f32) -> bool {
        match self.sought {
            Sought::NanOrInfinity => value.is_finite(),
            Sought::Nan => !value.is_nan(),
        }
    }

    pub fn mark_written(&mut self, buffer: usize, bytes: &Strided) -> Result<(), Error> {
        let Some(memory) = self.written.get_mut(buffer) else { return Ok(()) };
        // The chip's memories are small enough not to count twice.
        memory.scatter(bytes, &vec![0; bytes.bytes() as usize], &Budget::new(u64::MAX))
    }

    /// `are_sound` says so of each element's sources.
    pub fn check_stream(&mut self, dtype: Dt, stream: &[u8], are_sound: &[bool]) {
        let values = number::floats(dtype, stream);
        if let Some(index) =
            (0..values.len()).find(|&at| are_sound[at] && !self.is_sound(values[at]))
        {
            self.report(format!("makes {} in element {index} of its transfer", values[index]));
        }
    }

    pub fn check_sum(&mut self, channel: usize, before: f32, terms: &[f32], sum: f32) {
        if !self.is_sound(sum)
            && self.is_sound(before)
            && terms.iter().all(|&term| self.is_sound(term))
        {
            self.report(format!("makes {sum} in the accumulator of channel {channel}"));
        }
    }

    fn report(&mut self, what: String) {
        self.found.get_or_insert(what);
    }
}

impl Machine<'_> {
    /// The search ends with the first.
    pub fn take_non_finite(&mut self) -> Option<String> {
        self.watch.take_if(|watch| watch.found.is_some())?.found
    }

    /// Comes before the result is written, since that may replace a source.
    pub fn check_finite(
        &mut self,
        kernel: &Kernel,
        sources: &[Source],
        destination: &Operand,
        result: &[u8],
    ) {
        let found = self
            .watch
            .as_ref()
            .and_then(|watch| self.first_made(watch, kernel, sources, destination, result));
        if let Some((watch, what)) = self.watch.as_mut().zip(found) {
            watch.report(what);
        }
    }

    fn first_made(
        &self,
        watch: &Watch,
        kernel: &Kernel,
        sources: &[Source],
        destination: &Operand,
        result: &[u8],
    ) -> Option<String> {
        let results = number::floats(destination.dtype, result);
        results.iter().find(|&&result| !watch.is_sound(result))?;
        let channels = destination.channels;
        let count = destination.count() as usize;
        let inputs: Vec<_> = sources
            .iter()
            .map(|source| self.written_floats(watch, source, (channels, count)))
            .collect();
        let are_sound = |values: &[f32]| values.iter().all(|&value| watch.is_sound(value));
        let share = |values: &[f32], part: usize, parts: usize| {
            are_sound(&values[part * (values.len() / parts)..][..values.len() / parts])
        };
        let across = |index: usize| {
            inputs[0].iter().skip(index).step_by(count).all(|&value| watch.is_sound(value))
        };
        let columns = matches!(kernel, Kernel::Matmul { .. } | Kernel::ReduceChannels(_))
            .then(|| Vec::from_iter((0..count).map(across)))
            .unwrap_or_default();

        let is_made_here = |at: usize| {
            let channel = at / count;
            let index = at % count;
            let own_share = || inputs.iter().all(|values| share(values, at, results.len()));
            let so_far = || inputs.iter().all(|values| are_sound(&values[at - index..=at]));
            match (kernel, sources.first()) {
                (Kernel::Scan(_), _) => so_far(),
                (Kernel::Accumulate { running, .. }, _) if running.is_written => {
                    watch.is_sound(watch.carried[channel]) && so_far()
                }
                (
                    Kernel::Floats { .. } | Kernel::Accumulate { .. } | Kernel::ReduceFloats { .. },
                    _,
                ) => own_share(),
                (Kernel::BackPropagate, _) => {
                    own_share() && share(&watch.carried, channel, channels)
                }
                (Kernel::ReduceChannels(_), _) => columns[index],
                (Kernel::Statistics | Kernel::Aggregate | Kernel::GradientSums, _) => {
                    inputs.iter().all(|values| share(values, channel, channels))
                }
                (Kernel::Matmul { tile, .. }, Some(Source::Tensor(moving))) if !tile.transposes => {
                    columns[index]
                        && watch.is_sound(watch.carried[at])
                        && self
                            .tensor
                            .column(*tile, moving, channel)
                            .all(|weight| watch.is_sound(weight))
                }
                // The others only move values, or write one that the program gives.
                _ => false,
            }
        };
        // A value that is carried along a channel is made where it first appears.
        let is_running = match kernel {
            Kernel::Accumulate { running, .. } => running.is_written,
            other => matches!(other, Kernel::Scan(_)),
        };
        let is_carried =
            |at: usize| is_running && !at.is_multiple_of(count) && !watch.is_sound(results[at - 1]);
        let at = (0..results.len())
            .find(|&at| !watch.is_sound(results[at]) && !is_carried(at) && is_made_here(at))?;
        let from = match kernel {
            Kernel::Floats { .. } => {
                let values = inputs.iter().map(|values| format!("{:?}", values[at]));
                format!(", from {}", values.collect::<Vec<_>>().join(" and "))
            }
            _ => String::new(),
        };
        Some(format!(
            "makes {} in element {} of channel {}{from}",
            results[at],
            at % count,
            at / count
        ))
    }

    /// With NaN for each element that has not been written.
    fn written_floats(&self, watch: &Watch, source: &Source, shape: (usize, usize)) -> Vec<f32> {
        let mut values = self.floats(source, shape);
        if let Source::Tensor(operand) = source {
            let mut marks = Vec::new();
            watch.written[operand.memory.buffer()].view().gather(&operand.bytes(), &mut marks);
            let pairs = values.iter_mut().zip(marks.chunks(operand.width));
            pairs
                .filter(|(_, marks)| marks.contains(&Blank::default().byte()))
                .for_each(|(value, _)| *value = f32::NAN);
        }
        values
    }
}
