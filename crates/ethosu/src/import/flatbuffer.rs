//! What the readers of both kinds of FlatBuffer share.

use std::sync::Arc;

use flatbuffers::{Follow, Vector, Verifiable, VerifierOptions};

/// Tables may share their parts. Unfolded, a file may be this many times its own length.
pub const MAX_EXPANSION: usize = 16;
const MAX_NAME_BYTES: usize = 4096;
/// A blob has 255 bytes for an operator's name.
const MAX_OPERATOR_CHARS: usize = 63;

pub fn root<'a, T: Follow<'a> + Verifiable + 'a>(bytes: &'a [u8]) -> Result<T::Inner, String> {
    let max_apparent_size = bytes.len().saturating_mul(MAX_EXPANSION);
    let options = VerifierOptions { max_apparent_size, ..VerifierOptions::default() };
    flatbuffers::root_with_opts::<T>(&options, bytes).map_err(|error| {
        // The verifier gives the fault on one line, and the way to it on further ones.
        let report = error.to_string();
        let lines = report.lines().map(|line| line.trim().trim_end_matches('.'));
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(", ")
    })
}

pub fn text(bytes: Option<Vector<'_, u8>>) -> String {
    clipped_text(bytes.unwrap_or_default().bytes())
}

pub fn clipped_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.get(..MAX_NAME_BYTES).unwrap_or(bytes)).into_owned()
}

pub fn operator_name(name: &str) -> Arc<str> {
    name.chars().take(MAX_OPERATOR_CHARS).collect::<String>().into()
}
