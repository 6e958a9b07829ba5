//! The compute engine: one operation from its inputs to its output, and what it leaves behind.

use super::bus::{Buffers, Bus};
use super::kernel::{Kernel, KernelCache};
use super::vector::{self, Path, Planned, Scratch};
use super::{Regions, convolution, elementwise, output, pool, resize};
use crate::stream::Cause;
use crate::stream::operation::{Compute, Kind, Pool, Start};

pub struct Engine<'a> {
    pub bus: Bus<'a>,
    /// The sums of the last operation that had no output.
    accumulators: Vec<i64>,
    /// Whether the last result was other than zero, if it was one element.
    flag: Option<bool>,
    path: Path,
}

/// Names the mode of an operation that no reference has confirmed, if it has one.
pub fn confirm(compute: &Compute) -> Result<(), &'static str> {
    let Compute { ifm, ifm2, ofm, start, .. } = compute;
    compute.unconfirmed.map_or(Ok(()), Err)?;
    let mut maps = [ifm, ofm].into_iter().chain(ifm2).filter(|map| !map.is_absent());
    if maps.any(|map| map.element.bytes >= 4 && !map.element.signed) {
        return Err("the type uint32 or uint64");
    }
    // A second input that only gives the accumulators their start may have 64 bits.
    let second_operand = if *start == Start::Ifm2 { None } else { ifm2.as_ref() };
    let mut operands = [ifm].into_iter().chain(second_operand);
    if operands.any(|map| map.element.bytes == 8 && !map.is_absent()) {
        return Err("arithmetic on 64-bit input");
    }
    match &compute.kind {
        Kind::Convolution(_) | Kind::Product => convolution::confirm(compute),
        Kind::Pool(mode) => pool::confirm(compute, *mode),
        Kind::Elementwise(elementwise) => elementwise::confirm(compute, elementwise),
        Kind::Resize(_) => Ok(()),
    }
}

impl<'a> Engine<'a> {
    pub fn new(regions: &'a mut dyn Regions, buffers: Buffers, path: Path) -> Self {
        Self { bus: Bus::new(regions, buffers), accumulators: Vec::new(), flag: None, path }
    }

    /// Does an operation by its plan, and says whether it could.
    pub fn follow(
        &mut self,
        planned: &Planned,
        compute: &Compute,
        weights: Option<&KernelCache>,
        scratch: &mut Scratch,
    ) -> bool {
        let is_done = planned.run(compute, weights, (self.path, scratch), &mut self.bus).is_some();
        if is_done {
            self.flag = None;
        }
        is_done
    }

    /// Gives the elements that it stored. `weights` matters only to a convolution.
    pub fn compute(
        &mut self,
        compute: &Compute,
        weights: Option<&KernelCache>,
    ) -> Result<Vec<i64>, Cause> {
        let mut sums = self.accumulate(compute, weights)?;
        let earlier = match (compute.start, &compute.ifm2) {
            (Start::Ifm2, Some(map)) => self.bus.load("ifm2", map)?,
            (Start::Kept, _) => std::mem::take(&mut self.accumulators),
            _ => Vec::new(),
        };
        let combine = match compute.kind {
            Kind::Pool(Pool::Max) => i64::max,
            Kind::Pool(Pool::Min) => i64::min,
            _ => i64::wrapping_add,
        };
        sums.iter_mut().zip(earlier).for_each(|(sum, earlier)| *sum = combine(*sum, earlier));

        if compute.ofm.is_absent() {
            self.accumulators = sums;
            self.flag = None;
            return Ok(Vec::new());
        }
        let values = output::finish(compute, sums, &self.bus)?;
        self.bus.store(&compute.ofm, &values)?;
        self.flag = if let [only] = values[..] { Some(only != 0) } else { None };
        Ok(values)
    }

    fn accumulate(
        &self,
        compute: &Compute,
        weights: Option<&KernelCache>,
    ) -> Result<Vec<i64>, Cause> {
        let bus = &self.bus;
        let convolve = |kernel: &Kernel| {
            let sums = vector::sums(compute, kernel, self.path, bus);
            sums.map_or_else(|| convolution::run(compute, kernel, bus), Ok)
        };
        match (&compute.kind, weights, &compute.ifm2) {
            (Kind::Convolution(_), Some(cache), _) => convolve(&*cache.get(bus)?),
            (Kind::Product, _, Some(matrix)) => convolve(&Kernel::of_matrix(matrix, bus)?),
            (Kind::Convolution(_) | Kind::Product, ..) => Err(Cause::Weights("are missing")),
            (Kind::Pool(mode), ..) => pool::run(compute, *mode, bus),
            (Kind::Elementwise(elementwise), ..) => elementwise::run(compute, elementwise, bus),
            (Kind::Resize(resize), ..) => resize::run(compute, *resize, bus),
        }
    }

    pub fn takes_branch(&self, is_conditional: bool) -> Result<bool, Cause> {
        let unknown =
            || Cause::Unsupported("a branch on other than a result of one element".into());
        if is_conditional { self.flag.ok_or_else(unknown) } else { Ok(true) }
    }
}
