//! Which words of PSUM are fresh. A product replaces a fresh word, and adds to any other.

use std::ops::Range;

use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::partition_map::PartitionMap;

/// The narrowest sum is a bfloat16, on Trn3.
const WORD_BYTES: u64 = 2;

/// By word. Each operand is within PSUM.
#[derive(Default)]
pub struct Fresh(PartitionMap);

/// Stretches of an operand's elements, each with the channels in which they were fresh.
pub struct FreshElements(Vec<(Range<usize>, u128)>);

impl Fresh {
    /// A group starts by marking its whole bank, though it may then write only a part.
    pub fn start_group(&mut self, destination: &Operand) {
        let bank = destination.offset - destination.offset % OnChip::BANK_BYTES;
        self.0.insert(words(bank..bank + OnChip::BANK_BYTES), partitions(destination));
    }

    pub fn unmark(&mut self, written: &Operand) {
        written.row().each_run(|run| self.0.remove(words(run), partitions(written)));
    }

    /// Unmarks an operand, and gives the elements whose first word was fresh.
    pub fn take(&mut self, written: &Operand) -> FreshElements {
        let mut stretches = Vec::new();
        let mut first = 0;
        written.row().each_run(|run| {
            let elements_before = |byte: i64| {
                first
                    + ((byte.clamp(run.start, run.end) - run.start) as usize)
                        .div_ceil(written.width)
            };
            self.0.each_stretch(words(run.clone()), |words, fresh| {
                let [start, end] =
                    [words.start, words.end].map(|word| elements_before(word * WORD_BYTES as i64));
                let channels = (fresh & partitions(written)) >> written.partition;
                stretches.extend((channels != 0).then_some((start..end, channels)));
            });
            first = elements_before(run.end);
        });
        self.unmark(written);
        FreshElements(stretches)
    }
}

impl FreshElements {
    /// Zeroes them among the sums of some channels, from the channel `first` on.
    pub fn clear<'a, T: Default + 'a>(
        &self,
        first: usize,
        rows: impl Iterator<Item = &'a mut [T]>,
    ) {
        for (channel, row) in (first..).zip(rows) {
            let own = self.0.iter().filter(|(_, channels)| channels >> channel & 1 == 1);
            own.for_each(|(elements, _)| row[elements.clone()].fill_with(T::default));
        }
    }
}

fn words(bytes: Range<i64>) -> Range<i64> {
    bytes.start / WORD_BYTES as i64..(bytes.end as u64).div_ceil(WORD_BYTES) as i64
}

/// Whether they are live or not.
fn partitions(operand: &Operand) -> u128 {
    u128::MAX >> (PARTITIONS - operand.channels) << operand.partition
}
