//! Lists, exports and replaces a NEFF's constants.

pub mod constants;

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use constants::Weight;
use neff::Neff;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;

use crate::finding::code;
use crate::host::output::OutputFile;
use crate::host::rewrite::{copy, rewrite};
use crate::open::scan;
use crate::{Array, Context, Error, Format, Source, Written};

const DTYPES: [(&str, Dtype); 15] = [
    ("bool", Dtype::BOOL),
    ("uint8", Dtype::U8),
    ("int8", Dtype::I8),
    ("float8_e5m2", Dtype::F8_E5M2),
    ("float8_e4m3fn", Dtype::F8_E4M3),
    ("uint16", Dtype::U16),
    ("int16", Dtype::I16),
    ("float16", Dtype::F16),
    ("bfloat16", Dtype::BF16),
    ("uint32", Dtype::U32),
    ("int32", Dtype::I32),
    ("float32", Dtype::F32),
    ("uint64", Dtype::U64),
    ("int64", Dtype::I64),
    ("float64", Dtype::F64),
];

/// A NEFF's constants.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Weights {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file.
    pub path: String,
    /// Always NEFF.
    pub format: Format,
    /// In the order of the manifests.
    pub weights: Vec<Weight>,
}

/// Reads the manifests, then has `work` make its own pass over the source that it is given.
fn with_weights<T>(
    source: &Source,
    context: &Context,
    work: impl FnOnce(&Source, Neff, Vec<Weight>) -> Result<T, Error>,
) -> Result<T, Error> {
    let one = scan::one_model(source, context)?;
    let mut file = one.source.open(context)?;
    if one.format != Format::Neff {
        return Err(file.unwanted("a NEFF"));
    }
    let result = constants::read(&mut file, context)
        .and_then(|(neff, weights)| work(&one.source, neff, weights));
    result.map_err(|error| error.about(&file.path, Format::Neff))
}

/// Lists a NEFF's constants.
pub fn weights(source: &Source, context: &Context) -> Result<Weights, Error> {
    with_weights(source, context, |source, _, weights| {
        Ok(Weights {
            schema: crate::SCHEMA,
            path: source.name().into(),
            format: Format::Neff,
            weights,
        })
    })
}

/// Each constant with its data, in memory.
pub fn read_weights(source: &Source, context: &Context) -> Result<Vec<(Weight, Vec<u8>)>, Error> {
    with_weights(source, context, |source, _, weights| {
        let data = constants::load(
            &mut source.open(context)?,
            &weights.iter().collect::<Vec<_>>(),
            context,
        )?;
        Ok(weights
            .iter()
            .map(|weight| (weight.clone(), data.get(&weight.member).cloned().unwrap_or_default()))
            .collect())
    })
}

