use std::collections::BTreeMap;

use neff::metaneff::{MetaNeff, MetaTensor, Role};
use serde::Serialize;

use crate::{Details, Format, Info, Tensor};

/// What only a metaneff has.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MetaneffInfo {
    /// From an output's index to that of the input whose buffer it reuses.
    pub aliases: BTreeMap<i64, i64>,
    /// The length of the serialised graph that it carries.
    pub graph_bytes: u64,
}

pub fn describe(metaneff: &MetaNeff, path: &str, file_bytes: u64) -> Info {
    let graph_bytes = metaneff.serialized_graph_def.len() as u64;
    let details = MetaneffInfo { aliases: metaneff.output_aliases_to.clone(), graph_bytes };
    Info {
        inputs: metaneff.input_tensors.iter().map(tensor).collect(),
        outputs: metaneff.output_tensors.iter().map(tensor).collect(),
        ..Info::new(path, Format::Metaneff, file_bytes, Details::Metaneff(details))
    }
}

fn tensor(tensor: &MetaTensor) -> Tensor {
    let text = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
    Tensor {
        name: text(&tensor.name),
        dtype: tensor.dtype().unwrap_or("unknown").into(),
        shape: tensor.shape.iter().map(|&size| size.try_into().unwrap_or(0)).collect(),
        bytes: tensor.bytes().unwrap_or(0),
        role: match tensor.role() {
            Role::UserInput => Some("user"),
            Role::InputState => Some("state"),
            Role::InputWeight => Some("weight"),
            _ => None,
        },
        key: tensor.checkpoint_key.as_ref().or(tensor.user_input_key.as_ref()).map(text),
        ..Tensor::default()
    }
}
