//! The operations on 8-bit tensors, in the processor's vectors.
//!
//! Each is planned when it first runs, and after that only copies its operands into dense planes,
//! computes and copies the result back. Whatever has no plan, or would fault, is left to the portable
//! code beside this module, which the tests hold it to. Of a convolution of 16-bit input, only the
//! products are made here.

// Other processors have only the portable path.
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(unused))]

#[cfg(target_arch = "aarch64")]
mod arm;
mod convolution;
mod filter;
mod finish;
mod lanes;
mod path;
mod plane;
mod pointwise;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::OnceLock;

use convolution::Convolution;
pub use convolution::sums;
pub use filter::Packed;
use lanes::Lanes;
pub use path::Path;
use plane::{Pitch, Plane};
use pointwise::{Binary, Mapping};

use super::bus::Bus;
use super::kernel::{Kernel, KernelCache};
use crate::stream::operation::{Arrangement, Compute, Function, Kind, Pool, Start};

/// A pool that sums is a depthwise convolution, with up to this many weights of 1.
const MAX_POOL_WEIGHTS: usize = 1 << 16;

/// Buffers that keep their room from run to run.
#[derive(Default)]
pub struct Scratch {
    inputs: [Vec<u8>; 2],
    spare: Vec<u8>,
    output: Vec<u8>,
}

/// Roughly the memory that an operation's plan keeps, apart from a convolution's weights.
pub fn plan_bytes(compute: &Compute) -> u64 {
    let [rows, columns] = compute.window.taps();
    let depth = compute.shape.depth;
    let scales = depth.div_ceil(lanes::LANES) * size_of::<finish::Scales>();
    let filter = match compute.kind {
        Kind::Convolution(_) => scales + 2 * size_of::<u64>() * (depth + rows * columns),
        Kind::Pool(Pool::Sum) if rows * columns * depth <= MAX_POOL_WEIGHTS => {
            scales + rows * columns * 2 * size_of::<i32>() * depth.next_multiple_of(lanes::LANES)
        }
        _ => 0,
    };
    (filter + size_of::<Plan>() + size_of::<Compute>() + size_of::<Binary>()) as u64
}

/// The plan of one operation, which is made when it first runs.
#[derive(Default)]
pub struct Planned(OnceLock<Option<Plan>>);

struct Plan {
    /// What runs in the operation's place, if its pixels can stay in [bricks](plane::by_brick).
    by_brick: Option<Box<Compute>>,
    work: Work,
    output: Plane,
}

enum Work {
    Convolution(Convolution),
    Mapping(Mapping),
    Binary(Box<Binary>),
}

/// Work that is compiled once for each kind of vector. The processor's registers hold the sums of
/// `PIXELS` pixels for `GROUPS` groups of channels.
trait Task {
    type Output;

    fn run<L: Lanes, const PIXELS: usize, const GROUPS: usize>(self, lanes: L) -> Self::Output;
}

impl Planned {
    /// Does the whole operation. If it returns `None` it has changed nothing.
    pub fn run(
        &self,
        compute: &Compute,
        weights: Option<&KernelCache>,
        (path, scratch): (Path, &mut Scratch),
        bus: &mut Bus<'_>,
    ) -> Option<()> {
        let plan = self.0.get_or_init(|| Plan::new(compute, weights, path, bus)).as_ref()?;
        match &plan.work {
            // Weights may arrive by DMA, so a loop may bring others.
            Work::Convolution(convolution) if !convolution.is_current(compute, bus) => {
                Plan::new(compute, weights, path, bus)?.run(compute, path, scratch, bus)
            }
            _ => plan.run(compute, path, scratch, bus),
        }
    }
}

impl Plan {
    fn new(
        compute: &Compute,
        weights: Option<&KernelCache>,
        path: Path,
        bus: &Bus<'_>,
    ) -> Option<Self> {
        let Compute { output, shape, ofm, .. } = compute;
        // A result of one element also sets the flag that a branch tests.
        let is_plain = compute.start == Start::Zero
            && compute.arrangement == Arrangement::PLAIN
            && matches!(output.function, Function::None | Function::Table(_))
            && output.index.bytes == 1
            && ofm.shape == *shape
            && shape.elements() > 1;
        if !is_plain {
            return None;
        }
        let by_brick = plane::by_brick(compute).map(Box::new);
        let compute = by_brick.as_deref().unwrap_or(compute);
        let output = Plane::of(&compute.ofm)?;
        let work = match &compute.kind {
            Kind::Convolution(_) => {
                Work::Convolution(Convolution::new(compute, weights?.get(bus).ok()?, path, bus)?)
            }
            Kind::Pool(Pool::Sum)
                if [compute.window.extent, compute.window.stride] != [[1; 2]; 2] =>
            {
                let [rows, columns] = compute.window.taps();
                let count = rows * columns * shape.depth;
                if count > MAX_POOL_WEIGHTS {
                    return None;
                }
                let ones = Kernel::new(vec![1; count]);
                Work::Convolution(Convolution::new(compute, ones.into(), path, bus)?)
            }
            Kind::Pool(_) | Kind::Elementwise(_) => Mapping::new(compute)
                .map(Work::Mapping)
                .or_else(|| Some(Work::Binary(Binary::new(compute)?.into())))?,
            Kind::Product | Kind::Resize(_) => return None,
        };
        Some(Self { by_brick, work, output })
    }

    fn run(
        &self,
        compute: &Compute,
        path: Path,
        scratch: &mut Scratch,
        bus: &mut Bus<'_>,
    ) -> Option<()> {
        let compute = self.by_brick.as_deref().unwrap_or(compute);
        let table = finish::table(compute, bus)?;
        let pitch = path.run(Computing { work: &self.work, table, compute, scratch, bus })??;
        self.output.store(&scratch.output, pitch, bus)
    }
}

/// Leaves the result in the scratch, and gives its pitch.
struct Computing<'a, 'b> {
    work: &'a Work,
    table: Option<[u8; 256]>,
    compute: &'a Compute,
    scratch: &'a mut Scratch,
    bus: &'a Bus<'b>,
}

impl Task for Computing<'_, '_> {
    type Output = Option<Pitch>;

    #[inline(always)]
    fn run<L: Lanes, const PIXELS: usize, const GROUPS: usize>(self, lanes: L) -> Option<Pitch> {
        let Self { work, mut table, compute, scratch, bus } = self;
        let pitch = match work {
            Work::Convolution(convolution) => {
                convolution.run::<L, PIXELS, GROUPS>(lanes, compute, scratch, bus)?
            }
            Work::Binary(binary) => binary.run(lanes, compute, scratch, bus)?,
            Work::Mapping(mapping) => {
                table = mapping.followed_by(table);
                mapping.run(compute, scratch, bus)?
            }
        };
        if let Some(table) = &table {
            lanes.look_up(table, &mut scratch.output[..pitch.row * compute.shape.height]);
        }
        Some(pitch)
    }
}

/// The first `length` bytes of a buffer, which grows if need be. Their contents are arbitrary.
#[inline(always)]
fn room(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if buffer.len() < length {
        buffer.resize(length, 0);
    }
    &mut buffer[..length]
}
