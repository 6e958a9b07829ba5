//! What an instruction needs, given what is needed of its result.

use super::super::span::Span;
use super::Flow;
use super::wanted::{Wanted, each_alike};
use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::step::{
    Compute, Kernel, Lowered, Position, Running, Source, Start, Tile, unsupported,
};
use crate::isa::enums::Func;

/// In one channel. A partition has fewer bytes than that, so only a repeating pattern has more.
const MAX_ELEMENTS: u64 = 1 << 20;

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
        self.is_slot_needed = channels != 0;
        let engine = at.engine as usize;

        match (kernel, sources.first().and_then(Source::operand)) {
            (&Kernel::LoadWeights(tile), Some(source)) => self.load_weights(tile, source),
            (&Kernel::Matmul { tile, .. }, Some(moving)) => self.matmul(at, tile, moving, &wanted),
            (&Kernel::Floats { function, zeroes, accumulates, .. }, Some(source)) => {
                let summed = if accumulates { self.held.sums[engine] & source.live } else { 0 };
                if zeroes {
                    self.held.sums[engine] &= !source.live;
                } else if summed != 0 {
                    self.held.sums_users[engine] = Some(at);
                }
                if function == Some(Func::memset_zero) {
                    return Ok(());
                }
                self.need_alike(sources, channels | summed, |element| wanted.at(element) | summed)
            }
            (&Kernel::Accumulate { running, .. }, Some(source)) => {
                self.accumulate(at, running, source.live, sources, wanted)
            }
            (Kernel::Scan(_), _) => {
                let sources_of = wanted.with_all_before();
                self.need_alike(sources, channels, |element| sources_of.at(element))
            }
            (Kernel::ReadAccumulator { .. }, _) => {
                if channels != 0 {
                    self.held.sums[engine] |= channels;
                    self.held.sums_users[engine] = Some(at);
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
                let sources_of = wanted.unshuffled(mask);
                self.need_alike(sources, channels, |element| sources_of.at(element))
            }
            (Kernel::Transpose, Some(source)) => {
                let sources_of = wanted.untransposed();
                let count = source.count().min(MAX_ELEMENTS) as usize;
                if sources_of.elements.iter().skip(count).any(|&channels| channels != 0) {
                    self.held.short_transpose = Some(at);
                }
                self.need_alike(sources, channels, |element| sources_of.at(element))
            }
            (&Kernel::Keep(kept), _) => {
                let channels = std::mem::take(self.held.kept(engine, kept));
                self.need_channels(sources, channels)
            }
            (Kernel::RangeCheck, _) => self.need_channels(sources, Wanted::EVERY_CHANNEL),
            // Each element of these can depend on the whole of its channel.
            (kernel, _) => {
                if let Some(kept) = kernel.uses_kept() {
                    *self.held.kept(engine, kept) |= channels;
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
        let mut wanted = Wanted::read(&self.needed, destination);
        if is_psum {
            wanted.add(&Wanted::read(&self.summed, destination));
        }

        let may_keep_elements =
            matches!(kernel, Kernel::Select { .. } | Kernel::Gather { miss: None });
        if !may_keep_elements {
            self.needed.remove_span(&span);
            if is_psum {
                self.summed.remove_span(&span);
            }
        }
        if is_psum && let &Kernel::Matmul { tile, starts } = kernel {
            if !tile.transposes {
                wanted.write(&mut self.summed, destination);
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

    /// `live` has the channels whose accumulators the instruction changes.
    fn accumulate(
        &mut self,
        at: Position,
        running: Running,
        live: u128,
        sources: &[Source],
        wanted: Wanted,
    ) -> Lowered<()> {
        let engine = at.engine as usize;
        let channels = wanted.channels();
        let left_behind = self.held.sums[engine] & live;
        let carried = if running.is_written { left_behind | channels } else { left_behind };
        self.held.sums[engine] &= !live;
        if running.start == Start::Kept && carried != 0 {
            self.held.sums[engine] |= carried;
            self.held.sums_users[engine] = Some(at);
        }
        let sources_of = if running.is_written { wanted.with_all_before() } else { wanted };
        self.need_alike(sources, channels | carried, |element| sources_of.at(element) | left_behind)
    }

    /// A product that starts no group reads the sums that it adds to.
    fn seek_in_sums(&mut self, destination: &Operand, wanted: &Wanted) {
        let Some(sought) = &self.sought else { return };
        let partitions = wanted.channels() << destination.partition;
        destination.row().each_run(|run| {
            self.found =
                self.found.or_else(|| sought.first_in(OnChip::Psum.buffer(), partitions, run));
        });
    }

    fn load_weights(&mut self, tile: Tile, source: &Operand) -> Lowered<()> {
        let rows = source.live << source.partition;
        let count = source.count().min(PARTITIONS as u64) as usize;
        let mut wanted = Wanted::default();
        for column in self.held.weights.iter_mut().skip(tile.first_column).take(count) {
            wanted.elements.push((*column & rows) >> source.partition);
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
        self.held.weights_user = Some(at);
        let columns = self.held.weights.iter_mut().skip(tile.first_column).take(tile.columns);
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
        let buffer = operand.memory.buffer();
        each_alike(operand, wanted, |run, partitions| self.need(buffer, partitions, run));
        Ok(())
    }

    fn spend_on(&mut self, operand: &Operand) -> Lowered<()> {
        match operand.count() {
            count @ ..=MAX_ELEMENTS => self.spend(count * operand.width as u64),
            count => unsupported!("an operand of {count} elements in each channel"),
        }
    }
}
