use serde::Serialize;

/// Where a model lies in firmware or in source code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The address that it is loaded at. A raw image does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
    /// Its offset in an ELF file or a raw image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_offset: Option<u64>,
    /// Its symbol, or its array's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// In an object file, which has no address yet: the alignment that any linker will give it.
    #[serde(skip)]
    pub(crate) linked_alignment: Option<u64>,
}
