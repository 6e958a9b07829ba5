use core::fmt;

use crate::Accelerator;

/// Why a job did not run to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The NPU stayed in reset; its clock or power may be off.
    ResetTimeout,
    /// The NPU did not take the privilege and security level asked for. This is its PROT register.
    Protection(u32),
    /// The model is for another NPU.
    WrongNpu {
        /// What the model was compiled for.
        model: Accelerator,
        /// What the chip is.
        chip: Accelerator,
    },
    /// The chip is not a U55, U65 or U85, whose registers are the ones that this driver knows.
    UnsupportedNpu(Accelerator),
    /// The stream or a region is at this address, which is not a multiple of 16.
    Misaligned(u64),
    /// The stream has this length, which is not a multiple of 4 from 4 bytes to 16 MiB.
    StreamLength(u32),
    /// The job stopped early, or did not stop, with the stream read up to this byte offset.
    Stopped(Fault, u32),
}

/// Why a running job stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An address is not mapped for the NPU, or is protected from it.
    Bus,
    /// A command is not defined.
    Parse,
    /// The weights are not a valid compressed stream.
    WeightDecoder,
    /// The NPU's own RAM has an uncorrectable error.
    Ecc,
    /// It stopped before the end of the stream with no fault bit set.
    Early,
    /// It was still running when the wait ended, and has been reset.
    Timeout,
    /// A U85 branched out of its stream.
    Branch,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ResetTimeout => f.write_str("the NPU does not come out of reset"),
            Self::Protection(found) => {
                write!(f, "the NPU refused the access level: PROT is {found:#x}")
            }
            Self::WrongNpu { model, chip } => {
                write!(
                    f,
                    "the model is for {model} (ID {:#010x}), but the chip is {chip} (ID {:#010x})",
                    model.id, chip.id
                )
            }
            Self::UnsupportedNpu(chip) => write!(f, "driving {chip} is not supported yet"),
            Self::Misaligned(address) => write!(f, "address {address:#x} is not a multiple of 16"),
            Self::StreamLength(bytes) => write!(f, "the NPU cannot run a stream of {bytes} bytes"),
            Self::Stopped(fault, offset) => write!(f, "{fault} at stream offset {offset:#x}"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bus => "bus fault",
            Self::Parse => "command parse error",
            Self::WeightDecoder => "weight decoder fault",
            Self::Ecc => "ECC fault",
            Self::Early => "early stop",
            Self::Timeout => "timeout",
            Self::Branch => "branch fault",
        })
    }
}

impl core::error::Error for Error {}
