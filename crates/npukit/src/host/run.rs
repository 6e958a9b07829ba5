//! The `run` command: files in, files and a report out.

use std::path::PathBuf;

use ethosu::stream::Operation;
use serde::Serialize;

use crate::ask::run::binding;
use crate::finding::code;
use crate::host::output::OutputFolder;
use crate::{Array, Context, Error, Finding, Format, Simulator, Source, Tensor};

/// How many of a vector's largest values a summary lists.
const TOP: usize = 5;

/// What [`run`] reads and writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// One `.npy` or raw file for each input.
    pub inputs: Vec<Source>,
    /// Nothing, or one file for each output that it must equal. Floats are quantised first.
    pub expected: Vec<Source>,
    /// The folder for `output0.npy` and so on.
    pub output: Option<PathBuf>,
    /// The folder for each operation's result.
    pub trace: Option<PathBuf>,
    /// Write into folders that are not empty.
    pub force: bool,
    /// Give float32 outputs.
    pub dequantize: bool,
}

/// What a run gave.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The model.
    pub path: String,
    /// Its format.
    pub format: Format,
    /// Whether every output that was compared is as expected.
    pub ok: bool,
    /// In the model's order.
    pub outputs: Vec<OutputSummary>,
    /// An error for each output that differs, and any warning about the model.
    pub findings: Vec<Finding>,
}

/// A short account of one output.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OutputSummary {
    /// The model's name for it.
    pub name: String,
    /// Its type as written.
    pub dtype: String,
    /// Its shape, with the batch axis if there is one.
    pub shape: Vec<u64>,
    /// Its least and greatest value.
    pub range: (f64, f64),
    /// For a vector, and for each item of a batch: the indices of its largest values, and those.
    pub top: Vec<Vec<(usize, f64)>>,
}

/// Simulates an Ethos-U model on the given files.
pub fn run(model: &Source, options: &RunOptions, context: &Context) -> Result<Run, Error> {
    let mut simulator = Simulator::new(model, context)?;
    let (path, format) = (simulator.subject().0.to_owned(), simulator.subject().1);
    let read = |kind, tensors: &[Tensor], files: &[Source]| {
        binding::check_count(kind, tensors, files.len())?;
        let arrays = tensors.iter().zip(files).map(|(tensor, file)| {
            match file.open(context)?.read_all()? {
                _ if tensor.region.is_none() => Array::new("uint8", vec![0], Vec::new()),
                bytes => Array::from_file(&bytes, tensor)
                    .map_err(|error| error.about(file.name(), format)),
            }
        });
        arrays.collect::<Result<Vec<_>, _>>()
    };
    let inputs = read("input", simulator.inputs(), &options.inputs)?;
    let expected = if options.expected.is_empty() {
        Vec::new()
    } else {
        read("expected", simulator.outputs(), &options.expected)?
    };
    let create = |folder: &Option<PathBuf>| {
        let inputs = options.inputs.iter().chain(&options.expected).chain([model]);
        folder
            .as_ref()
            .map(|folder| OutputFolder::create(folder, options.force, inputs))
            .transpose()
    };
    let output = create(&options.output)?;
    let own_trace = if options.trace == options.output { None } else { create(&options.trace)? };

    let stored = match options.trace.as_ref().and(own_trace.as_ref().or(output.as_ref())) {
        None => simulator.run(&inputs)?,
        Some(folder) => simulator.run_traced(
            &inputs,
            Some(&mut |item, index, operation, values| {
                trace(folder, item, index, operation, values)
            }),
        )?,
    };
    let compared = simulator.outputs().iter().zip(&stored).zip(&expected);
    let mut findings: Vec<_> = compared
        .filter_map(|((tensor, found), expected)| compare(tensor, found, expected))
        .collect();
    let arrays = if options.dequantize { simulator.dequantize(&stored)? } else { stored };

    if let Some(folder) = &output {
        arrays.iter().enumerate().try_for_each(|(index, array)| {
            folder.add_bytes(&format!("output{index}.npy"), &array.to_npy())
        })?;
    }
    [output, own_trace]
        .into_iter()
        .flatten()
        .try_for_each(|folder| folder.commit(format).map(drop))?;
    let outputs = simulator.outputs().iter().zip(&arrays).map(summarise).collect();
    let ok = findings.is_empty();
    findings.extend_from_slice(simulator.warnings());
    Ok(Run { schema: crate::SCHEMA, path, format, ok, outputs, findings })
}

/// The first item of a batch goes in the folder itself, and each later one in a folder of its own.
fn trace(
    folder: &OutputFolder,
    item: usize,
    index: usize,
    operation: &Operation,
    values: &[i32],
) -> Result<(), Error> {
    let Some((element, shape)) = operation.result() else { return Ok(()) };
    let shape = [shape.height, shape.width, shape.depth].map(|size| size as u64).into();
    let array =
        Array::from_integers(&element.to_string(), shape, values.iter().copied().map(i64::from))?;
    let item = if item == 0 { String::new() } else { format!("item{item}/") };
    folder.add_bytes(&format!("{item}{index:04}_{}.npy", operation.kind()), &array.to_npy())
}

fn compare(tensor: &Tensor, found: &Array, expected: &Array) -> Option<Finding> {
    let differs = |how: String| Some(code::RUN_MISMATCH.found(format!("{}: {how}", tensor.name)));
    let significant =
        |array: &Array| array.shape().iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
    // With no scale the blob came from an .npz, whose signs are only inferred.
    let is_close_enough =
        tensor.scale.is_none() && !expected.is_float() && expected.width() == found.width();
    let bytes = if is_close_enough {
        Ok(expected.data().into())
    } else {
        binding::stored(tensor, expected)
    };
    let Some(bytes) = bytes.ok().filter(|_| significant(found) == significant(expected)) else {
        return differs(format!("the model gives {found}, but {expected} is expected"));
    };
    if found.shape().first() == Some(&0) && tensor.bytes > 0 {
        return differs("the batch is empty, so nothing was compared".into());
    }
    let pairs =
        found.values().zip(base::DType::from_name(found.dtype())?.numbers(&bytes)?).enumerate();
    let wrong: Vec<_> = pairs.filter(|(_, (found, expected))| found != expected).collect();
    let &(index, (first, wanted)) = wrong.first()?;
    let largest = wrong
        .iter()
        .fold(0.0, |largest: f64, (_, (found, expected))| largest.max((found - expected).abs()));
    let (count, total) = (wrong.len(), bytes.len() / found.width());
    differs(format!(
        "{count} of {total} values differ, by up to {largest}; the first is at {index}: {first}, not {wanted}"
    ))
}

fn summarise((tensor, array): (&Tensor, &Array)) -> OutputSummary {
    let values: Vec<_> = array.values().collect();
    let range = values
        .iter()
        .fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    let top = |item: &[f64]| {
        let mut ranked: Vec<_> = item.iter().copied().enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.truncate(TOP);
        ranked
    };
    let top = match tensor.shape.iter().filter(|&&size| size != 1).collect::<Vec<_>>()[..] {
        [&length @ 1..] => values.chunks(length as usize).map(top).collect(),
        _ => Vec::new(),
    };
    OutputSummary {
        name: tensor.name.clone(),
        dtype: array.dtype().into(),
        shape: array.shape().into(),
        range,
        top,
    }
}
