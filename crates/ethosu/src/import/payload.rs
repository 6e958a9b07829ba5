//! The wrapping that Arm's driver expects around a command stream. The NPU must not see it.

use crate::Accelerator;
use crate::graph::Bytes;
use crate::import::Error;

pub struct Payload {
    pub accelerator: Accelerator,
    pub stream: Bytes,
    /// Inputs and outputs have regions of their own, outside scratch.
    pub separate_io: bool,
}

impl Payload {
    pub fn parse(bytes: &Bytes) -> Result<Self, Error> {
        match bytes.first_chunk() {
            Some(b"COP1") => Self::cop1(bytes),
            Some(b"COP2") => Self::cop2(bytes),
            _ => Err(Error::Payload("starts with neither COP1 nor COP2".into())),
        }
    }

    /// A list of actions, each a word whose low byte is its kind.
    fn cop1(bytes: &Bytes) -> Result<Self, Error> {
        const CONFIG: u8 = 1;
        const STREAM: u8 = 2;
        const PADDING: u8 = 5;

        let mut accelerator = None;
        let mut at = 4;
        loop {
            let [action, high, low @ ..] = word(bytes, at)?.to_le_bytes();
            at += 4;
            match (action, accelerator) {
                (PADDING, _) => {}
                (CONFIG, _) => {
                    accelerator = Some(read_accelerator(bytes, at)?);
                    at += 8;
                }
                (STREAM, Some(accelerator)) => {
                    let words = usize::from(high) << 16 | usize::from(u16::from_le_bytes(low));
                    let stream = bytes.slice_ref(slice(bytes, at, 4 * words)?);
                    return Ok(Self { accelerator, stream, separate_io: false });
                }
                _ => {
                    let fault = format!("has an unexpected action {action} at byte {}", at - 4);
                    return Err(Error::Payload(fault));
                }
            }
        }
    }

    /// A 16-byte header, then one entry: type, length, metadata, stream.
    fn cop2(bytes: &Bytes) -> Result<Self, Error> {
        const SEPARATE_IO: u32 = 2;

        let version = word(bytes, 4)? as u16;
        let entry_type = word(bytes, 16)?;
        if (version, entry_type) != (1, 1) || slice(bytes, 28, 4)? != b"VEUM" {
            let fault = format!(
                "is COP2 version {version}, entry type {entry_type}; npukit reads only version 1, entry type 1"
            );
            return Err(Error::Payload(fault));
        }
        let entry = slice(bytes, 24, word(bytes, 20)? as usize)?;
        let stream = entry.get(4..).and_then(|rest| rest.get(word(entry, 0).ok()? as usize..));
        let stream = stream.ok_or(Error::Payload("has metadata longer than its entry".into()))?;
        Ok(Self {
            accelerator: read_accelerator(bytes, 40)?,
            stream: bytes.slice_ref(stream),
            separate_io: word(bytes, 48)? & SEPARATE_IO != 0,
        })
    }
}

fn read_accelerator(bytes: &[u8], at: usize) -> Result<Accelerator, Error> {
    Ok(Accelerator { config: word(bytes, at)?, id: word(bytes, at + 4)? })
}

fn slice(bytes: &[u8], at: usize, length: usize) -> Result<&[u8], Error> {
    bytes.get(at..).and_then(|rest| rest.get(..length)).ok_or_else(|| {
        let missing = at.saturating_add(length) - bytes.len();
        Error::Payload(format!("is truncated by at least {missing} bytes"))
    })
}

fn word(bytes: &[u8], at: usize) -> Result<u32, Error> {
    Ok(slice(bytes, at, 4)?.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)))
}
