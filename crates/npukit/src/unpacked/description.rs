//! The JSON file that `unpack` writes beside a model's parts, and that people may edit.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::finding::code;
use crate::output::OutputFolder;
use crate::text::decode;
use crate::{Context, Error, Finding};

/// The version of the folder layout.
pub const VERSION: u32 = 1;
/// The version of the layout for a blob with several steps. A reader of the first version must
/// refuse it.
pub const STEPS_VERSION: u32 = 2;

pub fn current_version() -> u32 {
    VERSION
}

pub fn write(folder: &OutputFolder, name: &str, description: &impl Serialize) -> Result<(), Error> {
    let text = serde_json::to_string_pretty(description).map_err(std::io::Error::from)?;
    folder.add_bytes(name, (text + "\n").as_bytes())
}

pub fn read<T: DeserializeOwned>(
    folder: &Path,
    name: &str,
    newest: u32,
    context: &Context,
) -> Result<T, Error> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object")]
    struct Versioned {
        #[serde(default = "current_version")]
        version: u32,
    }

    let text = decode(&context.read_file(&folder.join(name))?);
    // The version first: a newer file would otherwise be refused for its new keys.
    match parse::<Versioned>(&text, name)?.version {
        known if (VERSION..=newest).contains(&known) => parse(&text, name),
        version if newest == VERSION => {
            Err(fault(name, "version", format!("version {version}; only {VERSION} is known")))
        }
        version => Err(fault(
            name,
            "version",
            format!("version {version}; only {VERSION} to {newest} are known"),
        )),
    }
}

fn parse<T: DeserializeOwned>(text: &str, name: &str) -> Result<T, Error> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut parser)
        .map_err(|error| fault(name, &error.path().to_string(), error.inner().to_string()))?;
    parser.end().map_err(|error| fault(name, ".", error.to_string()))?;
    Ok(value)
}

pub fn fault(name: &str, json_path: &str, message: impl Into<String>) -> Error {
    let json_path = Some(json_path.into()).filter(|path| path != ".");
    Finding { json_path, ..code::DESCRIPTION.found(message).in_member(name) }.into()
}

/// A number that is written in hexadecimal, and read in that form or as a plain number.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "serde_json::Value")]
pub struct Hex(pub u64);

impl From<Hex> for String {
    fn from(Hex(value): Hex) -> Self {
        format!("{value:#x}")
    }
}

impl TryFrom<serde_json::Value> for Hex {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        let text = || {
            let text = value.as_str()?.to_ascii_lowercase();
            base::number::hexadecimal(text.strip_prefix("0x")?)
        };
        value
            .as_u64()
            .or_else(text)
            .map(Self)
            .ok_or(format!("{value} is neither a number nor \"0x…\""))
    }
}
