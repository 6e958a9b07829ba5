//! The output of Arm's Vela compiler, reduced to what the NPU needs.

use crate::Accelerator;
use crate::graph::Graph;
use crate::import::{self, Import};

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
    /// A second pass through Vela renumbers the tensors, but keeps the first pass's plan for them.
    #[error("the memory plan does not fit the tensors, as after a second pass through Vela")]
    StaleOffsets,
    /// The raw output of Vela's Python core holds one NPU operator, however many the model has.
    #[error("the file holds the weights of several NPU operators, but the commands of only one")]
    MissingParts,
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
        import::tflite(&bytes.to_vec().into()).map(Self::new)
    }

    /// Reads `--output-format raw`. Its pickled arrays, which hold the quantisation, stay unread.
    pub fn from_npz(bytes: &[u8]) -> Result<Self, Error> {
        import::npz(bytes).map(Self::new)
    }

    fn new(Import { graph, job, planned_arena_bytes, .. }: Import) -> Self {
        let [inputs, outputs] = graph.integer_ends();
        let tensors =
            |list: &[usize]| list.iter().map(|&index| Tensor::new(&graph, index)).collect();
        let partial_streams = graph.parts().filter(|_| job.is_err());
        Self {
            accelerator: graph.npu,
            inputs: tensors(&inputs),
            outputs: tensors(&outputs),
            states: tensors(&graph.states),
            cpu_operators: graph.cpu_operators(),
            planned_arena_bytes,
            partial_streams: partial_streams.map(|part| part.stream.to_vec()).collect(),
            program: job.and_then(|job| Program::new(&job).ok_or(Refusal::NoNpuOperator)),
            compiler: graph.compiler,
        }
    }
}

impl Tensor {
    fn new(graph: &Graph, index: usize) -> Self {
        let tensor = &graph.tensors[index];
        Self {
            name: tensor.name.clone(),
            dtype: tensor.dtype.name(),
            shape: tensor.shape.clone(),
            bytes: tensor.bytes(),
            quantization: tensor.quantization.map(|it| (it.scale, it.zero_point)),
            location: tensor.location.map(|it| (it.region, it.offset)),
        }
    }
}

impl Program {
    fn new(job: &Graph) -> Option<Self> {
        let (weights, runtime) = job.regions.split_first()?;
        let sizes = runtime.iter().map(|region| region.bytes.try_into().ok());
        Some(Self {
            accelerator: job.npu?,
            stream: job.parts().next()?.stream.to_vec(),
            weights: weights.data.as_ref()?.to_vec(),
            runtime_regions: sizes.collect::<Option<_>>()?,
        })
    }
}
