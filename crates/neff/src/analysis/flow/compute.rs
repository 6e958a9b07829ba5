//! What an instruction needs, given what is needed of its result.

use super::super::span::Span;
use super::Flow;
use super::bytes::{ByteSet, each_run};
use crate::executable::core::ENGINES;
use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::step::{
    Compute, Kept, Kernel, Lowered, Position, Source, Tile, unsupported,
};
use crate::isa::enums::Func;

/// The partitions that a shuffle or a transpose works among.
const GROUP: usize = 32;
/// The first channel of each such group.
const FIRST_IN_GROUPS: u128 = u128::MAX / u32::MAX as u128;
/// In one channel. A partition has fewer bytes than that, so only a repeating pattern has more.
const MAX_ELEMENTS: u64 = 1 << 20;

/// For each element of a result, a bit for each channel in which it is needed.
#[derive(Default)]
pub struct Wanted(Vec<u128>);

impl Wanted {
    pub const EVERY_CHANNEL: u128 = u128::MAX;

    fn at(&self, element: usize) -> u128 {
        self.0.get(element).copied().unwrap_or(0)
    }

    /// Those in which any element is needed.
    fn channels(&self) -> u128 {
        self.0.iter().fold(0, |all, channels| all | channels)
    }

    fn every_channel_if_any(&self, element: usize) -> u128 {
        if self.at(element) == 0 { 0 } else { Self::EVERY_CHANNEL }
    }
}

/// What is needed of the state that engines hold from one instruction to another: a bit for each
/// channel, or for each row of the array.
pub struct Engines {
    /// For each column of the tensor engine's array.
    weights: [u128; PARTITIONS],
    sums: [u128; ENGINES],
    matches: [u128; ENGINES],
    parameters: [u128; ENGINES],
    tables: [u128; ENGINES],
    /// The earliest slots so far that need those.
    weights_user: Option<Position>,
    sums_users: [Option<Position>; ENGINES],
    /// A transpose whose result is needed where its source has no element.
    short_transpose: Option<Position>,
}

impl Default for Engines {
    fn default() -> Self {
        Self {
            weights: [0; _],
            sums: [0; _],
            matches: [0; _],
            parameters: [0; _],
            tables: [0; _],
            weights_user: None,
            sums_users: [None; _],
            short_transpose: None,
        }
    }
}

impl Engines {
    pub fn unset(&self) -> Option<(Position, &'static str)> {
        if let Some(engine) = self.sums.iter().position(|&channels| channels != 0) {
            return Some((self.sums_users[engine]?, "an accumulator that nothing has zeroed"));
        }
        if self.weights.iter().any(|&rows| rows != 0) {
            return Some((self.weights_user?, "weights that nothing has loaded"));
        }
        Some((self.short_transpose?, "elements past the end of its source"))
    }

    fn kept(&mut self, engine: usize, kept: Kept) -> &mut u128 {
        match kept {
            Kept::Matches => &mut self.matches[engine],
            Kept::Parameters => &mut self.parameters[engine],
            Kept::Table { .. } => &mut self.tables[engine],
        }
    }
}

