//! `run` for an Ethos-U model.

use std::collections::BTreeMap;

use super::pictures::{Gathered, Picture};
use super::trace::{self, Trace};
use super::{Folders, OutputSummary, Run, RunOptions, cases, classes};
use crate::debug_database::Names;
use crate::finding::code;
use crate::run::arrange::{Order, Side};
use crate::run::arrays::{self, Input, Pixels};
use crate::run::binding::{self, Port};
use crate::run::ethos::Simulator;
use crate::run::summary::{self, summarise};
use crate::run::{InputForm, InputSummary, compare, picture, random};
use crate::text::decode;
use crate::{Array, Context, Error, Finding, Model, Source, Tensor, Usage, debug_database};

/// How many pictures are in memory at once.
const PICTURES_AT_ONCE: usize = 64;

/// What the model is run on.
#[derive(Default)]
struct Feed {
    /// Empty for a batch of pictures, which are read as they are needed.
    arrays: Vec<Array>,
    gathered: Gathered,
    summaries: Vec<InputSummary>,
    findings: Vec<Finding>,
}

pub fn run(
    mut simulator: Simulator,
    model: &Model,
    options: &RunOptions,
    context: &Context,
) -> Result<Run, Error> {
    let path = simulator.path.clone();
    let format = simulator.format;
    let has_inputs = !options.inputs.is_empty() || !options.named_inputs.is_empty();
    let has_nothing_given = !has_inputs && !options.has_expected() && options.random.is_none();
    let is_self_test = has_nothing_given && !simulator.cases.is_empty();
    options.check(is_self_test)?;
    if options.find_nan {
        return Err(Usage::NanSearchOnEthos.into());
    }
    if options.random.is_some() && has_inputs {
        return Err(Usage::RandomAndFiles.into());
    }

    let (mut feed, expected) = if is_self_test {
        let [arrays, expected] =
            cases::batch(&simulator.cases).map_err(|error| error.about(&path, format))?;
        binding::check_count("expected", simulator.outputs().iter(), expected.len())?;
        (Feed { arrays, ..Feed::default() }, expected)
    } else {
        (feed(&simulator, options, context)?, read_expected(&simulator, options, context)?)
    };
    let labels = options.labels.as_ref().map(|labels| labels.read(context)).transpose()?;
    let labels = labels.map_or_else(Vec::new, |text| summary::labels(&decode(&text)));
    let references = options.reference.as_ref();
    let references =
        references.map(|folder| trace::read_references(folder, context)).transpose()?;

    let mut findings = simulator.warnings.clone();
    let folders = Folders::create(options, context)?;
    let runnable = simulator.model.clone();
    let is_traced = folders.trace().is_some() || references.is_some();
    let names = match is_traced {
        true => layer_names(model, &simulator, options, context, &mut findings)?,
        false => Names::new(),
    };
    let mut trace =
        is_traced.then(|| Trace::new(&runnable, &names, folders.trace(), references.is_some()));
    let stored = match feed.gathered.pictures.is_empty() {
        true => run_items(&mut simulator, &feed.arrays, 0, trace.as_mut())?,
        false => run_pictures(&mut simulator, &mut feed, options, context, trace.as_mut())?,
    };

    for ((tensor, found), expected) in simulator.outputs().iter().zip(&stored).zip(&expected) {
        findings.extend(compare::output(tensor, found, expected, options.bounds()));
    }
    let (layers_compared, of_layers) =
        trace.zip(references).map(|(trace, references)| trace.compare(&references)).unzip();
    findings.extend(of_layers.into_iter().flatten());

    let arrays = if options.dequantize { simulator.dequantize(&stored)? } else { stored };
    let outputs: Vec<_> = simulator.outputs().iter().zip(&arrays).map(summarise).collect();
    if options.labels.is_some() {
        check_labels(&labels, &outputs)?;
    }
    let (pictures, accuracy, warnings) =
        classes::classify(&feed.gathered.pictures, outputs.first(), &labels);
    findings.extend(warnings);
    findings.extend(unused(options, &feed, &simulator));
    findings.extend(feed.findings);

    if let Some(folder) = &folders.output {
        let made_up = if options.random.is_some() { &feed.arrays[..] } else { &[] };
        let output_side = Side::of_ethos("output", simulator.outputs());
        let input_side = Side::of_ethos("input", simulator.inputs());
        let files = output_side.file_names.iter().zip(&arrays);
        for (name, array) in files.chain(input_side.file_names.iter().zip(made_up)) {
            folder.add_bytes(name, &array.to_npy())?;
        }
    }
    folders.commit(format)?;
    Ok(Run {
        inputs: feed.summaries,
        outputs,
        labels,
        pictures,
        passed_over: feed.gathered.passed_over(),
        accuracy,
        layers_compared,
        cases_checked: is_self_test.then_some(simulator.cases.len()),
        ..Run::new(path, format, findings, &options.policy)
    })
}

