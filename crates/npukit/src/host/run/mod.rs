//! The `run` command: files in, files and a report out.

mod arrays;
mod cases;
mod classes;
mod debug_database;
mod picture;
mod trace;

use std::path::PathBuf;

use classes::Picture;
pub use classes::{Accuracy, Classified};
use serde::Serialize;
use trace::Trace;

use crate::ask::run::binding::{self, Port};
use crate::ask::run::compare;
use crate::ask::run::layers::Names;
use crate::finding::code;
use crate::host::description::decode;
use crate::host::output::OutputFolder;
use crate::{Array, Context, Error, Finding, Format, Simulator, Source, Tensor};

/// How many pictures are in memory at once.
const PICTURES_AT_ONCE: usize = 64;
/// How many of a vector's largest values a summary lists.
const TOP: usize = 5;

/// What [`run`] reads and writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// A `.npy`, raw, C, PNG or JPEG file for each input, or none to test a `.bpte`. A model with
    /// one input also takes any number of pictures and folders of them, as a batch.
    pub inputs: Vec<Source>,
    /// Nothing, or one file for each output that it must equal. Floats are quantised first.
    pub expected: Vec<Source>,
    /// The folder for `output0.npy` and so on.
    pub output: Option<PathBuf>,
    /// The folder for each operation's result, and in `layers` for each layer's.
    pub trace: Option<PathBuf>,
    /// Write into folders that are not empty.
    pub force: bool,
    /// Give float32 outputs.
    pub dequantize: bool,
    /// How far an output may be from its expected file, as a share of the largest value there.
    pub tolerance: Option<f64>,
    /// A text file with the name of each class on a line.
    pub labels: Option<Source>,
    /// The real values of black and white. By default they fill an 8-bit input's range.
    pub pixel_range: Option<(f64, f64)>,
    /// A folder of `.npy` files, to find the first layer that differs from its own.
    pub reference: Option<PathBuf>,
    /// Vela's `_debug.xml`, for the names of layers. By default, the one beside the model.
    pub debug_database: Option<Source>,
    /// The model is not compiled: see [`Simulator::on_cpu`].
    pub on_cpu: bool,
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
    /// The name of each class, if they were given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// For a batch of pictures: each, in the batch's order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<Classified>,
    /// If they lie in folders that are named after classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
    /// How many reference tensors were compared with a layer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layers_compared: Option<usize>,
    /// How many of its own cases a `.bpte` was checked against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases_checked: Option<usize>,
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

impl OutputSummary {
    /// For a vector: its length.
    pub fn classes(&self) -> Option<usize> {
        (self.shape.iter().product::<u64>() as usize).checked_div(self.top.len())
    }
}

/// Simulates an Ethos-U model on the given files.
pub fn run(model: &Source, options: &RunOptions, context: &Context) -> Result<Run, Error> {
    let load = if options.on_cpu { Simulator::on_cpu } else { Simulator::new };
    let mut simulator = load(model, context)?;
    let (path, format) = (simulator.path.clone(), simulator.format);
    let mut findings = simulator.warnings.clone();
    let is_self_test =
        options.inputs.is_empty() && options.expected.is_empty() && !simulator.cases.is_empty();
    options.check(is_self_test)?;
    let (own_inputs, pictures, expected) = if is_self_test {
        let [inputs, expected] =
            cases::batch(&simulator.cases).map_err(|it| it.about(&path, format))?;
        binding::check_count("expected", simulator.outputs().iter(), expected.len())?;
        (Some(inputs), Vec::new(), expected)
    } else {
        (
            None,
            batch_of_pictures(&simulator, options)?,
            read_expected(&simulator, options, context)?,
        )
    };
    let cases_checked = is_self_test.then_some(simulator.cases.len());
    let labels = options.labels.as_ref().map(|labels| labels.read(context)).transpose()?;
    let labels = labels.map_or_else(Vec::new, |text| classes::labels(&decode(&text)));
    let references =
        options.reference.as_ref().map(|it| trace::read_references(it, context)).transpose()?;

    let create = |folder: &Option<PathBuf>| {
        let inputs = options.inputs.iter().chain(&options.expected).chain([model]);
        folder
            .as_ref()
            .map(|folder| OutputFolder::create(folder, options.force, inputs))
            .transpose()
    };
    let output = create(&options.output)?;
    let own_trace = if options.trace == options.output { None } else { create(&options.trace)? };
    let trace_folder = options.trace.as_ref().and(own_trace.as_ref().or(output.as_ref()));
    let (runnable, is_traced) =
        (simulator.model.clone(), trace_folder.is_some() || references.is_some());
    let names = match is_traced {
        true => layer_names(model, &simulator, options, context, &mut findings)?,
        false => Names::new(),
    };
    let mut trace =
        is_traced.then(|| Trace::new(&runnable, &names, trace_folder, references.is_some()));

    let stored = match own_inputs {
        Some(inputs) => run_items(&mut simulator, &inputs, 0, trace.as_mut())?,
        None => {
            simulate(&mut simulator, &pictures, options, context, trace.as_mut(), &mut findings)?
        }
    };
    let compared = simulator.outputs().iter().zip(&stored).zip(&expected);
    findings.extend(compared.filter_map(|((tensor, found), expected)| {
        compare::output(tensor, found, expected, options.tolerance)
    }));
    let (layers_compared, of_layers) =
        trace.zip(references).map(|(trace, it)| trace.compare(&it)).unzip();
    findings.extend(of_layers.into_iter().flatten());

    let arrays = if options.dequantize { simulator.dequantize(&stored)? } else { stored };
    let outputs: Vec<_> = simulator.outputs().iter().zip(&arrays).map(summarise).collect();
    if options.labels.is_some() {
        check_labels(&labels, &outputs)?;
    }
    let (pictures, accuracy, warning) = classes::classify(&pictures, outputs.first(), &labels);
    findings.extend(warning);
    if let Some(folder) = &output {
        for (index, array) in arrays.iter().enumerate() {
            folder.add_bytes(&format!("output{index}.npy"), &array.to_npy())?;
        }
    }
    [output, own_trace]
        .into_iter()
        .flatten()
        .try_for_each(|folder| folder.commit(format).map(drop))?;
    findings.sort_by_key(|finding| !finding.is_error());
    let (schema, ok) = (crate::SCHEMA, !findings.iter().any(Finding::is_error));
    Ok(Run {
        schema,
        path,
        format,
        ok,
        outputs,
        findings,
        labels,
        pictures,
        accuracy,
        layers_compared,
        cases_checked,
    })
}

