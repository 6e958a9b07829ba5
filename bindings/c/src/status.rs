use core::ffi::c_char;

use ethosu::driver::{self, Fault};

/// `NPUKIT_OK`, or what went wrong. Values keep their meaning; later releases may add more.
pub type Status = i32;

/// Success.
pub const NPUKIT_OK: Status = 0;
/// The buffer is shorter than a header.
pub const NPUKIT_TOO_SHORT: Status = 1;
/// Not an NPU1 blob.
pub const NPUKIT_BAD_MAGIC: Status = 2;
/// Unknown container version.
pub const NPUKIT_BAD_VERSION: Status = 3;
/// The length is not the header's total_bytes.
pub const NPUKIT_BAD_LENGTH: Status = 4;
/// More than 8 regions.
pub const NPUKIT_TOO_MANY_REGIONS: Status = 5;
/// The region table runs past the end.
pub const NPUKIT_BAD_TABLE: Status = 6;
/// The command stream is empty.
pub const NPUKIT_EMPTY_STREAM: Status = 7;
/// The command stream runs past the end.
pub const NPUKIT_BAD_STREAM: Status = 8;
/// Checksum mismatch.
pub const NPUKIT_BAD_CHECKSUM: Status = 9;
/// The header differs from its copy in the manifest.
pub const NPUKIT_BAD_HEADER: Status = 10;
/// A baked region runs past the end.
pub const NPUKIT_BAD_REGION: Status = 11;
/// The arena is too small.
pub const NPUKIT_ARENA_TOO_SMALL: Status = 12;
/// A required pointer is null.
pub const NPUKIT_NULL: Status = 13;
/// The job has not been loaded.
pub const NPUKIT_NOT_LOADED: Status = 14;
/// The blob has no tensor manifest of a known version.
pub const NPUKIT_NO_MANIFEST: Status = 15;
/// The tensor manifest is malformed.
pub const NPUKIT_BAD_MANIFEST: Status = 16;
/// There is no such tensor.
pub const NPUKIT_NO_TENSOR: Status = 17;
/// The job is still running.
pub const NPUKIT_RUNNING: Status = 18;
/// The NPU does not come out of reset.
pub const NPUKIT_RESET_TIMEOUT: Status = 19;
/// The NPU refused the privilege or security level.
pub const NPUKIT_PROTECTION: Status = 20;
/// The model is for another NPU.
pub const NPUKIT_WRONG_NPU: Status = 21;
/// The NPU is not a U55 or U65.
pub const NPUKIT_UNSUPPORTED_NPU: Status = 22;
/// The stream or a region is not at a multiple of 16.
pub const NPUKIT_MISALIGNED: Status = 23;
/// The stream is not whole words, or is over 16 MiB.
pub const NPUKIT_STREAM_LENGTH: Status = 24;
/// Bus fault.
pub const NPUKIT_BUS_FAULT: Status = 25;
/// Command parse error.
pub const NPUKIT_PARSE_ERROR: Status = 26;
/// Weight decoder fault.
pub const NPUKIT_WEIGHT_FAULT: Status = 27;
/// ECC fault.
pub const NPUKIT_ECC_FAULT: Status = 28;
/// The NPU stopped before the end of the stream.
pub const NPUKIT_STOPPED_EARLY: Status = 29;
/// Timeout.
pub const NPUKIT_TIMEOUT: Status = 30;

