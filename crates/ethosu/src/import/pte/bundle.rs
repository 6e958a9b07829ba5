//! A `.bpte`: a program, and cases to test it with.

use base::DType;
use flatbuffers::{ForwardsUOffset, Vector};

use super::file::{root, text};
use super::value::Layout;
use super::{Error, damaged, schema};
use crate::graph::Bytes;

type Suites<'a> = Vector<'a, ForwardsUOffset<schema::Suite<'a>>>;

/// Inputs for a method, and the outputs that its exporter got for them.
#[derive(Clone)]
pub struct Case {
    /// In the method's order.
    pub inputs: Vec<Sample>,
    /// In the method's order.
    pub outputs: Vec<Sample>,
}

/// One tensor of a test case.
#[derive(Clone)]
pub struct Sample {
    /// The type of its elements.
    pub dtype: DType,
    /// As PyTorch has it.
    pub shape: Vec<u32>,
    /// Its elements, with the last axis fastest, whatever order the file has them in.
    pub data: Bytes,
}

/// The program's bytes, and the test suites if the file is a bundle.
pub fn open(bytes: &Bytes) -> Result<(Bytes, Option<Suites<'_>>), Error> {
    if bytes.get(4..8) != Some(b"BP08") {
        return Ok((bytes.clone(), None));
    }
    let bundle = root::<schema::Bundle<'_>>(bytes)?;
    let program = bundle.program().ok_or_else(|| damaged("the bundle holds no program"))?;
    Ok((bytes.slice_ref(program.bytes()), bundle.suites()))
}

pub fn cases(suites: Option<Suites<'_>>, method: &str, file: &Bytes) -> Result<Vec<Case>, Error> {
    let own = suites.into_iter().flatten().filter(|suite| text(suite.method()) == method);
    let samples = |list: Option<Vector<'_, ForwardsUOffset<schema::Sample<'_>>>>| {
        let tensors =
            list.into_iter().flatten().filter_map(|value| value.content_as_sample_tensor());
        tensors.map(|tensor| sample(tensor, file)).collect::<Result<_, _>>()
    };
    let cases = own.flat_map(|suite| suite.cases().into_iter().flatten());
    cases
        .map(|case| Ok(Case { inputs: samples(case.inputs())?, outputs: samples(case.outputs())? }))
        .collect()
}

fn sample(tensor: schema::SampleTensor<'_>, file: &Bytes) -> Result<Sample, Error> {
    let layout = Layout::read(tensor.scalar_type(), tensor.sizes(), tensor.dim_order())?;
    let stored = tensor.data().unwrap_or_default().bytes();
    if stored.len() as u64 != layout.bytes() {
        return Err(damaged("a test case has a tensor whose data does not fill its shape"));
    }
    let data = match layout.is_plain() || stored.is_empty() {
        true => file.slice_ref(stored),
        false => in_plain_order(stored, &layout).into(),
    };
    Ok(Sample { dtype: layout.dtype, shape: layout.shape, data })
}

/// Reorders the elements so that the last axis is the fastest.
fn in_plain_order(stored: &[u8], Layout { dtype, shape, order }: &Layout) -> Vec<u8> {
    let width = dtype.width();
    let plain_stride = |axis: usize| shape[axis + 1..].iter().map(|&size| size as usize).product();
    let plain_strides: Vec<usize> = (0..shape.len()).map(plain_stride).collect();
    let mut plain = vec![0; stored.len()];
    for (index, element) in stored.chunks(width).enumerate() {
        let mut rest = index;
        let mut plain_index = 0;
        for &axis in order.iter().rev() {
            let length = shape[axis] as usize;
            plain_index += rest % length * plain_strides[axis];
            rest /= length;
        }
        plain[plain_index * width..][..width].copy_from_slice(element);
    }
    plain
}