impl Flow<'_> {
    pub(super) fn compute(&mut self, at: Position, compute: &Compute) -> Lowered<()> {
        let Compute { sources, destination, kernel } = compute;
        let mut operands = sources.iter().filter_map(Source::operand).chain(destination);
        if !operands.all(|operand| Span::of_operand(operand).is_addressable()) {
            return Ok(());
        }
        let Ok(kernel) = kernel else {
            return self.need_channels(sources, Wanted::EVERY_CHANNEL);
        };
        let wanted = match destination {
            Some(destination) => self.take_result(kernel, destination)?,
            None => Wanted::default(),
        };
        let channels = wanted.channels();
        let engine = at.engine as usize;

        match (kernel, sources.first().and_then(Source::operand)) {
            (&Kernel::LoadWeights(tile), Some(source)) => self.load_weights(tile, source),
            (&Kernel::Matmul { tile, .. }, Some(moving)) => self.matmul(at, tile, moving, &wanted),
            (&Kernel::Floats { function, zeroes, accumulates, .. }, Some(source)) => {
                let summed = if accumulates { self.engines.sums[engine] & source.live } else { 0 };
                if zeroes {
                    self.engines.sums[engine] &= !source.live;
                } else if summed != 0 {
                    self.engines.sums_users[engine] = Some(at);
                }
                if function == Some(Func::memset_zero) {
                    return Ok(());
                }
                self.need_alike(sources, channels | summed, |element| wanted.at(element) | summed)
            }
            (Kernel::ReadAccumulator { .. }, _) => {
                if channels != 0 {
                    self.engines.sums[engine] |= channels;
                    self.engines.sums_users[engine] = Some(at);
                }
                Ok(())
            }
            (
                Kernel::Integers(_)
                | Kernel::Copy
                | Kernel::Select { .. }
                | Kernel::AffineSelect { .. },
                _,
            ) => self.need_alike(sources, channels, |element| wanted.at(element)),
            (&Kernel::ReduceFloats { group, .. } | &Kernel::ReduceIntegers { group, .. }, _) => {
                let group = group.clamp(1, MAX_ELEMENTS) as usize;
                self.need_alike(sources, channels, |element| wanted.at(element / group))
            }
            (Kernel::ReduceChannels(_), _) => {
                self.need_alike(sources, channels, |element| wanted.every_channel_if_any(element))
            }
            (Kernel::Shuffle(mask), _) => {
                let sources_of = unshuffled(&wanted, mask);
                self.need_alike(sources, channels, |element| sources_of.at(element))
            }
            (Kernel::Transpose, Some(source)) => {
                let sources_of = untransposed(&wanted);
                let count = source.count().min(MAX_ELEMENTS) as usize;
                if sources_of.0.iter().skip(count).any(|&channels| channels != 0) {
                    self.engines.short_transpose = Some(at);
                }
                self.need_alike(sources, channels, |element| sources_of.at(element))
            }
            (&Kernel::Keep(kept), _) => {
                let channels = std::mem::take(self.engines.kept(engine, kept));
                self.need_channels(sources, channels)
            }
            (Kernel::RangeCheck, _) => self.need_channels(sources, Wanted::EVERY_CHANNEL),
            // Each element of these can depend on the whole of its channel.
            (kernel, _) => {
                if let Some(kept) = kernel.uses_kept() {
                    *self.engines.kept(engine, kept) |= channels;
                }
                self.need_channels(sources, channels)
            }
        }
    }

    /// What is needed of a result. What it replaces is not.
    fn take_result(&mut self, kernel: &Kernel, destination: &Operand) -> Lowered<Wanted> {
        self.spend_on(destination)?;
        let span = Span::of_operand(destination);
        let is_psum = destination.memory == OnChip::Psum;
        let mut wanted = read(&mut self.needed, destination);
        if is_psum {
            let summed = read(&mut self.summed, destination);
            wanted.0.iter_mut().zip(summed.0).for_each(|(needed, summed)| *needed |= summed);
        }

        let may_keep_elements =
            matches!(kernel, Kernel::Select { .. } | Kernel::Gather { miss: None });
        if !may_keep_elements {
            self.needed.remove_span(&span);
            if is_psum {
                self.summed.remove_span(&span);
            }
        }
        if let (&Kernel::Matmul { tile, starts }, true) = (kernel, is_psum) {
            if !tile.transposes {
                write(&mut self.summed, destination, &wanted);
            }
            if !starts && !tile.transposes {
                self.seek_in_sums(destination, &wanted);
            }
            if starts {
                let bank = destination.offset - destination.offset % OnChip::BANK_BYTES;
                self.summed.remove(span.buffer, span.partitions, bank..bank + OnChip::BANK_BYTES);
            }
        }
        Ok(wanted)
    }

    /// A product that starts no group reads the sums that it adds to.
    fn seek_in_sums(&mut self, destination: &Operand, wanted: &Wanted) {
        let Some(sought) = &self.sought else { return };
        let partitions = wanted.channels() << destination.partition;
        each_run(&destination.row(), |run| {
            self.found =
                self.found.or_else(|| sought.first_in(OnChip::Psum.buffer(), partitions, run));
        });
    }

    fn load_weights(&mut self, tile: Tile, source: &Operand) -> Lowered<()> {
        let rows = source.live << source.partition;
        let count = source.count().min(PARTITIONS as u64) as usize;
        let mut wanted = Wanted::default();
        for column in self.engines.weights.iter_mut().skip(tile.first_column).take(count) {
            wanted.0.push((*column & rows) >> source.partition);
            *column &= !rows;
        }
        // Columns stream in backwards.
        self.need_elements(&source.reversed(), |column| wanted.at(column))
    }

    fn matmul(
        &mut self,
        at: Position,
        tile: Tile,
        moving: &Operand,
        wanted: &Wanted,
    ) -> Lowered<()> {
        let channels = wanted.channels();
        if channels == 0 {
            return Ok(());
        }
        self.engines.weights_user = Some(at);
        let columns = self.engines.weights.iter_mut().skip(tile.first_column).take(tile.columns);
        for (channel, column) in columns.enumerate() {
            let mut rows = if channels >> channel & 1 == 1 { moving.live } else { 0 };
            if tile.transposes {
                let of_row = |row: usize| (wanted.at(row) >> channel & 1) << row;
                rows &= (0..moving.channels).fold(0, |rows, row| rows | of_row(row));
            }
            *column |= rows << moving.partition;
        }
        self.need_elements(moving, |element| wanted.every_channel_if_any(element))
    }

    /// Of each tensor, what `wanted` says by element; of each list of scalars, `channels`.
    fn need_alike(
        &mut self,
        sources: &[Source],
        channels: u128,
        wanted: impl Fn(usize) -> u128,
    ) -> Lowered<()> {
        if channels == 0 {
            return Ok(());
        }
        sources.iter().try_for_each(|source| match source {
            Source::Tensor(operand) => self.need_elements(operand, &wanted),
            Source::Scalars(operand) => self.need_elements(operand, |_| channels),
            Source::Constant { .. } => Ok(()),
        })
    }

    fn need_channels(&mut self, sources: &[Source], channels: u128) -> Lowered<()> {
        self.need_alike(sources, channels, |_| channels)
    }

    /// `wanted` gives the channels in which each element is needed.
    pub(super) fn need_elements(
        &mut self,
        operand: &Operand,
        wanted: impl Fn(usize) -> u128,
    ) -> Lowered<()> {
        if !Span::of_operand(operand).is_addressable() {
            return Ok(());
        }
        self.spend_on(operand)?;
        let width = operand.width as i64;
        let mut element = 0;
        each_run(&operand.row(), |run| {
            // Neighbours are nearly always wanted alike, and are then marked together.
            let mut start = run.start;
            while start < run.end {
                let channels = wanted(element);
                let mut end = start;
                while end < run.end && wanted(element) == channels {
                    end += width;
                    element += 1;
                }
                let partitions = (channels & operand.live) << operand.partition;
                self.need(operand.memory.buffer(), partitions, start..end);
                start = end;
            }
        });
        Ok(())
    }

    fn spend_on(&mut self, operand: &Operand) -> Lowered<()> {
        match operand.count() {
            count @ ..=MAX_ELEMENTS => self.spend(count * operand.width as u64),
            count => unsupported!("an operand of {count} elements in each channel"),
        }
    }
}

