//! The header of a NumPy `.npy` file, versions 1 to 3. Internal to npukit: no stability promise.
//!
//! The `npyz` crate does not serve here. It refuses `<f1`, which is how 8-bit float constants are
//! saved, and it took over a minute on an 86-byte header with 22 open brackets.

use std::io::{self, Read};

use base::{Class, DType};

/// The first bytes of every `.npy` file.
pub const MAGIC: &[u8; 6] = b"\x93NUMPY";

/// NumPy itself refuses headers above 10,000 bytes by default.
const MAX_TEXT_BYTES: usize = 1 << 16;

/// Why a header could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The magic is wrong.
    #[error("it does not start with \\x93NUMPY")]
    BadMagic,
    /// The header is cut short or is not the expected dictionary.
    #[error("its .npy header {0}")]
    Malformed(&'static str),
    /// The reader failed.
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Malformed("is cut short"),
            _ => Self::Io(error),
        }
    }
}

/// What a `.npy` file says of its array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// Major format version.
    pub version: u8,
    /// NumPy's type string, such as `<f4`.
    pub descr: String,
    /// Whether the first dimension varies fastest.
    pub fortran_order: bool,
    /// Dimensions.
    pub shape: Vec<u64>,
    /// Where the data starts in the file.
    pub data_offset: u64,
}

/// NumPy's letter and width for a type that it has, such as `f4`.
fn type_code(dtype: DType) -> Option<String> {
    let letter = match dtype.class() {
        Class::Bool => 'b',
        Class::Signed => 'i',
        Class::Unsigned => 'u',
        _ if matches!(dtype, DType::Float16 | DType::Float32 | DType::Float64) => 'f',
        _ => return None,
    };
    Some(format!("{letter}{}", dtype.width()))
}

impl Header {
    /// Reads up to the first byte of data.
    pub fn read(mut reader: impl Read) -> Result<Self, Error> {
        Self::read_from(&mut reader)
    }

    fn read_from(reader: &mut dyn Read) -> Result<Self, Error> {
        let mut lead = Vec::new();
        reader.take(8).read_to_end(&mut lead)?;
        let (version, width) = match lead.strip_prefix(MAGIC).ok_or(Error::BadMagic)? {
            [1, _] => (1, 2),
            &[version @ (2 | 3), _] => (version, 4),
            _ => return Err(Error::Malformed("is not of version 1, 2 or 3")),
        };
        let mut length = [0; 4];
        reader.read_exact(&mut length[..width])?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_TEXT_BYTES {
            return Err(Error::Malformed("is longer than 64 KiB"));
        }
        let mut text = vec![0; length];
        reader.read_exact(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace('"', "'");

        let descr = enclosed(&text, "descr", '\'', '\'');
        let shape = enclosed(&text, "shape", '(', ')').and_then(|list| {
            let dimensions = list.split(',').map(str::trim).filter(|item| !item.is_empty());
            // Python 2 wrote long integers with a suffix.
            dimensions.map(|item| item.trim_end_matches('L').parse().ok()).collect()
        });
        Ok(Self {
            version,
            descr: descr.ok_or(Error::Malformed("has no plain 'descr'"))?.into(),
            fortran_order: value(&text, "fortran_order").is_some_and(|v| v.starts_with("True")),
            shape: shape.ok_or(Error::Malformed("has no valid 'shape'"))?,
            data_offset: (8 + width + length) as u64,
        })
    }

    /// Splits a whole file into its header and its data.
    pub fn split(mut file: &[u8]) -> Result<(Self, &[u8]), Error> {
        Ok((Self::read(&mut file)?, file))
    }

    fn code(&self) -> &str {
        self.descr.trim_start_matches(['<', '>', '|', '='])
    }

    /// NumPy's name for the type, unless it is opaque, text or pickled.
    pub fn dtype(&self) -> Option<&'static str> {
        DType::all()
            .find(|&dtype| type_code(dtype).as_deref() == Some(self.code()))
            .map(DType::name)
    }

    /// Bytes per element; `None` for pickled objects.
    pub fn width(&self) -> Option<u64> {
        self.code().strip_prefix(['b', 'i', 'u', 'f', 'c', 'S', 'V'])?.parse().ok()
    }

    /// The length of the data that type and shape imply.
    pub fn data_bytes(&self) -> Option<u64> {
        self.shape.iter().copied().try_fold(self.width()?, u64::checked_mul)
    }

    /// Whether elements are little-endian and the last dimension varies fastest.
    pub fn is_plain(&self) -> bool {
        let transposed = self.fortran_order && self.shape.iter().filter(|&&n| n > 1).count() > 1;
        !transposed && (!self.descr.starts_with('>') || self.width() == Some(1))
    }
}

/// The type string for one of NumPy's names, little-endian.
pub fn descr(dtype: &str) -> Option<String> {
    let code = type_code(DType::from_name(dtype)?)?;
    Some(format!("{}{code}", if code.ends_with('1') { '|' } else { '<' }))
}

/// A version-1 header for a C-order array. The data follows it directly.
pub fn header_bytes(descr: &str, shape: &[u64]) -> Vec<u8> {
    let shape: String = shape.iter().map(|dimension| format!("{dimension},")).collect();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}");
    let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
    let text = format!("{text:<0$}\n", length - 1);
    [MAGIC, &[1, 0][..], &(length as u16).to_le_bytes(), text.as_bytes()].concat()
}

fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("'{key}'"))?;
    Some(rest.trim_start().strip_prefix(':')?.trim_start())
}

fn enclosed<'a>(text: &'a str, key: &str, open: char, close: char) -> Option<&'a str> {
    Some(value(text, key)?.strip_prefix(open)?.split_once(close)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_headers_read_back() {
        for shape in [&[][..], &[7], &[2, 3, 4]] {
            let file = [header_bytes(&descr("int16").unwrap(), shape), vec![5]].concat();
            let (header, data) = Header::split(&file).unwrap();
            assert_eq!((header.dtype(), &header.shape[..], data), (Some("int16"), shape, &[5][..]));
            assert_eq!(header.data_offset % 64, 0);
        }
    }

    #[test]
    fn later_versions_and_opaque_types() {
        let text = "{'shape': (2L, 3), \"descr\": '<V2', 'fortran_order': True}";
        let file = [MAGIC, &[3, 0, text.len() as u8, 0, 0, 0][..], text.as_bytes()].concat();
        let header = Header::read(&file[..]).unwrap();
        assert_eq!((header.version, header.dtype(), header.data_bytes()), (3, None, Some(12)));
        assert!(!header.is_plain());
        assert!(matches!(Header::read(&file[..20]), Err(Error::Malformed("is cut short"))));
        assert!(matches!(Header::read(&file[1..]), Err(Error::BadMagic)));
    }
}
