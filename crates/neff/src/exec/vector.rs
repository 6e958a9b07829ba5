//! What each compute instruction writes. Every source is read before anything is written.

use base::kernels::bulk;

use super::machine::{Machine, Table, starts_products};
use super::memory::Blank;
use super::number::{self, converted, from_floats, from_integers};
use super::operands::Operands;
use super::strays::Stray;
use super::{Error, alu, running, search, statistics};
use crate::Engine;
use crate::executable::operand::{GROUP, OnChip, Operand};
use crate::executable::step::{Kept, Kernel, Lowered, Ramp, Source, Stage, Start, unsupported};
use crate::executable::strided::walk;
use crate::isa::enums::{Affine, Alu};

impl Machine<'_> {
    /// For the instructions that only fill an engine's own state.
    pub fn load(&mut self, engine: Engine, kernel: &Kernel, sources: &[Source]) {
        let Some(source) = sources[0].operand() else { return };
        let values = || self.read_floats(source);
        let shape = (source.channels, 1);
        match kernel {
            Kernel::LoadWeights(tile) => self.load_weights(*tile, source),
            Kernel::Keep(Kept::Matches) => {
                let mut matches = values().as_chunks().0.to_vec();
                matches.iter_mut().for_each(|values| values.reverse());
                self.engines[engine as usize].matches = matches;
            }
            Kernel::Keep(Kept::Parameters) => {
                let scalars = self
                    .floats(&sources[1], shape)
                    .into_iter()
                    .zip(self.floats(&sources[2], shape));
                let factors = values();
                let all = factors.as_chunks().0.iter().zip(scalars);
                self.engines[engine as usize].parameters =
                    all.map(|(&[k, a, b], (mean, count))| [k, a, b, mean, count]).collect();
            }
            &Kernel::Keep(Kept::Table { first_index }) => {
                let dtype = Some(source.dtype);
                let channels = source.channels;
                let data = self.read(source);
                self.engines[engine as usize].table = Table { first_index, dtype, channels, data };
            }
            _ => {}
        }
    }

    /// The destination's elements, channel after channel.
    pub fn compute(
        &mut self,
        engine: Engine,
        kernel: &Kernel,
        sources: &[Source],
        destination: &Operand,
    ) -> Result<Vec<u8>, Error> {
        let dtype = destination.dtype;
        let channels = destination.channels;
        let count = destination.count() as usize;
        let shape = (channels, count);
        let floats = |index: usize| self.floats(&sources[index], shape);
        let scalars = |index: usize| self.floats(&sources[index], (channels, 1));
        let moved = |source: &Source| converted(source.dtype(), dtype, self.stored(source, shape));
        let state = &self.engines[engine as usize];
        let rounded = |values: Vec<f32>| from_floats(dtype, &values);

        Ok(match kernel {
            &Kernel::Matmul { tile, starts } => match (sources[0], destination.memory) {
                (Source::Tensor(moving), OnChip::Psum) => {
                    self.matmul(tile, starts, &moving, destination)
                }
                _ => unsupported!("a matrix product that does not go to PSUM")?,
            },
            Kernel::Floats { zeroes, accumulates, .. } => {
                let (values, stray) = self.by_channel(self, kernel, sources, destination)?;
                self.note(stray);
                self.accumulate(engine, &values, count, *zeroes, *accumulates);
                rounded(values)
            }
            Kernel::Accumulate { stages, running } => {
                let values = staged(stages, alu::on_floats, floats(0), scalars)?;
                let is_loaded = running.start == Start::Loaded;
                let last = if is_loaded { scalars(sources.len() - 1) } else { Vec::new() };
                rounded(self.accumulate_by(engine, *running, values, count, &last)?)
            }
            Kernel::Scan(stages) => {
                rounded(running::scan(*stages, floats(0), &scalars(1), &floats(2))?)
            }
            Kernel::Random => from_integers(dtype, &self.draw(engine, channels * count)),
            Kernel::ReadAccumulator { negates } => rounded(
                state.sums[..channels]
                    .iter()
                    .map(|&sum| if *negates { -sum } else { sum })
                    .collect(),
            ),
            Kernel::Integers(stages) => {
                // Beside an integer tensor, a float scalar means its value and not its bits.
                let is_number = |source: &Source| {
                    number::is_float(source.dtype()) && !number::is_float(sources[0].dtype())
                };
                let integers = |index: usize| match &sources[index] {
                    source if is_number(source) => {
                        scalars(index).into_iter().map(|scalar| scalar as i64).collect()
                    }
                    source => self.values(source, (channels, 1), number::integers),
                };
                from_integers(dtype, &staged(stages, alu::on_integers, integers(0), integers)?)
            }
            &Kernel::ReduceIntegers { op, group } => {
                let fold = alu::on_integers(op)?.folding()?;
                let values = self.values(&sources[0], shape, number::integers);
                from_integers(dtype, &fold(&values, group as usize))
            }
            &Kernel::ReduceChannels(op) => {
                let mut first = floats(0);
                let each = alu::on_floats(op)?.each;
                first.split_off(count).chunks(count).for_each(|row| each(&mut first, row));
                rounded(first)
            }

            Kernel::ReduceFloats { .. } => {
                rounded(self.by_channel(self, kernel, sources, destination)?.0)
            }
            Kernel::Copy => {
                if starts_products(kernel, sources, destination) {
                    self.tensor.fresh.unmark(destination);
                }
                self.stored(&sources[0], shape)
            }
            Kernel::Select { where_zero } => {
                let chosen =
                    floats(0).into_iter().map(|predicate| (predicate == 0.0) == *where_zero);
                blend(self.read(destination), &moved(&sources[1]), destination.width, chosen)
            }
            Kernel::Iota(ramp) if number::is_float(dtype) => rounded(
                positions(ramp, channels).into_iter().map(|position| position as f32).collect(),
            ),
            Kernel::Iota(ramp) => from_integers(dtype, &positions(ramp, channels)),
            Kernel::AffineSelect { ramp, compare, fill } => {
                let fill =
                    rounded(vec![f32::from_bits(self.register(engine, *fill)?); channels * count]);
                let kept = positions(ramp, channels).into_iter().map(|position| match *compare {
                    Affine::gt => position > 0,
                    Affine::ge => position >= 0,
                    Affine::eq => position == 0,
                    _ => position != 0,
                });
                blend(fill, &moved(&sources[0]), destination.width, kept)
            }
            Kernel::Shuffle(mask) => shuffled(&moved(&sources[0]), count * destination.width, mask),
            Kernel::Transpose => transposed(&moved(&sources[0]), destination, self.blank),

            Kernel::Largest8 => rounded(search::largest(&floats(0), channels)),
            Kernel::FindMatches => {
                from_integers(dtype, &search::find(&floats(0), loaded(&state.matches, channels)?))
            }
            Kernel::ReplaceMatches(with) => {
                rounded(search::replace(floats(0), loaded(&state.matches, channels)?, *with))
            }
            Kernel::Gather { miss } => {
                let missed = match *miss {
                    Some(bits) => {
                        self.stored(&Source::Constant { dtype, bits: bits.into() }, shape)
                    }
                    None => self.read(destination),
                };
                let indices = self.values(&sources[0], shape, number::integers);
                search::gather(&state.table, &indices, destination, missed)?
            }

            Kernel::Statistics => rounded(statistics::of_halves(&floats(0), channels)),
            Kernel::Aggregate => rounded(statistics::merged(&floats(0), channels)),
            Kernel::GradientSums => {
                rounded(statistics::gradient_sums(&floats(0), &floats(1), &scalars(2), &scalars(3)))
            }
            Kernel::BackPropagate => {
                let parameters = loaded(&state.parameters, channels)?;
                let values = statistics::back_propagated(&floats(0), floats(1), parameters);
                if let Some(watch) = &mut self.watch {
                    watch.carried = parameters.as_flattened().into();
                }
                rounded(values)
            }
            Kernel::RangeCheck => {
                let [addresses, lowest, sizes] =
                    [0, 1, 2].map(|index| self.values(&sources[index], shape, number::integers));
                check_range(&addresses, &lowest, &sizes, count)?;
                from_integers(dtype, &vec![0; addresses.len()])
            }
            Kernel::LoadWeights(_) | Kernel::Keep(_) => Vec::new(),
        })
    }

    /// The values of a float kernel that takes each channel by itself, and the first input that its
    /// table cannot answer. It changes nothing, so several threads can work on one instruction.
    pub fn by_channel(
        &self,
        operands: &impl Operands,
        kernel: &Kernel,
        sources: &[Source],
        destination: &Operand,
    ) -> Result<(Vec<f32>, Option<Stray>), Error> {
        let channels = destination.channels;
        let first = operands.floats(&sources[0], (channels, destination.count() as usize));
        match kernel {
            Kernel::Floats { stages, function, .. } => {
                let scalars = |index: usize| operands.floats(&sources[index], (channels, 1));
                let mut values = staged(stages, alu::on_floats, first, scalars)?;
                let stray = function.map(|name| self.activate(name, &mut values)).transpose()?;
                Ok((values, stray.flatten()))
            }
            &Kernel::ReduceFloats { op, group, scale } => {
                let results = alu::on_floats(op)?.folding()?(&first, group as usize);
                Ok((results.into_iter().map(|result| scale * result).collect(), None))
            }
            _ => unreachable!("its channels depend on each other, or on its engine"),
        }
    }

    fn accumulate(
        &mut self,
        engine: Engine,
        values: &[f32],
        count: usize,
        zeroes: bool,
        adds: bool,
    ) {
        let sums = &mut self.engines[engine as usize].sums[..values.len() / count];
        if zeroes {
            sums.fill(0.0);
        }
        if !adds {
            return;
        }
        let totals = bulk::fold(values, count, |sum, value| sum + value);
        for (channel, (sum, row)) in sums.iter_mut().zip(values.chunks(count)).enumerate() {
            let before = std::mem::replace(sum, *sum + totals[channel]);
            if let Some(watch) = &mut self.watch {
                watch.check_sum(channel, before, row, *sum);
            }
        }
    }
}

