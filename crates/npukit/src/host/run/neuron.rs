//! `run` for a NEFF.

use neff::metaneff::MetaNeff;
use neff::{Core, Position};

use super::selector::Selector;
use super::{Folders, Run, RunOptions};
use crate::ask::info::metaneff::HostNames;
use crate::ask::run::binding::listed;
use crate::ask::run::neuron::{Simulator, Trace, binding};
use crate::ask::run::summary::summarise;
use crate::ask::run::{arrange, random};
use crate::file_name::file_names;
use crate::finding::code;
use crate::host::output::OutputFolder;
use crate::{Array, Context, Error, Finding, Format, Source, Tensor};

pub fn run(
    mut simulator: Simulator,
    options: &RunOptions,
    context: &Context,
) -> Result<Run, Error> {
    options.check(false)?;
    if let Some(file) = &options.metaneff {
        let metaneff = MetaNeff::parse(&file.read(context)?);
        let metaneff = metaneff
            .map_err(|it| Error::from(Finding::from(it)).about(file.name(), Format::Metaneff))?;
        HostNames::of(&metaneff).give_to(&mut simulator.inputs);
    }
    let selectors = options.trace_at.iter().map(|text| selector(text, &simulator));
    let selectors = selectors.collect::<Result<Vec<_>, _>>()?;
    let expected =
        arrange::files("output", &simulator.outputs, &options.expected, &options.named_expected)?;
    let expected = read_each(&simulator.outputs, &expected, context)?;
    let inputs = inputs(&simulator.inputs, options, context)?;

    let folders = Folders::create(options, context)?;
    let mut trace = folders.trace().map(|folder| Files { folder, selectors });
    let trace = trace.as_mut().map(|trace| trace as &mut dyn Trace);
    let (arrays, not_finite) = simulator.run(&inputs, trace, options.find_nan)?;
    let results = || simulator.outputs.iter().zip(&arrays);
    if let Some(folder) = &folders.output {
        let names = file_names(simulator.outputs.iter().map(|tensor| &*tensor.name), ".npy");
        for (name, array) in names.iter().zip(&arrays) {
            folder.add_bytes(name, &array.to_npy())?;
        }
    }
    folders.commit(Format::Neff)?;

    let mut findings = Vec::from_iter(not_finite.into_iter().chain(unused(options)));
    findings.extend(results().zip(&expected).filter_map(|((tensor, found), expected)| {
        binding::compare(tensor, found, expected.as_ref()?, options.tolerance)
    }));
    let compared = expected.iter().flatten().count();
    if options.has_expected() && compared < expected.len() {
        let others =
            simulator.outputs.iter().zip(&expected).filter(|it| it.1.is_none()).map(|it| it.0);
        findings.push(
            code::RUN_PARTLY_COMPARED
                .found(format!("nothing was compared with {}", listed(others))),
        );
    }
    Ok(Run {
        outputs_compared: options.has_expected().then_some(compared),
        instructions: Some(simulator.instructions()),
        ..Run::new(
            simulator.path.clone(),
            Format::Neff,
            results().map(summarise).collect(),
            findings,
        )
    })
}

fn unused(options: &RunOptions) -> impl Iterator<Item = Finding> + use<> {
    let given = [
        ("dequantising", options.dequantize),
        ("the labels", options.labels.is_some()),
        ("the range of pixels", options.pixel_range.is_some()),
        ("the reference folder", options.reference.is_some()),
        ("the debug database", options.debug_database.is_some()),
    ];
    given.into_iter().filter(|it| it.1).map(|it| Finding::unused(it.0, Format::Neff))
}

fn inputs(
    tensors: &[Tensor],
    options: &RunOptions,
    context: &Context,
) -> Result<Vec<Array>, Error> {
    let files = arrange::files("input", tensors, &options.inputs, &options.named_inputs)?;
    let mut made = match options.random {
        Some(seed) => random::arrays(
            tensors.iter().enumerate().filter(|it| files[it.0].is_none()),
            seed,
            context,
        )?,
        None => arrange::all("input", tensors, files.clone()).map(|_| Vec::new())?,
    }
    .into_iter();
    Ok(read_each(tensors, &files, context)?
        .into_iter()
        .filter_map(|it| it.or_else(|| made.next()))
        .collect())
}

fn read_each(
    tensors: &[Tensor],
    files: &[Option<Source>],
    context: &Context,
) -> Result<Vec<Option<Array>>, Error> {
    let read = |tensor, file: &Source| {
        binding::read(tensor, file.read(context)?)
            .map_err(|error| error.about(file.name(), Format::Neff))
    };
    tensors
        .iter()
        .zip(files)
        .map(|(tensor, file)| file.as_ref().map(|it| read(tensor, it)).transpose())
        .collect()
}

fn selector<'a>(text: &'a str, simulator: &Simulator) -> Result<Selector<'a>, Error> {
    let selector = Selector::parse(text)?;
    match simulator.has_slot(|core, at| selector.selects(core, at)) {
        true => Ok(selector),
        false => {
            Err(Error::Usage(format!("no instruction is at {text}; `npukit disasm` lists them")))
        }
    }
}

struct Files<'a> {
    folder: &'a OutputFolder,
    /// None means all.
    selectors: Vec<Selector<'a>>,
}

impl Trace for Files<'_> {
    fn wants(&self, core: &Core<'_>, at: Position) -> bool {
        self.selectors.is_empty() || self.selectors.iter().any(|it| it.selects(core, at))
    }

    fn save(&mut self, core: &Core<'_>, at: Position, arrays: Vec<Array>) -> Result<(), Error> {
        for (index, array) in arrays.iter().enumerate() {
            let descriptor = if arrays.len() > 1 { format!("_{index}") } else { String::new() };
            let name = format!(
                "{}_{}_{:06}_{}{descriptor}",
                core.name(),
                at.engine,
                at.slot,
                core.mnemonic(at)
            );
            self.folder.add_bytes(&arrange::file_name(&name), &array.to_npy())?;
        }
        Ok(())
    }
}
