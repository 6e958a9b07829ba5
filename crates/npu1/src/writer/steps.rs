use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::{TensorSpec, WriteError, to_word, words};
use crate::Action;
use crate::layout::{ALIGNMENT, record, step, steps};

/// A step to write.
#[derive(Clone, Debug, PartialEq)]
pub struct StepSpec<'a> {
    /// Its work. A name has at most 255 bytes.
    pub action: Action<'a>,
    /// `None` for one that is left out. Names are not kept, and a rank is at most 8.
    pub inputs: Vec<Option<TensorSpec>>,
    /// Like the inputs.
    pub outputs: Vec<TensorSpec>,
}

impl<'a> StepSpec<'a> {
    /// A step with no tensors yet.
    pub fn new(action: Action<'a>) -> Self {
        Self { action, inputs: Vec::new(), outputs: Vec::new() }
    }
}

/// What follows the rows and the records.
struct Pool {
    start: usize,
    bytes: Vec<u8>,
    shared: BTreeMap<Vec<u8>, u32>,
}

impl Pool {
    fn add(&mut self, data: &[u8], alignment: usize) -> Result<u32, WriteError> {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
        let at = to_word(self.start + self.bytes.len());
        self.bytes.extend_from_slice(data);
        at
    }

    fn share(&mut self, data: Vec<u8>) -> Result<u32, WriteError> {
        if let Some(&at) = self.shared.get(&data) {
            return Ok(at);
        }
        let at = self.add(&data, 4)?;
        self.shared.insert(data, at);
        Ok(at)
    }
}

pub fn encode(list: &[StepSpec<'_>]) -> Result<Vec<u8>, WriteError> {
    let tensor_count: usize = list.iter().map(|step| step.inputs.len() + step.outputs.len()).sum();
    let start = steps::HEAD_BYTES + list.len() * step::BYTES + tensor_count * record::BYTES;
    let mut pool = Pool { start, bytes: Vec::new(), shared: BTreeMap::new() };
    let mut rows = Vec::new();
    let mut records = Vec::new();
    for StepSpec { action, inputs, outputs } in list {
        let mut name =
            |name: &str| Ok([pool.share([name, "\0"].concat().into())?, to_word(name.len())?]);
        let (head, data, subject) = match *action {
            Action::Npu { stream, bases, weights_offset, weight_bytes } => {
                ([step::NPU, bases], stream, [weights_offset, weight_bytes])
            }
            Action::Cpu { operator, primitives } => {
                ([step::CPU, 0], primitives.as_flattened(), name(operator)?)
            }
            Action::Application { operator, options } => {
                ([step::APPLICATION, 0], options, name(operator)?)
            }
        };
        rows.extend([head, [0; 2]].concat());
        rows.extend(words(&[pool.add(data, ALIGNMENT)?, to_word(data.len())?]));
        rows.extend(words(&subject));
        for count in [records.len() / record::BYTES, inputs.len(), outputs.len()] {
            rows.extend(to_word(count)?.to_le_bytes());
        }
        for tensor in inputs.iter().map(Option::as_ref).chain(outputs.iter().map(Some)) {
            records.extend(match tensor {
                Some(tensor) => tensor.record("", |data| pool.share(data))?,
                None => [&[record::ABSENT][..], &[0; record::BYTES - 1]].concat(),
            });
        }
    }
    let counts = words(&[to_word(list.len())?, to_word(tensor_count)?, 0]);
    Ok([&steps::MAGIC[..], &counts, &rows, &records, &pool.bytes].concat())
}