/// The first source, joined by each stage with the next. That has a value for each element, or for
/// each channel.
fn staged<T: Copy>(
    stages: &[Stage],
    operator: fn(Alu) -> Lowered<alu::Operator<T>>,
    mut values: Vec<T>,
    source: impl Fn(usize) -> Vec<T>,
) -> Lowered<Vec<T>> {
    for (index, stage) in stages.iter().enumerate() {
        let operator = operator(stage.op)?;
        let mut others = source(index + 1);
        match (values.len() / others.len(), stage.is_reversed) {
            (1, false) => (operator.each)(&mut values, &others),
            (1, true) => {
                (operator.each)(&mut others, &values);
                values = others;
            }
            (count, is_reversed) => {
                let join = if is_reversed { operator.scalar_first } else { operator.scalar_second };
                values.chunks_mut(count).zip(others).for_each(|(row, scalar)| join(row, scalar));
            }
        }
    }
    Ok(values)
}

fn loaded<T>(state: &[T], channels: usize) -> Result<&[T], Error> {
    let fault = || {
        Error::Fault(format!(
            "it needs values for {channels} channels, and {} were loaded",
            state.len()
        ))
    };
    state.get(..channels).ok_or_else(fault)
}

/// `rest` with the chosen elements of `others`.
fn blend(
    mut rest: Vec<u8>,
    others: &[u8],
    width: usize,
    chosen: impl Iterator<Item = bool>,
) -> Vec<u8> {
    let pairs = rest.chunks_mut(width).zip(others.chunks(width));
    for ((to, from), is_chosen) in pairs.zip(chosen) {
        if is_chosen {
            to.copy_from_slice(from);
        }
    }
    rest
}

