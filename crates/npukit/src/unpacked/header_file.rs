//! `neff-header.json`: what an unpacked NEFF needs besides its members to be packed again.

use std::collections::BTreeMap;
use std::io::{self, Read};

use neff::Header;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::Error;
use crate::info::neuron::uuid_text;
use crate::unpacked::assembly::SUFFIX;
use crate::unpacked::description::{self, Hex};

pub const NAME: &str = "neff-header.json";
/// The package version of a NEFF that is hashed with MD5, and may be compressed.
pub const GZIP_AND_MD5: u64 = 2;
const MD5_BYTES: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HeaderFile {
    version: u32,
    package_version: u64,
    pub compressed: bool,
    neff_version: (u64, u64),
    name: Text,
    build_version: Text,
    uuid: String,
    num_tpb: u32,
    requested_tpb_count: u32,
    tpb_per_node: Vec<u8>,
    feature_bits: Hex,
    lnc_size: u32,
    /// The half of the hash field that an MD5 leaves free.
    #[serde(with = "hex")]
    hash_tail: [u8; 16],
    #[serde(with = "hex")]
    reserved: Vec<u8>,
    /// See [`Digests::seal`].
    pub content: String,
    /// The members that the NEFF had, in the archive's order. `pack` puts other files that the
    /// manifests name after them, sorted.
    pub members: Vec<String>,
    /// For each program that was written as text, its length in bytes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, usize>,
    /// The path of each member whose name is not fit for a file.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
    /// The digest of each member `X.asm` that the NEFF had beside `X`, to tell whether it was
    /// edited.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub texts: BTreeMap<String, String>,
}

/// A header string, which need not be UTF-8.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of bytes")]
enum Text {
    Utf8(String),
    Bytes(Vec<u8>),
}

impl From<&Vec<u8>> for Text {
    fn from(bytes: &Vec<u8>) -> Self {
        String::from_utf8(bytes.clone())
            .map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Utf8)
    }
}

impl Text {
    fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Utf8(text) => text.clone().into_bytes(),
            Self::Bytes(bytes) => bytes.clone(),
        }
    }
}

impl Default for HeaderFile {
    fn default() -> Self {
        Self::new(&Header::default(), true)
    }
}

impl HeaderFile {
    pub fn new(header: &Header, compressed: bool) -> Self {
        let tail =
            if header.package_version == GZIP_AND_MD5 { header.hash.last_chunk() } else { None };
        Self {
            version: description::VERSION,
            package_version: header.package_version,
            compressed,
            neff_version: header.version,
            name: (&header.name).into(),
            build_version: (&header.build_version).into(),
            uuid: uuid_text(&header.uuid),
            num_tpb: header.num_tpb,
            requested_tpb_count: header.requested_tpb_count,
            tpb_per_node: header.tpb_per_node.clone(),
            feature_bits: Hex(header.feature_bits),
            lnc_size: header.lnc_size,
            hash_tail: tail.copied().unwrap_or_default(),
            reserved: header.reserved.clone(),
            content: String::new(),
            members: Vec::new(),
            programs: BTreeMap::new(),
            files: BTreeMap::new(),
            texts: BTreeMap::new(),
        }
    }

    /// Whether the member `name` is known to have had other text when it was unpacked.
    pub fn is_edited(&self, name: &str, text: &[u8]) -> bool {
        let digest = hex::encode(xxh3_128(text).to_le_bytes());
        self.texts.get(name).is_some_and(|original| *original != digest)
    }

    pub fn header(&self) -> Result<Header, Error> {
        let mut header = Header::default();
        hex::decode_to_slice(self.uuid.replace('-', ""), &mut header.uuid)
            .map_err(|_| description::fault(NAME, "uuid", "expected 32 hexadecimal digits"))?;
        header.package_version = self.package_version;
        header.version = self.neff_version;
        header.name = self.name.to_bytes();
        header.build_version = self.build_version.to_bytes();
        header.num_tpb = self.num_tpb;
        header.requested_tpb_count = self.requested_tpb_count;
        header.tpb_per_node.clone_from(&self.tpb_per_node);
        header.feature_bits = self.feature_bits.0;
        header.lnc_size = self.lnc_size;
        header.hash[MD5_BYTES..].copy_from_slice(&self.hash_tail);
        header.reserved.clone_from(&self.reserved);
        Ok(header)
    }
}

/// A digest of each member, by which `pack` tells whether anything changed since `unpack`.
#[derive(Default)]
pub struct Digests(BTreeMap<String, Xxh3Digest>);

type Xxh3Digest = [u8; 16];

impl Digests {
    /// Has `consume` read a member to its end, and notes its digest.
    pub fn record<R: Read, T>(
        &mut self,
        name: &str,
        data: R,
        consume: impl FnOnce(&mut Digesting<R>) -> T,
    ) -> T {
        let mut data = Digesting { data, state: Xxh3::new() };
        let result = consume(&mut data);
        self.0.insert(name.into(), data.state.digest128().to_le_bytes());
        result
    }

    /// See [`HeaderFile::texts`].
    pub fn of_texts(&self) -> BTreeMap<String, String> {
        let is_text =
            |name: &str| name.strip_suffix(SUFFIX).is_some_and(|stem| self.0.contains_key(stem));
        let texts = self.0.iter().filter(|(name, _)| is_text(name));
        texts.map(|(name, digest)| (name.clone(), hex::encode(digest))).collect()
    }

    /// One digest of the members and of what the header says of the model.
    ///
    /// Stored folders hold this value, so the recipe must never change.
    pub fn seal(&self, header: &Header) -> String {
        let mut state = Xxh3::new();
        let counts = [header.num_tpb, header.requested_tpb_count, header.lnc_size].map(u64::from);
        let (major, minor) = header.version;
        for number in [major, minor, header.feature_bits].iter().chain(&counts) {
            state.update(&number.to_le_bytes());
        }
        let texts = [&header.name, &header.build_version, &header.tpb_per_node, &header.reserved];
        let members = self.0.iter().flat_map(|(name, digest)| [name.as_bytes(), digest]);
        for field in texts.into_iter().map(Vec::as_slice).chain(members) {
            state.update(&(field.len() as u64).to_le_bytes());
            state.update(field);
        }
        format!("{:032x}", state.digest128())
    }
}

pub struct Digesting<R> {
    data: R,
    state: Xxh3,
}

impl<R: Read> Read for Digesting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.data.read(buffer)?;
        self.state.update(&buffer[..count]);
        Ok(count)
    }
}