/// A short English text for a status. It is never null.
#[unsafe(no_mangle)]
pub extern "C" fn npukit_status_name(status: Status) -> *const c_char {
    let name = match status {
        NPUKIT_OK => c"ok",
        NPUKIT_TOO_SHORT => c"the buffer is shorter than a header",
        NPUKIT_BAD_MAGIC => c"not an NPU1 blob",
        NPUKIT_BAD_VERSION => c"unknown container version",
        NPUKIT_BAD_LENGTH => c"the length is not the header's total_bytes",
        NPUKIT_TOO_MANY_REGIONS => c"more than 8 regions",
        NPUKIT_BAD_TABLE => c"the region table runs past the end",
        NPUKIT_EMPTY_STREAM => c"the command stream is empty",
        NPUKIT_BAD_STREAM => c"the command stream runs past the end",
        NPUKIT_BAD_CHECKSUM => c"checksum mismatch",
        NPUKIT_BAD_HEADER => c"the header differs from its copy in the manifest",
        NPUKIT_BAD_REGION => c"a baked region runs past the end",
        NPUKIT_ARENA_TOO_SMALL => c"the arena is too small",
        NPUKIT_NULL => c"a required pointer is null",
        NPUKIT_NOT_LOADED => c"the job has not been loaded",
        NPUKIT_NO_MANIFEST => c"the blob has no tensor manifest of a known version",
        NPUKIT_BAD_MANIFEST => c"the tensor manifest is malformed",
        NPUKIT_NO_TENSOR => c"there is no such tensor",
        NPUKIT_RUNNING => c"the job is still running",
        NPUKIT_RESET_TIMEOUT => c"the NPU does not come out of reset",
        NPUKIT_PROTECTION => c"the NPU refused the privilege or security level",
        NPUKIT_WRONG_NPU => c"the model is for another NPU",
        NPUKIT_UNSUPPORTED_NPU => c"the NPU is not a U55 or U65",
        NPUKIT_MISALIGNED => c"the stream or a region is not at a multiple of 16",
        NPUKIT_STREAM_LENGTH => c"the stream is not whole words, or is over 16 MiB",
        NPUKIT_BUS_FAULT => c"bus fault",
        NPUKIT_PARSE_ERROR => c"command parse error",
        NPUKIT_WEIGHT_FAULT => c"weight decoder fault",
        NPUKIT_ECC_FAULT => c"ECC fault",
        NPUKIT_STOPPED_EARLY => c"the NPU stopped before the end of the stream",
        NPUKIT_TIMEOUT => c"timeout",
        _ => c"unknown status",
    };
    name.as_ptr()
}

#[inline(always)]
pub fn of_load(error: npu1::Error) -> Status {
    use npu1::Error::*;
    match error {
        TooShort { .. } => NPUKIT_TOO_SHORT,
        BadMagic { .. } => NPUKIT_BAD_MAGIC,
        UnknownVersion { .. } => NPUKIT_BAD_VERSION,
        LengthMismatch { .. } => NPUKIT_BAD_LENGTH,
        TooManyRegions { .. } => NPUKIT_TOO_MANY_REGIONS,
        TableOutOfBounds { .. } => NPUKIT_BAD_TABLE,
        EmptyStream => NPUKIT_EMPTY_STREAM,
        StreamOutOfBounds { .. } => NPUKIT_BAD_STREAM,
        ChecksumMismatch { .. } => NPUKIT_BAD_CHECKSUM,
        HeaderDamaged { .. } => NPUKIT_BAD_HEADER,
        BakedOutOfBounds { .. } => NPUKIT_BAD_REGION,
        ArenaTooSmall { .. } => NPUKIT_ARENA_TOO_SMALL,
        UnknownManifestVersion { .. } => NPUKIT_NO_MANIFEST,
        _ => NPUKIT_BAD_MANIFEST,
    }
}

pub fn of_driver(error: driver::Error) -> Status {
    use driver::Error::*;
    match error {
        ResetTimeout => NPUKIT_RESET_TIMEOUT,
        Protection(_) => NPUKIT_PROTECTION,
        WrongNpu { .. } => NPUKIT_WRONG_NPU,
        UnsupportedNpu(_) => NPUKIT_UNSUPPORTED_NPU,
        Misaligned(_) => NPUKIT_MISALIGNED,
        StreamLength(_) => NPUKIT_STREAM_LENGTH,
        Stopped(Fault::Bus, _) => NPUKIT_BUS_FAULT,
        Stopped(Fault::Parse, _) => NPUKIT_PARSE_ERROR,
        Stopped(Fault::WeightDecoder, _) => NPUKIT_WEIGHT_FAULT,
        Stopped(Fault::Ecc, _) => NPUKIT_ECC_FAULT,
        Stopped(Fault::Timeout, _) => NPUKIT_TIMEOUT,
        _ => NPUKIT_STOPPED_EARLY,
    }
}

#[inline(always)]
pub fn of(work: impl FnOnce() -> Result<(), Status>) -> Status {
    work().err().unwrap_or(NPUKIT_OK)
}
