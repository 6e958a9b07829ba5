//! Cuts an instruction into a few partitions at a time, so that its values stay in the first cache.

use std::cmp::Ordering;

use base::Crew;
use base::kernels::bulk;
use smallvec::SmallVec;

use super::machine::{Machine, starts_products};
use super::memory::{Memory, View};
use super::operands::Operands;
use super::strays::Stray;
use super::{Error, number};
use crate::executable::operand::Operand;
use crate::executable::step::{Kernel, Source};

/// About how many elements of one operand a band has.
const ELEMENTS: u64 = 4096;
/// A few microseconds.
const STEPS_WORTH_A_MEMBER: u64 = 2048;

/// Whether each channel depends only on itself, and the instruction changes nothing else.
pub fn keeps_channels_apart(kernel: &Kernel, sources: &[Source], destination: &Operand) -> bool {
    // One band must not replace what another reads.
    let is_aligned = |source: &Operand| {
        let distance = source.partition.abs_diff(destination.partition);
        source.channels == destination.channels
            && (source.memory != destination.memory || !(1..source.channels).contains(&distance))
    };
    let suits = match kernel {
        Kernel::Floats { zeroes, accumulates, .. } => !zeroes && !accumulates,
        Kernel::ReduceFloats { .. } => true,
        Kernel::Copy => !starts_products(kernel, sources, destination),
        _ => false,
    };
    suits
        && destination.live.count_ones() as usize == destination.channels
        && sources.iter().filter_map(Source::operand).all(is_aligned)
}

impl Machine<'_> {
    /// For an instruction that [keeps its channels apart](keeps_channels_apart).
    pub fn compute_in_bands(
        &mut self,
        kernel: &Kernel,
        sources: &[Source],
        destination: &Operand,
    ) -> Result<(), Error> {
        let buffer = destination.memory.buffer();
        let mut memory = std::mem::take(&mut self.memories[buffer]);
        let first_stray = self.share_out(kernel, sources, destination, &mut memory);
        self.memories[buffer] = memory;
        first_stray.map(|stray| self.note(stray))
    }

    /// Each member takes some channels, and with them their pages of the destination's memory.
    fn share_out(
        &self,
        kernel: &Kernel,
        sources: &[Source],
        whole: &Operand,
        memory: &mut Memory<'_>,
    ) -> Result<Option<Stray>, Error> {
        let operands = sources.iter().filter_map(Source::operand);
        let longest = operands.map(Operand::count).fold(whole.count(), u64::max);
        let fewest = if matches!(kernel, Kernel::ReduceFloats { .. }) { bulk::CHAINS } else { 1 };
        let band_channels = (ELEMENTS.div_ceil(longest) as usize).next_multiple_of(fewest);
        let members = members(self.crew, whole.channels as u64 * longest);

        let address = |partition: usize| partition as i64 * whole.memory.stride();
        let mut above = memory.pages_to(whole.memory.address_space(), self.budget)?;
        let below = above.split_off_to(address(whole.partition));
        let shares = each(sources, whole, whole.channels.div_ceil(members));
        let shares = Vec::from_iter(shares.map(|(sources, share)| {
            (above.split_off_to(address(share.partition + share.channels)), sources, share)
        }));
        let strays = self.crew.map(shares, |(mut own, sources, share)| {
            let mut first_stray = None;
            for (sources, band) in each(&sources, &share, band_channels) {
                let views = [below.view(), own.view(), above.view()];
                let operands = Share { machine: self, band: &band, views };
                if let Kernel::Copy = kernel {
                    let data = operands.stored(&sources[0], (band.channels, band.count() as usize));
                    own.scatter(&band.bytes(), &data, self.budget)?;
                } else {
                    let (values, stray) = self.by_channel(&operands, kernel, &sources, &band)?;
                    own.scatter(&band.bytes(), &number::stored(band.dtype, &values), self.budget)?;
                    first_stray = first_stray.or(stray);
                }
            }
            Ok(first_stray)
        });
        strays.into_iter().try_fold(None, |first, stray: Result<_, Error>| Ok(first.or(stray?)))
    }
}

/// What a member may read while it works on a band.
struct Share<'a> {
    machine: &'a Machine<'a>,
    band: &'a Operand,
    /// Of the band's memory: below the instruction's partitions, the member's own, and above.
    views: [View<'a>; 3],
}

impl Operands for Share<'_> {
    fn view(&self, operand: &Operand) -> View<'_> {
        let [below, own, above] = self.views;
        match operand.partition.cmp(&self.band.partition) {
            _ if operand.memory != self.band.memory => self.machine.view(operand),
            Ordering::Less => below,
            Ordering::Equal => own,
            Ordering::Greater => above,
        }
    }
}

/// How many of a crew are worth asking to share so many steps. A step is the time of one element.
pub fn members(crew: &Crew, steps: u64) -> usize {
    (steps / STEPS_WORTH_A_MEMBER).clamp(1, crew.size() as u64) as usize
}

/// The sources and the destination of each band of `count` channels.
fn each(
    sources: &[Source],
    destination: &Operand,
    count: usize,
) -> impl Iterator<Item = (SmallVec<[Source; 3]>, Operand)> {
    (0..destination.channels).step_by(count).map(move |first| {
        let sources = sources.iter().map(|source| of_source(source, first, count));
        (sources.collect(), of_operand(destination, first, count))
    })
}

/// At most `count` of an operand's channels.
fn of_operand(whole: &Operand, first: usize, count: usize) -> Operand {
    let channels = count.min(whole.channels - first);
    let live = whole.live >> first & u128::MAX >> (u128::BITS as usize - channels);
    Operand { partition: whole.partition + first, channels, live, ..*whole }
}

fn of_source(whole: &Source, first: usize, count: usize) -> Source {
    match whole {
        Source::Tensor(operand) => Source::Tensor(of_operand(operand, first, count)),
        Source::Scalars(operand) => Source::Scalars(of_operand(operand, first, count)),
        Source::Constant { .. } => *whole,
    }
}