/// Streams every constant into one safetensors file.
pub fn export_weights(source: &Source, output: &Path, context: &Context) -> Result<Written, Error> {
    with_weights(source, context, |source, _, mut weights| {
        // The widest first, so that every tensor is aligned.
        weights.sort_by_key(|weight| std::cmp::Reverse(neff::dtype_width(&weight.dtype)));
        let (mut end, mut tensors, mut places) = (0, Vec::new(), HashMap::<_, Vec<_>>::new());
        for weight in &weights {
            // The format lacks some 8-bit floats, which then go as plain bytes.
            let (dtype, shape) = match DTYPES.iter().find(|row| row.0 == weight.dtype) {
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

        let mut file = OutputFile::create(output, [source])?;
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

/// A tensor from a user's file.
struct Replacement {
    name: String,
    dtype: String,
    shape: Vec<u64>,
    data: Vec<u8>,
}

/// Writes a NEFF with some constants replaced.
///
/// Each replacement is a safetensors file, whose tensors have their own names, or a `.npy` file
/// with the name of its constant; with `None` that is the file's stem. A name with no `sg00/`
/// before it stands for that constant in every subgraph.
pub fn replace_weights(
    source: &Source,
    replacements: &[(Option<String>, Source)],
    output: &Path,
    context: &Context,
) -> Result<Written, Error> {
    let mut tensors = Vec::new();
    for (name, file) in replacements {
        tensors.extend(
            read_replacements(name.as_deref(), file, context)
                .map_err(|error| error.about(file.name(), Format::Unknown))?,
        );
    }
    with_weights(source, context, |source, neff, weights| {
        let mut new_data = BTreeMap::new();
        for tensor in &tensors {
            let is_named = |weight: &&Weight| {
                let stem = Path::new(&weight.member).file_stem().and_then(|stem| stem.to_str());
                let bare = weight
                    .name
                    .split_once('/')
                    .filter(|_| neff.model.subgraphs.len() > 1)
                    .map(|(_, bare)| bare);
                [Some(weight.name.as_str()), bare, stem].contains(&Some(&tensor.name))
            };
            let named: Vec<_> = weights.iter().filter(is_named).collect();
            if named.is_empty() {
                return Err(code::WEIGHT_NAME
                    .found(format!("there is no constant named {}", tensor.name))
                    .into());
            }
            for weight in named {
                check(tensor, weight)?;
                new_data.insert(&weight.member, (weight.offset, &tensor.data));
            }
        }
        let compress = neff.container.archive.is_some_and(|archive| archive.compressed);
        let inputs = replacements.iter().map(|(_, file)| file).chain([source]);
        let output = OutputFile::create(output, inputs)?;
        rewrite(source, (neff.container.header, compress), output, context, |member, writer| {
            match new_data.get(&member.name) {
                // The member keeps its own .npy header.
                Some(&(offset, data)) => Ok(writer.add(
                    &member.name.clone(),
                    member.size,
                    member.take(offset).chain(&data[..]),
                )?),
                None => copy(member, writer),
            }
        })
    })
}

fn read_replacements(
    name: Option<&str>,
    file: &Source,
    context: &Context,
) -> Result<Vec<Replacement>, Error> {
    let bytes = file.read(context)?;
    let unreadable = |cause: &dyn std::fmt::Display| code::WEIGHT_FILE.found(cause.to_string());
    if bytes.starts_with(npy::MAGIC) {
        let (header, data) = npy::Header::split(&bytes).map_err(|error| unreadable(&error))?;
        let data =
            if header.is_plain() { data.into() } else { Array::from_npy(&bytes)?.data().into() };
        let stem = Path::new(file.name()).file_stem().unwrap_or_default().to_string_lossy();
        let dtype = header.dtype().unwrap_or(header.descr.trim_start_matches(['|', '<'])).into();
        return Ok(vec![Replacement {
            name: name.unwrap_or(&stem).into(),
            dtype,
            shape: header.shape,
            data,
        }]);
    }
    if name.is_some() {
        return Err(unreadable(&"only a .npy file can be given a name").into());
    }
    let tensors = SafeTensors::deserialize(&bytes).map_err(|error| unreadable(&error))?;
    let replacements = tensors.iter().map(|(name, view)| Replacement {
        name: name.into(),
        dtype: DTYPES
            .iter()
            .find(|row| row.1 == view.dtype())
            .map_or_else(|| view.dtype().to_string(), |row| row.0.into()),
        shape: view.shape().iter().map(|&size| size as u64).collect(),
        data: view.data().into(),
    });
    Ok(replacements.collect())
}

fn check(tensor: &Replacement, weight: &Weight) -> Result<(), Error> {
    // NumPy has no bfloat16 or 8-bit floats, and saves them as opaque `V2` and `V1`.
    let width = neff::dtype_width(&weight.dtype).unwrap_or(1);
    let is_unnamed = weight.opaque || npy::descr(&weight.dtype).is_none();
    let same_type =
        tensor.dtype == weight.dtype || (is_unnamed && tensor.dtype == format!("V{width}"));
    // Constants are often stored flat. Between two shapes that are not, a difference is a mistake.
    let [found, expected] = [&tensor.shape, &weight.shape]
        .map(|shape| shape.iter().filter(|&&size| size != 1).collect::<Vec<_>>());
    let same_shape = found == expected || found.len() <= 1 || expected.len() <= 1;
    if same_type && same_shape && tensor.data.len() as u64 == weight.bytes {
        return Ok(());
    }
    let Weight { name, dtype, shape, bytes, .. } = weight;
    let found = format!("{}{:?} of {} bytes", tensor.dtype, tensor.shape, tensor.data.len());
    Err(code::WEIGHT_LAYOUT
        .found(format!(
            "{name} is {dtype}{shape:?} of {bytes} bytes, but its replacement is {found}"
        ))
        .into())
}