impl RunOptions {
    fn check(&self, is_self_test: bool) -> Result<(), Error> {
        let fault = match self {
            Self { tolerance: Some(share), .. } if !(0.0..f64::INFINITY).contains(share) => {
                "a tolerance must be 0 or more"
            }
            Self { tolerance: Some(_), expected, .. } if expected.is_empty() && !is_self_test => {
                "a tolerance needs expected outputs"
            }
            Self { pixel_range: Some((low, high)), .. } if !(high - low).is_normal() => {
                "black and white must be two different numbers"
            }
            _ => return Ok(()),
        };
        Err(Error::Usage(fault.into()))
    }
}

/// Empty unless the inputs are a folder or several pictures, for a model with one input.
fn batch_of_pictures(simulator: &Simulator, options: &RunOptions) -> Result<Vec<Picture>, Error> {
    let paths = || options.inputs.iter().map(Source::as_path);
    let is_folder = |path: Option<&std::path::Path>| path.is_some_and(|path| path.is_dir());
    let is_batch = paths()
        .all(|path| is_folder(path) || path.is_some_and(classes::is_named_like_a_picture))
        && (options.inputs.len() > 1 || paths().any(is_folder));
    match simulator.ports.len() {
        1 if is_batch => classes::gather(&options.inputs),
        _ => binding::check_count("input", simulator.inputs().iter(), options.inputs.len())
            .map(|()| Vec::new()),
    }
}

/// The outputs as they are stored, for all items.
fn simulate(
    simulator: &mut Simulator,
    pictures: &[Picture],
    options: &RunOptions,
    context: &Context,
    mut trace: Option<&mut Trace<'_>>,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Array>, Error> {
    let format = simulator.format;
    let read = |file: &Source, port: &Port| {
        read_input(arrays::read(file, context)?, port, options)
            .map_err(|error| error.about(file.name(), format))
    };
    if pictures.is_empty() {
        let inputs =
            options.inputs.iter().zip(&simulator.ports).map(|(file, port)| read(file, port));
        let (inputs, are_pictures): (Vec<_>, Vec<_>) = inputs.collect::<Result<_, _>>()?;
        if options.pixel_range.is_some() && !are_pictures.contains(&true) {
            findings.push(
                code::OPTION_UNUSED
                    .found("the range of pixels had no effect: no input is a picture"),
            );
        }
        // A picture's bytes are right by construction, but a range given for it may not be.
        if options.pixel_range.is_some() || are_pictures.contains(&false) {
            findings.extend(simulator.doubts(&inputs));
        }
        return run_items(simulator, &inputs, 0, trace);
    }

    simulator.model.announce(pictures.len());
    let mut outputs = vec![Vec::new(); simulator.outputs().len()];
    for (number, chunk) in pictures.chunks(PICTURES_AT_ONCE).enumerate() {
        let (port, mut items) = (&simulator.ports[0], Vec::new());
        base::Workers::available().in_order(
            chunk,
            |picture| read(&picture.source, port),
            |item| {
                items.push(item?.0);
                Ok::<_, Error>(())
            },
        )?;
        let inputs = [stack(&port.tensor, &items, chunk.len())?];
        if number == 0 && options.pixel_range.is_some() {
            findings.extend(simulator.doubts(&inputs));
        }
        let results =
            run_items(simulator, &inputs, number * PICTURES_AT_ONCE, trace.as_deref_mut())?;
        outputs.iter_mut().zip(results).for_each(|(all, result)| all.push(result));
    }
    let outputs = simulator.outputs().iter().zip(&outputs);
    outputs.map(|(tensor, chunks)| stack(tensor, chunks, pictures.len())).collect()
}

