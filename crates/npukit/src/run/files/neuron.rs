//! `run` for a NEFF.

use base::DType;
use neff::metaneff::MetaNeff;
use neff::{Core, Position};

use super::selector::Selector;
use super::{Folders, Run, RunOptions};
use crate::file_name::file_name;
use crate::finding::{code, unused_options};
use crate::info::metaneff::HostNames;
use crate::output::OutputFolder;
use crate::run::arrange::{Order, Side};
use crate::run::binding::names;
use crate::run::neuron::{InstructionTrace, NeuronSimulator, Results, binding};
use crate::run::summary::summarise;
use crate::run::{InputForm, InputSummary, random};
use crate::text::listed;
use crate::{Array, Context, Error, Finding, Format, Usage};

pub fn run(
    mut simulator: NeuronSimulator,
    options: &RunOptions,
    context: &Context,
) -> Result<Run, Error> {
    options.check(false)?;
    if options.reference.is_some() {
        return Err(Usage::ReferenceForNeff.into());
    }
    if let Some(file) = &options.metaneff {
        let metaneff = MetaNeff::parse(&file.read(context)?);
        let metaneff =
            metaneff.map_err(|fault| Error::from(fault).about(file.name(), Format::Metaneff))?;
        HostNames::of(&metaneff).give_to(&mut simulator.inputs);
    }
    let selectors = options.trace_at.iter().map(|text| selector(text, &simulator));
    let selectors = selectors.collect::<Result<Vec<_>, _>>()?;
    let [input_side, output_side] = Side::of_neff(&simulator.inputs, &simulator.outputs);
    let expected = read_expected(&output_side, options, context)?;
    let (inputs, summaries) = read_inputs(&input_side, options, context)?;
    let doubts = options.policy.judge(simulator.doubts(&inputs));
    let mut findings = doubts.map_err(|error| error.about(&simulator.path, Format::Neff))?;

    let mut folders = Folders::create(options, context)?;
    let mut trace = folders.trace().map(|folder| Files { folder, selectors });
    let trace = trace.as_mut().map(|trace| trace as &mut dyn InstructionTrace);
    let Results { outputs, mut faults, not_finite } =
        simulator.run(&inputs, trace, options.find_nan)?;
    options.policy.apply(&mut faults);
    if faults.iter().any(Finding::is_error) {
        // They are not what a chip would give, and a later step must not take them for that.
        folders.drop_outputs();
    } else if let Some(folder) = &folders.output {
        for (name, array) in output_side.file_names.iter().zip(&outputs) {
            folder.add_bytes(name, &array.to_npy())?;
        }
        save_random_inputs(folder, &input_side, inputs, &summaries)?;
    }
    folders.commit(Format::Neff)?;

    findings.extend(faults);
    findings.extend(not_finite);
    findings.extend(compare(&output_side, &outputs, &expected, options));
    findings.extend(simulator.allowed.iter().cloned());
    findings.extend(unused(options));
    Ok(Run {
        inputs: summaries,
        outputs: simulator.outputs.iter().zip(&outputs).map(summarise).collect(),
        outputs_compared: options.has_expected().then(|| expected.iter().flatten().count()),
        instructions: Some(simulator.instructions()),
        ..Run::new(simulator.path.clone(), Format::Neff, findings, &options.policy)
    })
}

fn unused(options: &RunOptions) -> Vec<Finding> {
    let given = [
        ("dequantising", options.dequantize),
        ("the labels", options.labels.is_some()),
        ("taking bytes as pixels", options.pixels),
        ("the range of pixels", options.pixel_range.is_some()),
        ("the debug database", options.debug_database.is_some()),
    ];
    unused_options(&given, Format::Neff)
}

fn read_inputs(
    side: &Side<'_>,
    options: &RunOptions,
    context: &Context,
) -> Result<(Vec<Array>, Vec<InputSummary>), Error> {
    let files = side.arrange(&options.inputs, Order::Chosen, &options.named_inputs, context)?;
    let Some(seed) = options.random else {
        let pairs = side.tensors.iter().zip(side.require_all(files)?);
        return pairs.map(|(tensor, file)| binding::read(tensor, file)).collect();
    };
    let missing =
        side.tensors.iter().enumerate().filter(|(position, _)| files[*position].is_none());
    let mut made = random::arrays(missing, seed, context)?.into_iter();
    let inputs = side.tensors.iter().zip(files).filter_map(|(tensor, file)| match file {
        Some(file) => Some(binding::read(tensor, file)),
        None => Some(Ok((made.next()?, InputSummary::random(tensor, seed)))),
    });
    inputs.collect()
}

fn save_random_inputs(
    folder: &OutputFolder,
    side: &Side<'_>,
    inputs: Vec<Array>,
    summaries: &[InputSummary],
) -> Result<(), Error> {
    for (position, array) in inputs.into_iter().enumerate() {
        if summaries[position].form == InputForm::Random {
            let (dtype, shape) = binding::layout(&side.tensors[position]);
            let array = match dtype {
                DType::Bfloat16 => binding::array(dtype, shape, array.data().into())?,
                _ => array,
            };
            folder.add_bytes(&side.file_names[position], &array.to_npy())?;
        }
    }
    Ok(())
}

fn read_expected(
    side: &Side<'_>,
    options: &RunOptions,
    context: &Context,
) -> Result<Vec<Option<Array>>, Error> {
    let files = side.arrange(&options.expected, Order::Chosen, &options.named_expected, context)?;
    let mut arrays = Vec::new();
    for (tensor, file) in side.tensors.iter().zip(files) {
        let read = file.map(|file| binding::read(tensor, file)).transpose()?;
        arrays.push(read.map(|(array, _)| array));
    }
    Ok(arrays)
}

fn compare(
    side: &Side<'_>,
    outputs: &[Array],
    expected: &[Option<Array>],
    options: &RunOptions,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut uncompared = Vec::new();
    for ((tensor, found), expected) in side.tensors.iter().zip(outputs).zip(expected) {
        match expected {
            Some(expected) => {
                findings.extend(binding::compare(tensor, found, expected, options.bounds()));
            }
            None => uncompared.push(tensor),
        }
    }
    if options.has_expected() && !uncompared.is_empty() {
        let message = format!("nothing was compared with {}", listed(&names(uncompared)));
        findings.push(code::RUN_PARTLY_COMPARED.found(message));
    }
    findings
}

fn selector<'a>(text: &'a str, simulator: &NeuronSimulator) -> Result<Selector<'a>, Error> {
    let selector = Selector::parse(text)?;
    if simulator.has_slot(|core, at| selector.selects(core, at)) {
        Ok(selector)
    } else {
        Err(Usage::NoInstructionAt { text: text.into() }.into())
    }
}

struct Files<'a> {
    folder: &'a OutputFolder,
    /// An empty list selects every instruction.
    selectors: Vec<Selector<'a>>,
}

impl InstructionTrace for Files<'_> {
    fn wants(&self, core: &Core<'_>, at: Position) -> bool {
        self.selectors.is_empty()
            || self.selectors.iter().any(|selector| selector.selects(core, at))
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
            self.folder.add_bytes(&file_name(&name, ".npy"), &array.to_npy())?;
        }
        Ok(())
    }
}
