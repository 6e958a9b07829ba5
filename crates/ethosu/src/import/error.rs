//! What can be wrong with a compiler's file.

/// The file is damaged, or is not what Vela writes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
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
pub enum Refusal {
    /// Vela has not seen this model.
    #[error("the model has not been compiled by Vela")]
    NotCompiled,
    /// Some of the work was left to the CPU.
    #[error("part of the model runs on the CPU")]
    CpuOperators,
    /// Several NPU operators pass data through a shared arena, so they cannot be cut apart.
    #[error("the model has {0} NPU parts, with CPU operators between them")]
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

impl Refusal {
    /// Whether it says only that the CPU has a share of the work.
    pub fn is_about_the_cpu(&self) -> bool {
        matches!(self, Self::CpuOperators | Self::SeveralNpuOperators(_) | Self::NoNpuOperator)
    }
}