fn run_items(
    simulator: &mut Simulator,
    inputs: &[Array],
    first_item: usize,
    trace: Option<&mut Trace<'_>>,
) -> Result<Vec<Array>, Error> {
    let Some(trace) = trace else { return simulator.run(inputs) };
    simulator.run_traced(
        inputs,
        Some(&mut |item, position, event| trace.observe(first_item + item, position, &event)),
    )
}

/// The array, and whether it came from a picture.
fn read_input(
    (ref file, name): (Vec<u8>, Option<&str>),
    port: &Port,
    options: &RunOptions,
) -> Result<(Array, bool), Error> {
    if port.tensor.region.is_none() {
        return Ok((Array::new("uint8", vec![0], Vec::new())?, false));
    }
    match picture::is_picture(file).then(|| picture::to_input(file, port, options.pixel_range)) {
        Some(Ok(array)) => Ok((array, true)),
        // Raw bytes may start like a picture by chance.
        Some(Err(error)) if file.len() as u64 != port.tensor.bytes => Err(error),
        _ => Ok((arrays::to_array(file, name, port)?, false)),
    }
}

/// The arrays end to end, as a batch in place of the tensor's leading 1.
fn stack(tensor: &Tensor, arrays: &[Array], items: usize) -> Result<Array, Error> {
    let shape =
        [&[items as u64], tensor.shape.strip_prefix(&[1]).unwrap_or(&tensor.shape)].concat();
    Array::new(arrays[0].dtype(), shape, arrays.iter().flat_map(Array::data).copied().collect())
}

fn read_expected(
    simulator: &Simulator,
    options: &RunOptions,
    context: &Context,
) -> Result<Vec<Array>, Error> {
    if !options.expected.is_empty() {
        binding::check_count("expected", simulator.outputs().iter(), options.expected.len())?;
    }
    let read = |(tensor, file): (&Tensor, &Source)| {
        let port = Port { tensor: tensor.clone(), quantized: None };
        let (bytes, name) = arrays::read(file, context)?;
        arrays::to_array(&bytes, name, &port)
            .map_err(|error| error.about(file.name(), simulator.format))
    };
    simulator.outputs().iter().zip(&options.expected).map(read).collect()
}

fn layer_names(
    model: &Source,
    simulator: &Simulator,
    options: &RunOptions,
    context: &Context,
    findings: &mut Vec<Finding>,
) -> Result<Names, Error> {
    let beside = || {
        let path = model.as_path().filter(|_| !options.on_cpu)?;
        let stem = path.file_stem()?.to_str()?;
        let name = format!("{}_debug.xml", stem.strip_suffix("_vela").unwrap_or(stem));
        Some(path.with_file_name(name)).filter(|path| path.is_file()).map(Source::path)
    };
    let Some(database) = options.debug_database.clone().or_else(beside) else {
        return Ok(Names::new());
    };
    let names = debug_database::names(&decode(&database.read(context)?), &simulator.model);
    Ok(names.unwrap_or_else(|why| {
        findings
            .push(code::OPTION_UNUSED.found(format!("{} gave no names: {why}", database.name())));
        Names::new()
    }))
}

/// With one too many or too few, every name could be its neighbour's.
fn check_labels(labels: &[String], outputs: &[OutputSummary]) -> Result<(), Error> {
    let lengths: Vec<_> = outputs.iter().filter_map(OutputSummary::classes).collect();
    let fault = match lengths.first() {
        _ if lengths.contains(&labels.len()) => return Ok(()),
        Some(classes) => {
            format!("there are {} labels, but the model has {classes} classes", labels.len())
        }
        None => "there are labels, but no output of the model is a vector of classes".into(),
    };
    Err(Error::Usage(fault))
}

fn summarise((tensor, array): (&Tensor, &Array)) -> OutputSummary {
    let values: Vec<_> = array.values().collect();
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
        range: array.range(),
        top,
    }
}
