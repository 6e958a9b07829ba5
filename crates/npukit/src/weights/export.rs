use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::safetensors::DTYPES;
use crate::finding::code;
use crate::output::{OutputFile, Written};
use crate::weights::{Weight, with_weights};
use crate::{Context, Error, Format, Source};

/// The key under which a safetensors file keeps its own notes.
const RESERVED_NAME: &str = "__metadata__";

/// Streams every constant into one safetensors file.
pub fn export_weights(
    source: impl Into<Source>,
    output: impl AsRef<Path>,
    context: &Context,
) -> Result<Written, Error> {
    let source = &source.into();
    let output = output.as_ref();
    let context = &context.for_command();
    with_weights(source, context, |source, _, mut weights| {
        check_names(&weights)?;
        // The widest first, so that every tensor is aligned.
        weights.sort_by_key(|weight| std::cmp::Reverse(neff::dtype_width(&weight.dtype_name)));
        let (mut end, mut tensors, mut places) = (0, Vec::new(), HashMap::<_, Vec<_>>::new());
        for weight in &weights {
            // The format lacks some 8-bit floats, which then go as plain bytes.
            let (dtype, shape) = match DTYPES.iter().find(|row| row.0.name() == weight.dtype_name) {
                Some(row) => (row.1, weight.shape.iter().map(|&size| size as usize).collect()),
                None => (Dtype::U8, vec![weight.bytes as usize]),
            };
            let data_offsets = (end, end + weight.bytes as usize);
            places.entry(&weight.member).or_default().push((weight.offset, end as u64));
            tensors.push((weight.name.clone(), TensorInfo { dtype, shape, data_offsets }));
            end = data_offsets.1;
        }
        let metadata = Metadata::new(None, tensors)
            .map_err(|error| code::WEIGHT_LAYOUT.found(error.to_string()))?;
        let mut header = serde_json::to_vec(&metadata).map_err(io::Error::from)?;
        header.resize(header.len().next_multiple_of(8), b' ');

        let mut file = OutputFile::create(output, context)?;
        file.write_all(&[&(header.len() as u64).to_le_bytes(), &header[..]].concat())?;
        let mut buffer = Vec::new();
        let container =
            neff::read::members(source.open(context)?, &context.limits.neff(), |member| {
                let Some(places) = places.get(&member.name) else { return Ok(()) };
                io::copy(&mut member.take(places[0].0), &mut io::sink())?;
                let mut position = 8 + header.len() as u64;
                while member.take(1 << 20).read_to_end(&mut buffer)? > 0 {
                    // Two variables can share a member.
                    for (_, start) in places {
                        context.check()?;
                        file.seek(SeekFrom::Start(position + start))?;
                        file.write_all(&buffer)?;
                    }
                    position += buffer.drain(..).len() as u64;
                }
                Ok::<_, Error>(())
            })?;
        container.check()?;
        file.commit(Format::Neff)
    })
}

/// A second tensor of one name would hide the first. Another name would not lead back to the constant.
fn check_names(weights: &[Weight]) -> Result<(), Error> {
    let mut taken = HashSet::from([RESERVED_NAME]);
    match weights.iter().find(|weight| !taken.insert(&weight.name)) {
        None => Ok(()),
        Some(Weight { name, member, .. }) => {
            let message = format!("the name {name} is taken in the file; unpack {member} instead");
            Err(code::WEIGHT_LAYOUT.found(message).into())
        }
    }
}
