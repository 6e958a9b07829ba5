use std::mem::offset_of;

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Code, Finding, feature};

/// The header as stored, with AWS's field names.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Wire {
    pkg_version: U64,
    header_size: U64,
    data_size: U64,
    neff_version_major: U64,
    neff_version_minor: U64,
    neff_build_version: [u8; 128],
    num_tpb: U32,
    hash: [u8; 32],
    uuid: [u8; 16],
    name: [u8; 256],
    requested_tpb_count: U32,
    tpb_per_node: [u8; 64],
    feature_bits: U64,
    lnc_size: U32,
    padding: [u8; 468],
}

const NEWEST_MAJOR: u64 = 2;

/// Every field of the header. Byte fields lose their trailing NULs and nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// 1 means SHA-256, 2 means MD5.
    pub package_version: u64,
    /// Stored bytes after the header, padding included.
    pub data_size: u64,
    /// Major and minor. Feature bits are tested only when the major is 2.
    pub version: (u64, u64),
    /// Empty in compiler output.
    pub build_version: Vec<u8>,
    /// NeuronCores used.
    pub num_tpb: u32,
    /// The payload's hash. An MD5 fills the first half only.
    pub hash: [u8; 32],
    /// The profiler pairs traces with files by it.
    pub uuid: [u8; 16],
    /// Often a build path.
    pub name: Vec<u8>,
    /// NeuronCores asked for.
    pub requested_tpb_count: u32,
    /// NeuronCores for each node of the graph.
    pub tpb_per_node: Vec<u8>,
    /// See [`feature`].
    pub feature_bits: u64,
    /// Physical cores per logical core. Compilers up to 2.13 write 0 for 1.
    pub lnc_size: u32,
    /// The rest of the header; zero in every known file.
    pub reserved: Vec<u8>,
}

impl Default for Header {
    /// What the compiler writes for a one-core model with no features.
    fn default() -> Self {
        Self {
            package_version: 2,
            data_size: 0,
            version: (1, 0),
            build_version: Vec::new(),
            num_tpb: 1,
            hash: [0; 32],
            uuid: [0; 16],
            name: b"file.neff".into(),
            requested_tpb_count: 1,
            tpb_per_node: vec![1],
            feature_bits: 0,
            lnc_size: 1,
            reserved: Vec::new(),
        }
    }
}

impl Header {
    /// Its stored length.
    pub const BYTES: usize = 1024;
    /// The longest name that leaves room for its NUL.
    pub const MAX_NAME_BYTES: usize = 255;
    /// How many leading bytes [`Header::resembles`] and [`Header::embedded_length`] look at.
    pub const PROBE_BYTES: usize = 40;

    /// Whether a file that starts so is a NEFF, though perhaps a damaged one. There is no magic.
    pub fn resembles(start: &[u8]) -> bool {
        let [package, header_size, data_size, major, minor] = probe(start);
        let clues = [
            matches!(package, 1 | 2),
            header_size == Self::BYTES as u64,
            (1..1 << 44).contains(&data_size) && major <= NEWEST_MAJOR && minor < 256,
        ];
        clues.into_iter().filter(|&clue| clue).count() >= 2
    }

    /// The whole length of a NEFF that starts here, by a test strict enough to search other data.
    pub fn embedded_length(start: &[u8]) -> Option<u64> {
        let [package, header_size, data_size, major, minor] = probe(start);
        let plausible = start.len() >= Self::PROBE_BYTES
            && matches!(package, 1 | 2)
            && header_size == Self::BYTES as u64
            && (18..1 << 44).contains(&data_size)
            && major < 16
            && minor < 256;
        plausible.then(|| header_size + data_size)
    }