fn positions(ramp: &Ramp, channels: usize) -> Vec<i64> {
    let mut positions = Vec::new();
    for channel in 0..channels as i64 {
        let start = i64::from(ramp.base) + channel * i64::from(ramp.per_channel);
        walk(start, &ramp.dimensions, &mut |position| positions.push(position));
    }
    positions
}

fn shuffled(data: &[u8], row_bytes: usize, mask: &[u8; GROUP]) -> Vec<u8> {
    let mut result = vec![Blank::Ones.byte(); data.len()];
    for (result, group) in result.chunks_mut(GROUP * row_bytes).zip(data.chunks(GROUP * row_bytes))
    {
        for (to, &from) in result.chunks_mut(row_bytes).zip(mask) {
            if let Some(from) = group.chunks(row_bytes).nth(from.into()) {
                to.copy_from_slice(from);
            }
        }
    }
    result
}

/// Each square of 32 partitions by 32 elements in its place. Either side may hold only a part of the last.
fn transposed(data: &[u8], destination: &Operand, blank: Blank) -> Vec<u8> {
    let Operand { channels, width, .. } = *destination;
    let count = destination.count() as usize;
    let rows = Vec::from_iter(data.chunks(data.len() / channels));
    let mut result = vec![blank.byte(); channels * count * width];
    for (channel, row) in result.chunks_mut(count * width).enumerate() {
        for (index, to) in row.chunks_mut(width).enumerate() {
            let from_row = channel - channel % GROUP + index % GROUP;
            let from_index = index - index % GROUP + channel % GROUP;
            if let Some(from) = rows[from_row].get(from_index * width..(from_index + 1) * width) {
                to.copy_from_slice(from);
            }
        }
    }
    result
}

/// The chip is thought to skip the transfer that follows, and to report an error.
fn check_range(
    addresses: &[i64],
    lowest: &[i64],
    sizes: &[i64],
    count: usize,
) -> Result<(), Error> {
    let offsets =
        addresses.iter().zip(lowest).map(|(address, lowest)| address.wrapping_sub(*lowest));
    match offsets.zip(sizes).enumerate().find(|(_, (offset, size))| !(0..**size).contains(offset)) {
        None => Ok(()),
        Some((index, (offset, size))) => Err(Error::OutOfRange(format!(
            "the index of row {} is out of range: it gives byte {offset} of a tensor that has {size}",
            index / count
        ))),
    }
}
