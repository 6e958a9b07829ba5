//! `run` for an Ethos-U model.

use super::classes::{self, Picture};
use super::trace::{self, Trace};
use super::{Folders, OutputSummary, Run, RunOptions, cases};
use crate::ask::run::binding::{self, Port};
use crate::ask::run::ethos::Simulator;
use crate::ask::run::layers::Names;
use crate::ask::run::summary::{self, summarise};
use crate::ask::run::{arrange, arrays, compare, random};
use crate::finding::code;
use crate::host::debug_database;
use crate::host::description::decode;
use crate::{Array, Context, Error, Finding, Source, Tensor};

/// How many pictures are in memory at once.
const PICTURES_AT_ONCE: usize = 64;

pub fn run(
    mut simulator: Simulator,
    model: &Source,
    options: &RunOptions,
    context: &Context,
) -> Result<Run, Error> {
    let options = &in_order(&simulator, options)?;
    let (path, format) = (simulator.path.clone(), simulator.format);
    let mut findings = simulator.warnings.clone();
    let unused = [
        ("choosing the instructions to trace", !options.trace_at.is_empty()),
        ("the search for a NaN", options.find_nan),
        ("the metaneff", options.metaneff.is_some()),
    ];
    findings.extend(unused.into_iter().filter(|it| it.1).map(|it| Finding::unused(it.0, format)));
    let has_no_files = options.inputs.is_empty() && options.expected.is_empty();
    let is_self_test = has_no_files && options.random.is_none() && !simulator.cases.is_empty();
    options.check(is_self_test)?;
    let (own_inputs, pictures, expected) = if is_self_test {
        let [inputs, expected] =
            cases::batch(&simulator.cases).map_err(|it| it.about(&path, format))?;
        binding::check_count("expected", simulator.outputs().iter(), expected.len())?;
        (Some(inputs), Vec::new(), expected)
    } else if let Some(seed) = options.random {
        let inputs = random::arrays(simulator.inputs().iter().enumerate(), seed, context)?;
        (Some(inputs), Vec::new(), read_expected(&simulator, options, context)?)
    } else {
        (
            None,
            batch_of_pictures(&simulator, options)?,
            read_expected(&simulator, options, context)?,
        )
    };
    let cases_checked = is_self_test.then_some(simulator.cases.len());
    let labels = options.labels.as_ref().map(|labels| labels.read(context)).transpose()?;
    let labels = labels.map_or_else(Vec::new, |text| summary::labels(&decode(&text)));
    let references =
        options.reference.as_ref().map(|it| trace::read_references(it, context)).transpose()?;

    let folders = Folders::create(options, context)?;
    let trace_folder = folders.trace();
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
    if let Some(folder) = &folders.output {
        for (index, array) in arrays.iter().enumerate() {
            folder.add_bytes(&format!("output{index}.npy"), &array.to_npy())?;
        }
    }
    folders.commit(format)?;
    let run = Run::new(path, format, outputs, findings);
    Ok(Run { labels, pictures, accuracy, layers_compared, cases_checked, ..run })
}

/// The options, with the files that are given by name put in their places.
fn in_order(simulator: &Simulator, options: &RunOptions) -> Result<RunOptions, Error> {
    let place = |what, tensors, files: &[Source], named: &[(String, Source)]| match named {
        [] => Ok(files.into()),
        _ => arrange::all(what, tensors, arrange::files(what, tensors, files, named)?),
    };
    let inputs = place("input", simulator.inputs(), &options.inputs, &options.named_inputs)?;
    if options.random.is_some() && !inputs.is_empty() {
        return Err(Error::Usage("an Ethos-U model takes random inputs or files, not both".into()));
    }
    let expected =
        place("output", simulator.outputs(), &options.expected, &options.named_expected)?;
    Ok(RunOptions { inputs, expected, ..options.clone() })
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
        arrays::to_input(arrays::read(file, context)?, port, options.pixel_range)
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
    let fault = match lengths.first() {
        _ if lengths.contains(&labels.len()) => return Ok(()),
        Some(classes) => {
            format!("there are {} labels, but the model has {classes} classes", labels.len())
        }
        None => "there are labels, but no output of the model is a vector of classes".into(),
    };
    Err(Error::Usage(fault))
}
