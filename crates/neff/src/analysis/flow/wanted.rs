//! Which elements of an operand are needed.

use std::ops::Range;

use super::bytes::ByteSet;
use crate::executable::operand::{GROUP, Operand};

/// The first channel of each group that a shuffle or a transpose works among.
const FIRST_IN_GROUPS: u128 = u128::MAX / u32::MAX as u128;

/// For each element of an operand, a bit for each channel in which it is needed.
#[derive(Default)]
pub struct Wanted {
    pub elements: Vec<u128>,
}

impl Wanted {
    pub const EVERY_CHANNEL: u128 = u128::MAX;

    /// The elements of an operand that have a byte in a set.
    pub fn read(set: &ByteSet, operand: &Operand) -> Self {
        let mut elements = vec![0; operand.count() as usize];
        let mut first = 0;
        operand.row().each_run(|run| {
            set.on_chip(operand.memory).each_stretch(run.clone(), |part, partitions| {
                let [start, end] = [part.start, part.end].map(|at| (at - run.start) as usize);
                let own =
                    &mut elements[first..][start / operand.width..end.div_ceil(operand.width)];
                let channels = partitions >> operand.partition & operand.live;
                own.iter_mut().for_each(|element| *element |= channels);
            });
            first += (run.end - run.start) as usize / operand.width;
        });
        Self { elements }
    }

    /// Adds the bytes of these elements of an operand to a set.
    pub fn write(&self, set: &mut ByteSet, operand: &Operand) {
        let insert = |run, partitions| set.insert(operand.memory.buffer(), partitions, run);
        each_alike(operand, |element| self.at(element), insert);
    }

    /// Adds what else is needed of the same operand.
    pub fn add(&mut self, other: &Self) {
        for (own, other) in self.elements.iter_mut().zip(&other.elements) {
            *own |= other;
        }
    }

    /// The channels in which an element is needed.
    pub fn at(&self, element: usize) -> u128 {
        self.elements.get(element).copied().unwrap_or(0)
    }

    /// The channels in which any element is needed.
    pub fn channels(&self) -> u128 {
        self.elements.iter().fold(0, |all, channels| all | channels)
    }

    pub fn every_channel_if_any(&self, element: usize) -> u128 {
        if self.at(element) == 0 { 0 } else { Self::EVERY_CHANNEL }
    }

    /// What is needed of a scan's source: each of these elements, and all before it in its channel.
    pub fn with_all_before(mut self) -> Self {
        let mut later = 0;
        for channels in self.elements.iter_mut().rev() {
            later |= *channels;
            *channels = later;
        }
        self
    }

    /// What is needed of a shuffle's source. In each group, channel `to` of the result is channel
    /// `mask[to]` of the source.
    pub fn unshuffled(&self, mask: &[u8; GROUP]) -> Self {
        let mut elements = Vec::with_capacity(self.elements.len());
        for alike in self.elements.chunk_by(|a, b| a == b) {
            let mut channels = 0;
            for (to, &from) in mask.iter().enumerate() {
                if usize::from(from) < GROUP {
                    channels |= (alike[0] >> to & FIRST_IN_GROUPS) << from;
                }
            }
            elements.resize(elements.len() + alike.len(), channels);
        }
        Self { elements }
    }

    /// What is needed of a transpose's source. In each square of 32 channels by 32 elements, the two
    /// change places.
    pub fn untransposed(&self) -> Self {
        let mut elements = Vec::with_capacity(self.elements.len().next_multiple_of(GROUP));
        for square in self.elements.chunks(GROUP) {
            for channel in 0..GROUP {
                let mut transposed = 0;
                for (element, channels) in square.iter().enumerate() {
                    transposed |= (channels >> channel & FIRST_IN_GROUPS) << element;
                }
                elements.push(transposed);
            }
        }
        Self { elements }
    }
}

/// Calls `visit` with an operand's bytes, and the partitions in which they are wanted. `wanted` gives
/// the channels of each element. Neighbours are nearly always wanted alike, and then come together.
pub fn each_alike(
    operand: &Operand,
    wanted: impl Fn(usize) -> u128,
    mut visit: impl FnMut(Range<i64>, u128),
) {
    let mut element = 0;
    operand.row().each_run(|run| {
        let mut start = run.start;
        while start < run.end {
            let channels = wanted(element);
            let mut end = start;
            while end < run.end && wanted(element) == channels {
                end += operand.width as i64;
                element += 1;
            }
            visit(start..end, (channels & operand.live) << operand.partition);
            start = end;
        }
    });
}
