//! The words of PSUM that the next product replaces. It adds to any other.

use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::strided::walk;

const WORD_BYTES: i64 = 4;
const BANK_LIMBS: usize = (OnChip::BANK_BYTES / WORD_BYTES) as usize / 64;
const BANKS: usize = 8;

/// A bit for each word of a partition.
type Words = [u64; BANKS * BANK_LIMBS];

pub struct Fresh(Vec<Words>);

impl Default for Fresh {
    fn default() -> Self {
        Self(vec![[0; _]; PARTITIONS])
    }
}

/// Each operand is within PSUM.
impl Fresh {
    /// A group starts by marking its whole bank, though it may then write only a part.
    pub fn start_group(&mut self, destination: &Operand) {
        let bank = (destination.offset / OnChip::BANK_BYTES) as usize;
        self.of(destination)
            .iter_mut()
            .for_each(|it| it[bank * BANK_LIMBS..][..BANK_LIMBS].fill(!0));
    }

    /// Clears the marks of what is written, and the `sums` of those elements that had one.
    pub fn settle<T: Default>(&mut self, written: &Operand, sums: &mut [T]) {
        let (mut words, mut mask) = (Vec::new(), [0; _]);
        walk(written.offset, &written.dimensions, &mut |at| words.push((at / WORD_BYTES) as usize));
        words.iter().for_each(|word| set(&mut mask, *word));

        let mut rows = sums.chunks_mut(words.len());
        for fresh in self.of(written) {
            let (row, mut found) = (rows.next().unwrap_or_default(), mask);
            found.iter_mut().zip(&*fresh).for_each(|(found, fresh)| *found &= fresh);
            fresh.iter_mut().zip(&mask).for_each(|(fresh, mask)| *fresh &= !mask);
            if found == mask {
                row.fill_with(T::default);
            } else if found != [0; _] {
                let marked = row.iter_mut().zip(&words).filter(|it| is_set(&found, *it.1));
                marked.for_each(|(sum, _)| *sum = T::default());
            }
        }
    }

    fn of(&mut self, operand: &Operand) -> &mut [Words] {
        &mut self.0[operand.partition..][..operand.channels]
    }
}

fn set(words: &mut Words, word: usize) {
    words[word / 64] |= 1 << (word % 64);
}

fn is_set(words: &Words, word: usize) -> bool {
    words[word / 64] >> (word % 64) & 1 == 1
}
