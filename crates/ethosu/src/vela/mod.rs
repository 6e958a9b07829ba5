//! The output of Arm's Vela compiler, reduced to what the NPU needs.

mod flatbuffer;
mod npz;
mod operators;
mod payload;
mod tflite;

use crate::{Accelerator, Product, command};

/// The base pointers as Vela assigns them. Region 0 holds the weights.
mod region {
    pub const SCRATCH: u8 = 1;
    pub const FAST_SCRATCH: u8 = 2;
    pub const INPUTS: u8 = 3;
    pub const OUTPUTS: u8 = 4;
}

/// The file is damaged, or is not what Vela writes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An offset in the `.tflite` leads outside it.
    #[error("the .tflite is truncated or damaged: {0}")]
    Flatbuffer(String),
    /// The ZIP archive or one of its arrays cannot be read.
    #[error("not a readable Vela .npz: {0}")]
    Npz(String),
    /// The wrapping of the command stream cannot be read.
    #[error("the driver payload {0}")]
    Payload(String),
    /// The parts do not fit together as in Vela's output.
    #[error("{0}")]
    Inconsistent(String),
}

/// Why a sound file cannot become one self-contained NPU job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Vela has not seen this model.
    #[error("the model has not been compiled by Vela")]
    NotCompiled,
    /// Some of the work was left to the CPU.
    #[error("part of the model runs on the CPU")]
    CpuOperators,
    /// Several NPU operators pass data through a shared arena, so they cannot be cut apart.
    #[error("the model has {0} NPU operators, with CPU operators between them")]
    SeveralNpuOperators(usize),
    /// Vela placed nothing on the NPU.
    #[error("no part of the model runs on the NPU")]
    NoNpuOperator,
    /// The stream then addresses state in regions whose size no part of the file gives.
    #[error("the model has state and was compiled with separate I/O regions")]
    StateWithSeparateIo,
    /// The named output is not computed by the NPU.
    #[error("output {0} is a constant, which the NPU never writes")]
    ConstantOutput(String),
}

/// An input, output or state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tensor {
    /// The model's name for it. An `.npz` has none, so there it is `input0` and so on.
    pub name: String,
    /// NumPy's name for the type; `bits8` and so on where only the width is known.
    pub dtype: &'static str,
    /// Dimensions, outermost first.
    pub shape: Vec<u32>,
    /// Length in bytes.
    pub bytes: u64,
    /// Scale and zero point.
    pub quantization: Option<(f32, i32)>,
    /// Region and byte offset; `None` where the NPU does not touch it.
    pub location: Option<(u8, u32)>,
}

/// All that the NPU needs to run a model, apart from its inputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Program {
    /// What it was compiled for.
    pub accelerator: Accelerator,
    /// The raw command stream.
    pub stream: Vec<u8>,
    /// Region 0.
    pub weights: Vec<u8>,
    /// The sizes of regions 1 and up: scratch, fast scratch, inputs, outputs.
    pub runtime_regions: Vec<u32>,
}

/// A `.tflite` or `.npz`, whether or not it can run on the NPU alone.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Model {
    /// `Vela`, with its version where the file has one; empty if the model is not compiled.
    pub compiler: String,
    /// What the first NPU operator was compiled for.
    pub accelerator: Option<Accelerator>,
    /// In the model's order. Behind a float QUANTIZE, this is the integer tensor.
    pub inputs: Vec<Tensor>,
    /// In the model's order. Ahead of a float DEQUANTIZE, this is the integer tensor.
    pub outputs: Vec<Tensor>,
    /// Tensors that carry over between runs, each once.
    pub states: Vec<Tensor>,
    /// Each kind of operator left to the CPU, in order of first use.
    pub cpu_operators: Vec<String>,
    /// The arena that Vela planned for an interpreter, CPU tensors included.
    pub planned_arena_bytes: u64,
    /// Where there is no job: the raw stream of each NPU operator.
    pub partial_streams: Vec<Vec<u8>>,
    /// The NPU job, or why there is none.
    pub program: Result<Program, Refusal>,
}

impl Model {
    /// Reads a `.tflite`, compiled or not.
    pub fn from_tflite(bytes: &[u8]) -> Result<Self, Error> {
        tflite::read(bytes)
    }

    /// Reads `--output-format raw`. Its pickled arrays, which hold the quantisation, stay unread.
    pub fn from_npz(bytes: &[u8]) -> Result<Self, Error> {
        npz::read(bytes)
    }
}

/// The scratch sizes as the file declares them.
struct Scratch {
    bytes: u32,
    fast_bytes: u32,
    /// Whether fast scratch is declared apart from scratch.
    fast_is_separate: bool,
}

impl Program {
    fn assemble<'t>(
        payload: &payload::Payload<'_>,
        weights: &[u8],
        scratch: &Scratch,
        tensors: impl Iterator<Item = &'t Tensor>,
    ) -> Result<Self, Error> {
        // The older core declares a second scratch tensor that U55 streams never address.
        let fast = match payload.accelerator.target().map(|target| target.product) {
            Some(Product::U55 | Product::U65) => command::commands(payload.stream)
                .flatten()
                .any(|command| command.selected_region() == Some(region::FAST_SCRATCH)),
            _ => scratch.fast_is_separate,
        };
        let mut runtime_regions = vec![scratch.bytes];
        runtime_regions.extend(fast.then_some(scratch.fast_bytes));

        for tensor in tensors {
            let Some((region, offset)) = tensor.location else { continue };
            let end = u32::try_from(tensor.bytes.saturating_add(offset.into())).ok();
            let end = end.filter(|_| (region::SCRATCH..=region::OUTPUTS).contains(&region));
            let end = end.ok_or_else(|| {
                Error::Inconsistent(format!("tensor {} lies in no runtime region", tensor.name))
            })?;
            let slot = usize::from(region - 1);
            runtime_regions.resize(runtime_regions.len().max(slot + 1), 0);
            // Vela allots whole 16-byte units, and its DMA transfers use them.
            let end = end.checked_next_multiple_of(16).unwrap_or(end);
            runtime_regions[slot] = runtime_regions[slot].max(end);
        }
        let (accelerator, stream) = (payload.accelerator, payload.stream.to_vec());
        Ok(Self { accelerator, stream, weights: weights.to_vec(), runtime_regions })
    }
}

fn tensor_bytes(width: u64, shape: &[u32]) -> u64 {
    shape.iter().fold(width, |bytes, &dimension| bytes.saturating_mul(dimension.into()))
}

/// Bounds what a small hostile file can make us copy by pointing at one tensor many times.
const MAX_TENSORS: usize = 4096;

/// Adds a state unless one at the same place is known: an unrolled LSTM lists each once a step.
fn add_state(states: &mut Vec<Tensor>, state: Tensor) -> Result<(), Error> {
    if states.len() == MAX_TENSORS {
        return Err(Error::Inconsistent(format!("more than {MAX_TENSORS} state tensors")));
    }
    if states.iter().all(|known| known.location != state.location) {
        states.push(state);
    }
    Ok(())
}
