//! What the Ethos-U backend stores for one delegate: a row of named blocks.

use std::collections::HashMap;

use super::file::File;
use super::{Error, damaged};
use crate::graph::{Bytes, region};
use crate::import::MAX_ENDS;
use crate::import::payload::Payload;
use crate::stream::usage;

const HEAD_BYTES: usize = 32;

pub struct Blob {
    pub payload: Payload,
    pub weights: Bytes,
    pub scratch_bytes: u64,
    /// It is stored nowhere, so this is as far as the stream reaches.
    pub fast_scratch_bytes: u64,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// Where the runtime copies a tensor to or from, in scratch.
#[derive(Clone, Copy)]
pub struct Port {
    pub offset: u32,
    pub bytes: u64,
}

impl Blob {
    pub fn parse(file: &File<'_>, data: &Bytes) -> Result<Self, Error> {
        let blocks = blocks(file, data)?;
        let block = |name: &str| {
            blocks.get(name.as_bytes()).ok_or_else(|| damaged(format!("a delegate has no {name}")))
        };
        let payload =
            Payload::parse(block("cmd_data")?).map_err(|error| damaged(error.to_string()))?;
        let weights = block("weight_data")?.clone();
        file.spend((payload.stream.len() + weights.len()) as u64)?;
        // Up to version 0.6 the scratch itself is there, full of zeros.
        let scratch_bytes = match block("scratch_data") {
            Ok(zeros) => zeros.len() as u64,
            Err(_) => words(block("scratch_size")?)
                .next()
                .ok_or_else(|| damaged("a delegate's scratch_size is empty"))?
                .into(),
        };
        let [inputs, outputs] = ["inputs", "outputs"].map(|name| {
            let ports = ports(block(name)?).ok_or_else(|| {
                damaged(format!("a delegate's table of {name} has no known layout"))
            })?;
            match ports
                .iter()
                .all(|port| port.bytes.saturating_add(port.offset.into()) <= scratch_bytes)
            {
                true => Ok(ports),
                false => Err(damaged(format!(
                    "a delegate has {name} outside its {scratch_bytes} bytes of scratch"
                ))),
            }
        });
        let reach = usage::reach(&payload.stream, payload.accelerator);
        let fast_scratch_bytes =
            reach.get(usize::from(region::FAST_SCRATCH)).map_or(0, |&it| crate::graph::aligned(it));
        Ok(Self {
            payload,
            weights,
            scratch_bytes,
            fast_scratch_bytes,
            inputs: inputs?,
            outputs: outputs?,
        })
    }
}

fn blocks<'a>(file: &File<'_>, data: &'a Bytes) -> Result<HashMap<&'a [u8], Bytes>, Error> {
    let (mut blocks, mut rest) = (HashMap::new(), &data[..]);
    loop {
        let cut_short = || damaged("a delegate's data is cut short");
        let (head, body) = rest.split_first_chunk::<HEAD_BYTES>().ok_or_else(cut_short)?;
        let name = head[..16].split(|&byte| byte == 0).next().unwrap_or_default();
        if name == b"vela_end_stream" {
            return Ok(blocks);
        }
        file.spend(HEAD_BYTES as u64)?;
        let (length, is_external) =
            (words(&head[16..]).next().unwrap_or(0) as usize, head[20] == 1);
        let content = body.get(..length).ok_or_else(cut_short)?;
        blocks
            .insert(name, if is_external { file.named(content)? } else { data.slice_ref(content) });
        rest = body.get(length.next_multiple_of(16)..).ok_or_else(cut_short)?;
    }
}

/// A count, and then for each a shape, the width of an element, an offset and a region.
fn ports(table: &[u8]) -> Option<Vec<Port>> {
    let words = Vec::from_iter(words(table).take(1 + 9 * MAX_ENDS + 1));
    let (&count, records) = words.split_first()?;
    // Up to version 0.7 a shape has four sizes and ends in zeros; since then, six.
    let length =
        [9, 7].into_iter().find(|&length| records.len() as u64 == u64::from(count) * length)?;
    let port = |record: &[u32]| {
        let (shape, &[width, offset, _]) = record.split_last_chunk()?;
        let sizes = shape.iter().filter(|&&size| size != 0 || length == 9);
        Some(Port {
            offset,
            bytes: sizes.fold(width.into(), |bytes: u64, &size| bytes.saturating_mul(size.into())),
        })
    };
    records.chunks(length as usize).map(port).collect()
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}
