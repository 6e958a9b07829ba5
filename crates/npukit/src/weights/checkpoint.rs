//! A user's file of weights, by their names.

use std::collections::HashMap;

use bytes::Bytes;

use crate::finding::code;
use crate::open::format::{self, Content, PROBE_BYTES};
use crate::open::mapped::Mapped;
use crate::open::torch::checkpoint_name;
use crate::{Context, Error, Format, Keep, OpenOptions, Source};

/// A tensor of a user's file. Its data is borrowed from the file.
#[derive(Clone)]
pub struct NamedTensor {
    pub name: String,
    /// NumPy's name for its type, or else the file's.
    pub dtype: String,
    pub shape: Vec<u64>,
    pub data: Bytes,
}

pub struct Checkpoint {
    pub path: String,
    /// What the tensors are borrowed from.
    pub file: Mapped,
    tensors: HashMap<String, NamedTensor>,
}

impl Checkpoint {
    /// Reads a safetensors file, or the weights of a traced model with one NEFF.
    pub fn read(source: &Source, context: &Context) -> Result<Self, Error> {
        let read = || {
            let (file, tensors) = match source.outer() {
                Some(_) => of_traced(source, context)?,
                None => of_file(source, context)?,
            };
            let by_name = |tensor: NamedTensor| (checkpoint_name(&tensor.name), tensor);
            let tensors = tensors.into_iter().map(by_name).collect();
            Ok(Self { path: source.name().into(), file, tensors })
        };
        read().map_err(|error: Error| error.about(source.name(), Format::Unknown))
    }

    pub fn get(&self, name: &str) -> Option<&NamedTensor> {
        self.tensors.get(name)
    }

    /// The length of the start that the checkpoint's names lack. A wrapper that is traced around a
    /// model puts its own attribute, such as `model.`, before every name.
    ///
    /// It is 0 unless all of `keys` start so, and the checkpoint has none of them whole.
    pub fn omitted_prefix(&self, keys: &[&str]) -> usize {
        let Some(first) = keys.first() else { return 0 };
        let lengths = [0].into_iter().chain(first.match_indices('.').map(|(at, _)| at + 1));
        let mut shared =
            lengths.take_while(|&length| keys.iter().all(|key| key.starts_with(&first[..length])));
        let finds_any = |&length: &usize| keys.iter().any(|key| self.get(&key[length..]).is_some());
        shared.find(finds_any).unwrap_or(0)
    }
}

fn of_file(source: &Source, context: &Context) -> Result<(Mapped, Vec<NamedTensor>), Error> {
    let file = source.map(context)?;
    let start = &file.bytes[..file.bytes.len().min(PROBE_BYTES as usize)];
    let is_archive = matches!(format::detect(start), Content::Zip | Content::Gzip | Content::Tar);
    // The length with which a safetensors file starts may look like an archive's magic.
    match super::safetensors::tensors(&file.bytes) {
        Ok(tensors) => Ok((file, tensors)),
        Err(_) if is_archive && source.size().is_some() => of_traced(source, context),
        Err(error) => Err(error),
    }
}

fn of_traced(source: &Source, context: &Context) -> Result<(Mapped, Vec<NamedTensor>), Error> {
    source.protect(context);
    let options = OpenOptions::new().context(context.clone()).keep(Keep::Nothing).copy(None);
    let model = options.open(source)?;
    let Some(place) = model.torch_place() else {
        let message = "it is no safetensors file, and no traced model with weights beside its NEFF";
        return Err(code::WEIGHT_FILE.found(message).into());
    };
    let saved = place.weights(context)?.map_err(|why| code::WEIGHT_FILE.found(why.message))?;
    saved.check(context)?;
    let mut reader = saved.reader(context);
    let mut tensors = Vec::new();
    for tensor in saved.tensors() {
        tensors.push(NamedTensor {
            name: tensor.name(),
            dtype: tensor.view.dtype.name().into(),
            shape: tensor.view.shape.clone(),
            data: reader.data(tensor)?,
        });
    }
    Ok((saved.mapped().clone(), tensors))
}
