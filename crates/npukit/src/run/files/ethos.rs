//! `run` for an Ethos-U model.

use std::collections::BTreeMap;

use ethosu::stream::Operation;

use super::pictures::{Gathered, Picture};
use super::trace::{self, LayerTrace};
use super::{Folders, OutputSummary, Run, RunOptions, cases, classes};
use crate::debug_database::{Names, PartToName};
use crate::finding::code;
use crate::output::OutputFolder;
use crate::run::arrange::{Order, Side};
use crate::run::arrays::{self, Input, Pixels};
use crate::run::binding::{self, Port};
use crate::run::ethos::EthosSimulator;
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
    mut simulator: EthosSimulator,
    model: &Model,
    options: &RunOptions,
    context: &Context,
) -> Result<Run, Error> {
    let is_self_test = options.gives_no_data() && !simulator.cases.is_empty();
    check_options(options, is_self_test)?;
    let (mut feed, expected) = if is_self_test {
        own_cases(&simulator)?
    } else {
        (feed(&simulator, options, context)?, read_expected(&simulator, options, context)?)
    };
    let labels = read_labels(options, context)?;
    let references = options.reference.as_ref();
    let references =
        references.map(|folder| trace::read_references(folder, context)).transpose()?;

    let mut findings = simulator.warnings.clone();
    let folders = Folders::create(options, context)?;
    let runnable = simulator.model.clone();
    let names;
    let mut trace = None;
    if folders.trace().is_some() || references.is_some() {
        names = layer_names(model, &simulator, options, context, &mut findings)?;
        trace = Some(LayerTrace::new(&runnable, &names, folders.trace(), references.is_some()));
    }
    let stored = if feed.gathered.pictures.is_empty() {
        run_items(&mut simulator, &feed.arrays, 0, trace.as_mut())?
    } else {
        run_pictures(&mut simulator, &mut feed, options, context, trace.as_mut())?
    };

    for ((tensor, found), expected) in simulator.outputs().iter().zip(&stored).zip(&expected) {
        findings.extend(compare::output(tensor, found, expected, options.bounds()));
    }
    let layers_compared =
        trace.zip(references).map(|(trace, references)| trace.compare(&references, &mut findings));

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
        save(folder, &Side::of_ethos("output", simulator.outputs()), &arrays)?;
        if options.random.is_some() {
            save(folder, &Side::of_ethos("input", simulator.inputs()), &feed.arrays)?;
        }
    }
    folders.commit(simulator.format)?;
    Ok(Run {
        inputs: feed.summaries,
        outputs,
        labels,
        pictures,
        passed_over: feed.gathered.passed_over(),
        accuracy,
        layers_compared,
        cases_checked: is_self_test.then_some(simulator.cases.len()),
        ..Run::new(simulator.path.clone(), simulator.format, findings, &options.policy)
    })
}

fn check_options(options: &RunOptions, is_self_test: bool) -> Result<(), Error> {
    options.check(is_self_test)?;
    if options.find_nan {
        return Err(Usage::NanSearchOnEthos.into());
    }
    if options.random.is_some() && options.has_inputs() {
        return Err(Usage::RandomAndFiles.into());
    }
    Ok(())
}

/// Returns the inputs and the expected outputs of a `.bpte`'s own test cases.
fn own_cases(simulator: &EthosSimulator) -> Result<(Feed, Vec<Array>), Error> {
    let [arrays, expected] = cases::batch(&simulator.cases)
        .map_err(|error| error.about(&simulator.path, simulator.format))?;
    binding::check_count("expected", simulator.outputs().iter(), expected.len())?;
    Ok((Feed { arrays, ..Feed::default() }, expected))
}

fn read_labels(options: &RunOptions, context: &Context) -> Result<Vec<String>, Error> {
    let Some(file) = &options.labels else { return Ok(Vec::new()) };
    Ok(summary::labels(&decode(&file.read(context)?)))
}

fn save(folder: &OutputFolder, side: &Side<'_>, arrays: &[Array]) -> Result<(), Error> {
    for (name, array) in side.file_names.iter().zip(arrays) {
        folder.add_bytes(name, &array.to_npy())?;
    }
    Ok(())
}

fn unused(options: &RunOptions, feed: &Feed, simulator: &EthosSimulator) -> Vec<Finding> {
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
        let message = "converting pixels had no effect: no input file is a uint8 array, or raw \
            data with one byte for each element";
        notes.push(code::OPTION_UNUSED.found(message));
    } else if options.pixel_range.is_some() && !has_pixels {
        let message = "the range of pixels had no effect: no input is a picture";
        notes.push(code::OPTION_UNUSED.found(message));
    }
    notes
}

fn feed(
    simulator: &EthosSimulator,
    options: &RunOptions,
    context: &Context,
) -> Result<Feed, Error> {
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

/// Returns the doubts about the inputs, or fails if one of them is an error.
fn judge(
    simulator: &EthosSimulator,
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
    simulator: &mut EthosSimulator,
    feed: &mut Feed,
    options: &RunOptions,
    context: &Context,
    mut trace: Option<&mut LayerTrace<'_>>,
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
        for (chunks, result) in outputs.iter_mut().zip(results) {
            chunks.push(result);
        }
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
    simulator: &EthosSimulator,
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
    simulator: &mut EthosSimulator,
    inputs: &[Array],
    first_item: usize,
    trace: Option<&mut LayerTrace<'_>>,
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
    simulator: &EthosSimulator,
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
    simulator: &EthosSimulator,
    options: &RunOptions,
    context: &Context,
    findings: &mut Vec<Finding>,
) -> Result<Names, Error> {
    let beside = || if options.on_cpu { None } else { debug_database::beside(model) };
    let Some(database) = options.debug_database.clone().or_else(beside) else {
        return Ok(Names::new());
    };
    let parts = simulator.model.programs.iter().enumerate().filter_map(|(position, program)| {
        let results =
            program.as_ref()?.operations().filter(|operation| operation.result().is_some());
        Some(PartToName { position, offsets: results.map(Operation::offset).collect() })
    });
    debug_database::read(&database, parts.collect(), context, findings)
}

/// Fails unless there is a label for each class. With one too many or too few, every class could
/// get its neighbour's name.
fn check_labels(labels: &[String], outputs: &[OutputSummary]) -> Result<(), Error> {
    let lengths: Vec<_> = outputs.iter().filter_map(OutputSummary::classes).collect();
    match lengths.first() {
        _ if lengths.contains(&labels.len()) => Ok(()),
        Some(&classes) => Err(Usage::LabelCount { labels: labels.len(), classes }.into()),
        None => Err(Usage::LabelsWithoutClasses.into()),
    }
}