    /// Reads a header and applies the gates that decide whether the rest can be read.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Finding> {
        let Ok((wire, _)) = Wire::read_from_prefix(bytes) else {
            let length = bytes.len() as u64;
            let whole = Self::embedded_length(bytes).unwrap_or(Self::BYTES as u64);
            return Err(Code::HeaderTruncated.found(format!(
                "truncated by {} bytes: the file ends at byte {length}, inside the 1024-byte header",
                whole - length
            )));
        };
        let refuse =
            |code: Code, offset: usize, message| Err(code.found(message).at_offset(offset as u64));
        let major = wire.neff_version_major.get();
        let minor = wire.neff_version_minor.get();
        if wire.header_size != Self::BYTES as u64 {
            let message = format!("header_size is {}, not 1024", wire.header_size);
            return refuse(Code::HeaderSize, offset_of!(Wire, header_size), message);
        }
        if major > NEWEST_MAJOR {
            let message = format!("NEFF version {major}.{minor}; 0.x to 2.x are known");
            return refuse(Code::Version, offset_of!(Wire, neff_version_major), message);
        }
        Ok(Self {
            package_version: wire.pkg_version.get(),
            data_size: wire.data_size.get(),
            version: (major, minor),
            build_version: trimmed(&wire.neff_build_version),
            num_tpb: wire.num_tpb.get(),
            hash: wire.hash,
            uuid: wire.uuid,
            name: trimmed(&wire.name),
            requested_tpb_count: wire.requested_tpb_count.get(),
            tpb_per_node: trimmed(&wire.tpb_per_node),
            feature_bits: wire.feature_bits.get(),
            lnc_size: wire.lnc_size.get(),
            reserved: trimmed(&wire.padding),
        })
    }

    /// The stored form, or a complaint about a field that is too long.
    pub(crate) fn encode(&self) -> Result<[u8; Self::BYTES], String> {
        Ok(zerocopy::transmute!(Wire {
            pkg_version: self.package_version.into(),
            header_size: (Self::BYTES as u64).into(),
            data_size: self.data_size.into(),
            neff_version_major: self.version.0.into(),
            neff_version_minor: self.version.1.into(),
            neff_build_version: padded("build version", &self.build_version)?,
            num_tpb: self.num_tpb.into(),
            hash: self.hash,
            uuid: self.uuid,
            name: padded("name", &self.name)?,
            requested_tpb_count: self.requested_tpb_count.into(),
            tpb_per_node: padded("list of cores per node", &self.tpb_per_node)?,
            feature_bits: self.feature_bits.into(),
            lnc_size: self.lnc_size.into(),
            padding: padded("reserved area", &self.reserved)?,
        }))
    }

    /// The feature gate: against a runtime's mask if given, else a warning for the newest bits.
    pub fn check_features(&self, runtime_features: Option<u64>) -> Option<Finding> {
        // Versions 0 and 1 predate the bitmap, and no runtime tests bit 63.
        let tested = if self.version.0 == 2 { self.feature_bits & (u64::MAX >> 1) } else { 0 };
        let (code, mask, runtime) = match runtime_features {
            Some(mask) => (Code::FeatureUnsupported, mask, "the runtime"),
            None => (Code::FeatureUnknown, feature::RUNTIME_2_31, "runtime 2.31"),
        };
        let missing = feature::names(tested & !mask).join(", ");
        let message = format!("needs {missing}, which {runtime} (features {mask:#x}) lacks");
        let offset = offset_of!(Wire, feature_bits) as u64;
        (!missing.is_empty()).then(|| code.found(message).at_offset(offset))
    }
}

/// The first five fields; those that `start` does not reach are all ones, which no test accepts.
fn probe(start: &[u8]) -> [u64; 5] {
    let words = start.as_chunks().0;
    std::array::from_fn(|index| words.get(index).map_or(u64::MAX, |&word| u64::from_le_bytes(word)))
}

fn trimmed(field: &[u8]) -> Vec<u8> {
    field[..field.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)].into()
}

fn padded<const N: usize>(name: &str, value: &[u8]) -> Result<[u8; N], String> {
    let mut field = [0; N];
    let too_long = || format!("the {name} has {} bytes; the header holds {N}", value.len());
    field.get_mut(..value.len()).ok_or_else(too_long)?.copy_from_slice(value);
    Ok(field)
}