fn unused(options: &RunOptions, feed: &Feed, simulator: &Simulator) -> Vec<Finding> {
    let has = |form| feed.summaries.iter().any(|input| input.form == form);
    let has_pixels = has(InputForm::Picture) || has(InputForm::Pixels);
    let mut notes = Vec::new();
    if !options.trace_at.is_empty() {
        notes.push(Finding::unused("choosing the instructions to trace", simulator.format));
    }
    if options.metaneff.is_some() {
        notes.push(Finding::unused("the metaneff", simulator.format));
    }
    if options.pixels && !has_pixels {
        let message = "converting pixels had no effect: no input file is a uint8 array, or raw data with one byte for each element";
        notes.push(code::OPTION_UNUSED.found(message));
    } else if options.pixel_range.is_some() && !has_pixels {
        let message = "the range of pixels had no effect: no input is a picture";
        notes.push(code::OPTION_UNUSED.found(message));
    }
    notes
}

fn feed(simulator: &Simulator, options: &RunOptions, context: &Context) -> Result<Feed, Error> {
    let side = Side::of_ethos("input", simulator.inputs());
    if let Some(seed) = options.random {
        let summaries = side.tensors.iter().map(|tensor| InputSummary::random(tensor, seed));
        let arrays = random::of_ports(&simulator.ports, seed, context)?;
        return Ok(Feed { arrays, summaries: summaries.collect(), ..Feed::default() });
    }
    if is_batch_of_pictures(&side, options) {
        let gathered = Gathered::of(&options.inputs, context)?;
        return Ok(Feed { findings: gathered.findings(), gathered, ..Feed::default() });
    }

    let files = side.arrange(&options.inputs, Order::Chosen, &options.named_inputs, context)?;
    let pixels = Pixels { are_given: options.pixels, range: options.pixel_range };
    let mut feed = Feed::default();
    for (file, port) in side.require_all(files)?.iter().zip(&simulator.ports) {
        let input = arrays::to_input(file, port, pixels);
        let Input { array, form, how } =
            input.map_err(|error| error.about(&file.path, simulator.format))?;
        feed.arrays.push(array);
        feed.summaries.push(InputSummary::new(&port.tensor, &file.path, form, how));
    }
    feed.findings = judge(simulator, &feed.arrays, options)?;
    Ok(feed)
}

/// The doubts about inputs, unless one is an error.
fn judge(
    simulator: &Simulator,
    inputs: &[Array],
    options: &RunOptions,
) -> Result<Vec<Finding>, Error> {
    let doubts = options.policy.judge(simulator.doubts(inputs));
    doubts.map_err(|error| error.about(&simulator.path, simulator.format))
}

/// Whether the inputs are a folder of pictures or several pictures, for a model with one input.
fn is_batch_of_pictures(side: &Side<'_>, options: &RunOptions) -> bool {
    let ([own_file], []) = (&side.file_names[..], &options.named_inputs[..]) else { return false };
    let is_folder = |source: &Source| {
        source.as_path().is_some_and(|path| path.is_dir() && !path.join(own_file).is_file())
    };
    match &options.inputs[..] {
        [] => false,
        [only] => is_folder(only),
        several => several
            .iter()
            .all(|source| is_folder(source) || picture::is_named_like_one(source.name())),
    }
}

