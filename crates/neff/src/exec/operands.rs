//! How operands come out of the chip's memories.

use super::memory::View;
use super::number;
use crate::executable::operand::Operand;
use crate::executable::step::Source;
use crate::isa::enums::Dt;

/// A whole core, or what one thread may read of it while others write.
pub trait Operands {
    /// The pages that have an operand.
    fn view(&self, operand: &Operand) -> View<'_>;

    fn read(&self, operand: &Operand) -> Vec<u8> {
        let mut data = Vec::new();
        self.view(operand).gather(&operand.bytes(), &mut data);
        data
    }

    /// In one pass, since most of a run's data comes this way.
    fn read_floats(&self, operand: &Operand) -> Vec<f32> {
        let mut values = Vec::with_capacity(operand.channels * operand.count() as usize);
        self.view(operand).rows(&operand.bytes(), |piece| {
            number::append_floats(operand.dtype, piece, &mut values);
        });
        values
    }

    /// A source's values for each of `channels` x `count` elements.
    fn values<T: Copy>(
        &self,
        source: &Source,
        (channels, count): (usize, usize),
        decode: impl Fn(Dt, &[u8]) -> Vec<T>,
    ) -> Vec<T> {
        match source {
            Source::Tensor(operand) => decode(operand.dtype, &self.read(operand)),
            Source::Scalars(operand) => {
                let mut values = Vec::with_capacity(channels * count);
                for scalar in decode(operand.dtype, &self.read(operand)) {
                    values.resize(values.len() + count, scalar);
                }
                values
            }
            Source::Constant { dtype, bits } => {
                vec![decode(*dtype, &bits.to_le_bytes())[0]; channels * count]
            }
        }
    }

    fn floats(&self, source: &Source, shape: (usize, usize)) -> Vec<f32> {
        match source {
            Source::Tensor(operand) => self.read_floats(operand),
            _ => self.values(source, shape, number::floats),
        }
    }

    /// Likewise, as they are stored.
    fn stored(&self, source: &Source, shape: (usize, usize)) -> Vec<u8> {
        match source {
            Source::Tensor(operand) => self.read(operand),
            _ => {
                number::from_integers(source.dtype(), &self.values(source, shape, number::integers))
            }
        }
    }
}

/// Puts an operand's channels at the starts of `rows`, one to a row.
pub fn read_rows<'r>(
    memory: View<'_>,
    operand: &Operand,
    mut rows: impl Iterator<Item = &'r mut [f32]>,
) {
    let count = operand.count() as usize;
    let mut row: &mut [f32] = &mut [];
    memory.rows(&operand.bytes(), |mut piece| {
        while !piece.is_empty() {
            if row.is_empty() {
                row = &mut rows.next().expect("there is a row for each channel")[..count];
            }
            let now;
            (now, piece) = piece.split_at(piece.len().min(row.len() * operand.width));
            let places = row.split_off_mut(..now.len() / operand.width).unwrap_or_default();
            number::put_floats(operand.dtype, now, places);
        }
    });
}
