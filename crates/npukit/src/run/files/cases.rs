//! The test cases of a `.bpte`, as a batch.

use ethosu::import::pte::{Case, Sample};

use crate::finding::code;
use crate::{Array, Error};

/// The inputs and the expected outputs, each with one more axis in front.
pub fn batch(cases: &[Case]) -> Result<[Vec<Array>; 2], Error> {
    Ok([stack(cases, |case| &case.inputs)?, stack(cases, |case| &case.outputs)?])
}

fn stack(cases: &[Case], side: fn(&Case) -> &[Sample]) -> Result<Vec<Array>, Error> {
    let kinds =
        |case| Vec::from_iter(side(case).iter().map(|sample| (sample.dtype, &sample.shape)));
    let first = cases.first().map(kinds).unwrap_or_default();
    if cases.iter().any(|case| kinds(case) != first) {
        return Err(code::RUN_INPUT.found("the test cases differ in their shapes or types").into());
    }
    let array = |(position, (dtype, shape)): (usize, (base::DType, &Vec<u32>))| {
        let shape = [cases.len() as u64].into_iter().chain(shape.iter().copied().map(u64::from));
        Array::new(
            dtype,
            shape.collect(),
            cases.iter().flat_map(|case| &side(case)[position].data[..]).copied().collect(),
        )
    };
    first.into_iter().enumerate().map(array).collect()
}