/// The outputs as they are stored, for all pictures.
fn run_pictures(
    simulator: &mut Simulator,
    feed: &mut Feed,
    options: &RunOptions,
    context: &Context,
    mut trace: Option<&mut Trace<'_>>,
) -> Result<Vec<Array>, Error> {
    let pictures = &feed.gathered.pictures;
    simulator.model.announce(pictures.len());
    let mut outputs = vec![Vec::new(); simulator.outputs().len()];
    let mut treatments = BTreeMap::<String, usize>::new();
    let mut first_doubt = None;
    for (number, chunk) in pictures.chunks(PICTURES_AT_ONCE).enumerate() {
        let mut items = Vec::new();
        for Input { array, how, .. } in read_pictures(simulator, chunk, options, context)? {
            items.push(array);
            *treatments.entry(how).or_default() += 1;
        }
        let inputs = [stack(&simulator.ports[0].tensor, &items, chunk.len())?];
        first_doubt = first_doubt.or(judge(simulator, &inputs, options)?.pop());
        let results =
            run_items(simulator, &inputs, number * PICTURES_AT_ONCE, trace.as_deref_mut())?;
        outputs.iter_mut().zip(results).for_each(|(all, result)| all.push(result));
    }

    let treatments = treatments.into_iter().map(|(how, count)| format!("{count} x {how}"));
    let how = Vec::from_iter(treatments).join("; ");
    let path = match &options.inputs[..] {
        [folder] => folder.name().into(),
        several => format!("{} and {} more", several[0].name(), several.len() - 1),
    };
    feed.summaries.push(InputSummary::new(&simulator.inputs()[0], &path, InputForm::Picture, how));
    feed.findings.extend(first_doubt);
    let outputs = simulator.outputs().iter().zip(&outputs);
    outputs.map(|(tensor, chunks)| stack(tensor, chunks, pictures.len())).collect()
}

fn read_pictures(
    simulator: &Simulator,
    pictures: &[Picture],
    options: &RunOptions,
    context: &Context,
) -> Result<Vec<Input>, Error> {
    let port = &simulator.ports[0];
    let format = simulator.format;
    let read = |Picture { source, .. }: &Picture| {
        let input = arrays::from_picture(&source.read(context)?, port, options.pixel_range);
        input.map_err(|error| error.about(source.name(), format))
    };
    let mut inputs = Vec::new();
    base::Workers::available()
        .in_order(pictures, read, |input| input.map(|input| inputs.push(input)))?;
    Ok(inputs)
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
    if !options.has_expected() {
        return Ok(Vec::new());
    }
    let side = Side::of_ethos("output", simulator.outputs());
    let files = side.arrange(&options.expected, Order::Chosen, &options.named_expected, context)?;
    let mut expected = Vec::new();
    for (tensor, file) in side.tensors.iter().zip(side.require_all(files)?) {
        let read = arrays::to_array(&file, &Port { tensor: tensor.clone(), quantized: None });
        let (array, _) = read.map_err(|error| error.about(&file.path, simulator.format))?;
        expected.push(array);
    }
    Ok(expected)
}

fn layer_names(
    model: &Model,
    simulator: &Simulator,
    options: &RunOptions,
    context: &Context,
    findings: &mut Vec<Finding>,
) -> Result<Names, Error> {
    let beside = || debug_database::beside(model).filter(|_| !options.on_cpu);
    let Some(database) = options.debug_database.clone().or_else(beside) else {
        return Ok(Names::new());
    };
    let parts = simulator.model.programs.iter().enumerate().filter_map(|(position, program)| {
        let results = program.as_ref()?.operations().filter(|it| it.result().is_some());
        Some((position, results.map(|it| it.offset()).collect()))
    });
    debug_database::read(&database, parts.collect(), context, findings)
}

/// With one too many or too few, every name could be its neighbour's.
fn check_labels(labels: &[String], outputs: &[OutputSummary]) -> Result<(), Error> {
    let lengths: Vec<_> = outputs.iter().filter_map(OutputSummary::classes).collect();
    match lengths.first() {
        _ if lengths.contains(&labels.len()) => Ok(()),
        Some(&classes) => Err(Usage::LabelCount { labels: labels.len(), classes }.into()),
        None => Err(Usage::LabelsWithoutClasses.into()),
    }
}
