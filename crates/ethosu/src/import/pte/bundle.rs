//! A `.bpte`: a program, and cases to test it with.

use base::DType;
use flatbuffers::{ForwardsUOffset, Vector};

use super::file::{root, text};
use super::value::Layout;
use super::{Error, damaged, schema};
use crate::graph::Bytes;

type Suites<'a> = Vector<'a, ForwardsUOffset<schema::Suite<'a>>>;

pub struct Case {
    pub inputs: Vec<Sample>,
    pub outputs: Vec<Sample>,
}

/// A tensor's values, with the last of PyTorch's axes fastest.
pub struct Sample {
    pub dtype: DType,
    pub shape: Vec<u32>,
    pub data: Bytes,
}

/// The program, whether or not it is in a bundle.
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
        let tensors = list.into_iter().flatten().filter_map(|it| it.content_as_sample_tensor());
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

fn in_plain_order(stored: &[u8], Layout { dtype, shape, order }: &Layout) -> Vec<u8> {
    let mut plain = vec![0; stored.len()];
    let width = dtype.width();
    let stride = |axis: usize| shape[axis + 1..].iter().map(|&it| it as usize).product::<usize>();
    let axes = Vec::from_iter(order.iter().rev().map(|&axis| (shape[axis] as usize, stride(axis))));
    for (index, element) in stored.chunks(width).enumerate() {
        let (_, to) = axes.iter().fold((index, 0), |(rest, to), (length, stride)| {
            (rest / length, to + rest % length * stride)
        });
        plain[to * width..][..width].copy_from_slice(element);
    }
    plain
}