fn read(set: &mut ByteSet, operand: &Operand) -> Wanted {
    let mut wanted = Vec::with_capacity(operand.count() as usize);
    each_run(&operand.row(), |run| {
        let elements = set.partitions_mut(operand.memory.buffer(), run).chunks_exact(operand.width);
        wanted.extend(elements.map(|bytes| {
            let partitions = bytes.iter().fold(0, |all, partitions| all | partitions);
            partitions >> operand.partition & operand.live
        }));
    });
    Wanted(wanted)
}

fn write(set: &mut ByteSet, operand: &Operand, wanted: &Wanted) {
    let mut wanted = wanted.0.iter();
    each_run(&operand.row(), |run| {
        let elements = set.partitions_mut(operand.memory.buffer(), run);
        for (bytes, channels) in elements.chunks_exact_mut(operand.width).zip(&mut wanted) {
            bytes.iter_mut().for_each(|partitions| *partitions |= channels << operand.partition);
        }
    });
}

/// In each group, channel `to` of the result is channel `mask[to]` of the source.
fn unshuffled(wanted: &Wanted, mask: &[u8; GROUP]) -> Wanted {
    let mut sources = Vec::with_capacity(wanted.0.len());
    for alike in wanted.0.chunk_by(|a, b| a == b) {
        let mut channels = 0;
        for (to, &from) in mask.iter().enumerate().filter(|(_, from)| usize::from(**from) < GROUP) {
            channels |= (alike[0] >> to & FIRST_IN_GROUPS) << from;
        }
        sources.resize(sources.len() + alike.len(), channels);
    }
    Wanted(sources)
}

/// In each square of 32 channels by 32 elements, the two change places.
fn untransposed(wanted: &Wanted) -> Wanted {
    let mut sources = Vec::with_capacity(wanted.0.len().next_multiple_of(GROUP));
    for square in wanted.0.chunks(GROUP) {
        sources.extend((0..GROUP).map(|channel| {
            let of_element = |(element, channels): (usize, &u128)| {
                (channels >> channel & FIRST_IN_GROUPS) << element
            };
            square.iter().enumerate().map(of_element).fold(0, |all, bits| all | bits)
        }));
    }
    Wanted(sources)
}
