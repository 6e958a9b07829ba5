//! What a file's name leads one to expect. A search uses it to tell a broken model from a stranger.

use crate::file_name::extension;
use crate::open::setting::STREAM_FILE;

/// What the file should be, by its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    Model,
    /// A framework's file or an archive.
    Wrapper,
    /// A general format, which some models or their wrappers use.
    Data,
    Nothing,
}

impl Promise {
    pub fn of(name: &str) -> Self {
        match extension(name).as_str() {
            "neff" | "npub" | "tflite" | "pte" | "bpte" => Self::Model,
            "pt" | "pth" | "neuron" | "params" | "zip" | "tar" | "gz" | "tgz" => Self::Wrapper,
            "pb" | "npz" => Self::Data,
            _ if name.ends_with(STREAM_FILE) => Self::Data,
            _ => Self::Nothing,
        }
    }
}

/// Whether it is named as PyTorch's files for Neuron are. Other wrappers may hold anything.
pub fn is_saved_model(name: &str) -> bool {
    matches!(extension(name).as_str(), "pt" | "neuron")
}
