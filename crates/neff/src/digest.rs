//! The payload hash that the header's package version selects.

use sha2::Digest as _;

pub enum Digest {
    Sha256(sha2::Sha256),
    Md5(fast_md5::Md5),
}

impl Digest {
    pub fn for_package(version: u64) -> Option<Self> {
        match version {
            1 => Some(Self::Sha256(sha2::Sha256::new())),
            2 => Some(Self::Md5(fast_md5::Md5::new())),
            _ => None,
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha256(state) => state.update(bytes),
            Self::Md5(state) => state.update(bytes),
        }
    }

    /// 32 bytes for SHA-256, 16 for MD5.
    pub fn finish(self) -> Vec<u8> {
        match self {
            Self::Sha256(state) => state.finalize().to_vec(),
            Self::Md5(state) => state.finalize().to_vec(),
        }
    }
}

/// Whether a header's hash field holds `computed`.
///
/// Compilers 2.18 to 2.23 store an MD5 with each group of four bytes reversed.
pub fn matches(stored: &[u8; 32], computed: &[u8]) -> bool {
    let swapped = || computed.chunks(4).flat_map(|group| group.iter().rev());
    stored.starts_with(computed) || (computed.len() == 16 && swapped().eq(&stored[..16]))
}

#[test]
fn an_md5_matches_in_either_byte_order() {
    let computed = hex::decode("efe9b3bc98163077b94c8bcdacf51f47").unwrap();
    let field = |text| hex::decode(format!("{text:0<64}")).unwrap().try_into().unwrap();
    assert!(matches(&field("efe9b3bc98163077b94c8bcdacf51f473030"), &computed));
    assert!(matches(&field("bcb3e9ef77301698cd8b4cb9471ff5ac"), &computed));
    assert!(!matches(&field("bcb3e9ef77301698cd8b4cb9acf51f47"), &computed));
}
