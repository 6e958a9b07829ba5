//! The UCPL image, and the instruction that loads it.

use super::{refuse, slice};
use crate::{Code, Finding};

const MAGIC: [u8; 4] = *b"UCPL";
const HEADER_BYTES: usize = 0x20;
const DATA_ALIGNMENT: usize = 32;
const MAX_BYTES: usize = 0x1_0000;

/// A prelinked library: what goes at the start of each window. At most 64 KiB.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    code: Vec<u8>,
    data: Vec<u8>,
    /// The device address of its initialiser; 0 if it has none.
    pub init: u32,
    /// The device address of its finaliser; 0 if it has none.
    pub fini: u32,
    /// The device address of its entry point.
    pub start: u32,
}

impl Image {
    pub(super) fn new(
        code: Vec<u8>,
        data: Vec<u8>,
        [init, fini, start]: [u32; 3],
    ) -> Result<Self, Box<Finding>> {
        let image = Self { code, data, init, fini, start };
        match image.size() {
            ..=MAX_BYTES => Ok(image),
            size => Err(refuse(
                Code::PrelinkShape,
                format!("the image has {size} bytes; at most {MAX_BYTES} load"),
            )),
        }
    }

    /// Whether a file starts as an image does.
    pub fn resembles(start: &[u8]) -> bool {
        start.strip_prefix(&MAGIC).is_some_and(|rest| rest.starts_with(&[0x20, 0, 0, 0]))
    }

    /// Reads an image.
    pub fn parse(bytes: &[u8]) -> Result<Self, Box<Finding>> {
        let damaged = |message: &str| refuse(Code::PrelinkImage, message);
        let (words, _) = bytes.as_chunks();
        let header = match words.first_chunk::<8>() {
            Some(header) if Self::resembles(bytes) => header.map(u32::from_le_bytes),
            _ => return Err(damaged("there is no whole UCPL header")),
        };
        let [_, code_at, code_bytes, data_at, data_bytes, entries @ ..] = header;
        let (code, data) = slice(bytes, code_at, code_bytes)
            .zip(slice(bytes, data_at, data_bytes))
            .ok_or_else(|| damaged("the file is shorter than its header says"))?;
        if data_at as usize != data_offset(code) {
            return Err(damaged("the data is not at the first multiple of 32 after the code"));
        }
        Self::new(code.into(), data.into(), entries)
    }

    /// What goes into the code window.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// What goes into the data window.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The length of [`Image::to_bytes`].
    pub fn size(&self) -> usize {
        data_offset(&self.code) + self.data.len()
    }

    /// The image as the device reads it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let data_at = data_offset(&self.code);
        let layout = [HEADER_BYTES, self.code.len(), data_at, self.data.len()].map(|n| n as u32);
        let words = layout.into_iter().chain([self.init, self.fini, self.start]);
        let mut bytes = MAGIC.to_vec();
        bytes.extend(words.flat_map(u32::to_le_bytes));
        bytes.extend(&self.code);
        bytes.resize(data_at, 0);
        bytes.extend(&self.data);
        bytes
    }

    /// The POOL instruction that loads the image from `address` as library number `index`.
    pub fn load_slot(&self, address: u64, index: u32) -> [u8; 64] {
        const MODIFY_POOL_CONFIG: [u8; 2] = [0x95, 0x10];
        const LOAD_ON_ALL_CORES: [u8; 2] = [1, 0xFF];

        let mut slot = [0; 64];
        slot[..2].copy_from_slice(&MODIFY_POOL_CONFIG);
        slot[12..14].copy_from_slice(&LOAD_ON_ALL_CORES);
        slot[16..24].copy_from_slice(&address.to_le_bytes());
        slot[24..28].copy_from_slice(&index.to_le_bytes());
        slot[28..32].copy_from_slice(&(self.size() as u32).to_le_bytes());
        slot
    }
}

fn data_offset(code: &[u8]) -> usize {
    HEADER_BYTES + code.len().next_multiple_of(DATA_ALIGNMENT)
}
