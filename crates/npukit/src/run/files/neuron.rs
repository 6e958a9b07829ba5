//! `run` for a NEFF.

use neff::exec::Random;

use super::accuracy::Scorer;
use super::item_files::ItemFiles;
use super::neuron_inputs::RankInputs;
use super::neuron_items::Items;
use super::neuron_outputs::RankOutputs;
use super::selector::Selector;
use super::slot_trace::SlotTrace;
use super::{Folders, Run, RunOptions, ranks};
use crate::finding::{code, unused_options};
use crate::output::OutputFolder;
use crate::run::arrange::{Side, of_rank};
use crate::run::neuron::weights::Consumer;
use crate::run::neuron::{InstructionTrace, NeuronSimulator, Results, Start, binding};
use crate::run::{InputForm, InputSummary};
use crate::{Array, Context, Error, Finding, Format, Tensor, Usage};

/// The runs of all ranks, and all that waits for their outputs.
struct Batch<'a> {
    simulator: &'a NeuronSimulator,
    options: &'a RunOptions,
    context: &'a Context,
    /// How many runs there are, if some input is a batch.
    length: Option<usize>,
    inputs: Vec<RankInputs>,
    outputs: Vec<RankOutputs<'a>>,
    scorer: Scorer,
    findings: Vec<Finding>,
}

pub fn run(
    simulator: NeuronSimulator,
    options: &RunOptions,
    context: &Context,
) -> Result<Run, Error> {
    options.check(false)?;
    if options.reference.is_some() {
        return Err(Usage::ReferenceForNeff.into());
    }
    let load_and_run = || load_and_run(&simulator, options, context);
    simulator.with_simulation(|simulation| simulation.while_proving(load_and_run))
}

fn load_and_run(
    simulator: &NeuronSimulator,
    options: &RunOptions,
    context: &Context,
) -> Result<Run, Error> {
    let selectors = options.trace_at.iter().map(|text| selector(text, simulator));
    let selectors = selectors.collect::<Result<Vec<_>, _>>()?;
    let ranks = ranks::of(simulator, options)?;
    let about = |error: Error| error.about(&simulator.path, Format::Neff);
    let mut batch = Batch::new(simulator, &ranks, options, context).map_err(about)?;

    let mut folders = Folders::create(options, context)?;
    let mut trace = folders.trace().map(|folder| SlotTrace::new(folder, selectors, &ranks));
    let is_sound = batch.run(trace.as_mut(), folders.output.as_ref()).map_err(about)?;
    if !is_sound {
        // They are not what a chip would give, and a later step must not take them for that.
        folders.drop_outputs();
    } else if let Some(folder) = &folders.output {
        let [side, _] = Side::of_neff(&simulator.inputs, &simulator.outputs);
        for (&rank, inputs) in ranks.iter().zip(&batch.inputs) {
            save_random_inputs(folder, &side, rank, inputs)?;
        }
    }
    folders.commit(Format::Neff)?;
    Ok(Run { ranks: ranks[0].map(|_| ranks.len()), ..batch.finish() })
}

impl<'a> Batch<'a> {
    fn new(
        simulator: &'a NeuronSimulator,
        ranks: &[Option<usize>],
        options: &'a RunOptions,
        context: &'a Context,
    ) -> Result<Self, Error> {
        let [input_side, output_side] = Side::of_neff(&simulator.inputs, &simulator.outputs);
        let defaults = simulator.default_inputs(ranks.len(), Consumer::Neff)?;
        let mut inputs = Vec::new();
        for (&rank, defaults) in ranks.iter().zip(&defaults) {
            inputs.push(RankInputs::read(&input_side.of_rank(rank), defaults, options, context)?);
        }
        let length = common_length(&simulator.inputs, &inputs)?;
        if length.is_some() && options.trace.is_some() {
            return Err(Usage::TraceOfBatch.into());
        }
        let outputs = ranks
            .iter()
            .map(|&rank| RankOutputs::new(&output_side, rank, length, options, context));
        let outputs = outputs.collect::<Result<_, _>>()?;

        let files = item_files(&inputs).next();
        let is_scored =
            options.classes.is_some() || options.min_accuracy.is_some() || files.is_some();
        let scorer = if is_scored {
            Scorer::new(&simulator.outputs, length.unwrap_or(1), files, options, context)?
        } else {
            Scorer::default()
        };
        let findings = Vec::from_iter(inputs.iter().find_map(|own| own.warning.clone()));
        Ok(Self { simulator, options, context, length, inputs, outputs, scorer, findings })
    }

    /// Returns false, and stops, after a run whose outputs a chip may not give.
    fn run(
        &mut self,
        mut trace: Option<&mut SlotTrace<'_>>,
        folder: Option<&OutputFolder>,
    ) -> Result<bool, Error> {
        let Self { simulator, options, context, .. } = *self;
        let runs = self.length.unwrap_or(1);
        context.expect_steps(
            simulator.instructions().saturating_mul((runs * self.inputs.len()) as u64),
        );
        for run in 0..runs {
            let inputs = self.inputs_of(run)?;
            let doubts = inputs.iter().flat_map(|own| simulator.doubts(own)).collect();
            self.note(run, options.policy.judge(doubts)?);
            let start = Start {
                ranks: &Vec::from_iter(inputs.iter().map(Vec::as_slice)),
                random: Random::Seeded(self.seed().wrapping_add(run as u64)),
            };
            let trace = trace.as_deref_mut().map(|trace| trace as &mut dyn InstructionTrace);
            let Results { outputs, mut faults, not_finite, .. } =
                simulator.run(start, trace, options.find_nan)?;
            options.policy.apply(&mut faults);
            let is_sound = !faults.iter().any(Finding::is_error);
            faults.extend(not_finite);
            self.note(run, faults);

            for (sink, arrays) in self.outputs.iter_mut().zip(&outputs) {
                sink.push(run, arrays, folder.filter(|_| is_sound), context)?;
            }
            self.scorer.add(&outputs[0]);
            if !is_sound {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn seed(&self) -> u64 {
        self.options.random.unwrap_or(0)
    }

    /// Those of each rank.
    fn inputs_of(&self, run: usize) -> Result<Vec<Vec<Array>>, Error> {
        let of_rank = |own: &RankInputs| {
            let pairs = own.items.iter().zip(&self.simulator.inputs);
            pairs.map(|(items, tensor)| items.item(tensor, run, self.context)).collect()
        };
        self.inputs.iter().map(of_rank).collect()
    }

    /// Keeps the findings of a kind that no earlier run had.
    fn note(&mut self, run: usize, mut findings: Vec<Finding>) {
        if self.length.is_some() {
            findings.retain(|finding| self.findings.iter().all(|known| known.code != finding.code));
            for finding in &mut findings {
                finding.message = format!("in run {run}, {}", finding.message);
            }
        }
        self.findings.extend(findings);
    }

    fn finish(self) -> Run {
        let seed = self.seed();
        let Self { simulator, options, length, inputs, outputs, scorer, mut findings, .. } = self;
        findings.extend(outputs.iter().flat_map(|own| own.findings(options.has_expected())));
        let score = scorer.finish(item_files(&inputs).next());
        findings.extend(score.findings);
        findings.extend(item_files(&inputs).flat_map(ItemFiles::findings));
        findings.extend(simulator.draws_random_numbers().then(|| {
            code::RUN_RANDOM.found(format!(
                "it draws random numbers, which come from seed {seed} and are not the chip's sequence"
            ))
        }));
        findings.extend(simulator.allowed.iter().cloned());
        findings.extend(unused(options, !score.labels.is_empty()));
        let compared = outputs.iter().map(RankOutputs::compared).sum();
        Run {
            passed_over: item_files(&inputs).flat_map(ItemFiles::passed_over).collect(),
            inputs: merged(inputs.into_iter().map(|own| own.summaries).collect()),
            outputs: outputs.into_iter().flat_map(RankOutputs::into_summaries).collect(),
            outputs_compared: options.has_expected().then_some(compared),
            labels: score.labels,
            pictures: score.files,
            accuracy: score.accuracy,
            runs: length,
            instructions: Some(simulator.instructions()),
            ..Run::new(simulator.path.clone(), Format::Neff, findings, &options.policy)
        }
    }
}

/// Those of the first rank.
fn item_files(ranks: &[RankInputs]) -> impl Iterator<Item = &ItemFiles> {
    ranks[0].items.iter().filter_map(Items::files)
}

/// It fails unless every input that is a batch has the same length.
fn common_length(tensors: &[Tensor], ranks: &[RankInputs]) -> Result<Option<usize>, Error> {
    let inputs = ranks.iter().flat_map(|own| tensors.iter().zip(&own.items));
    let mut batches = inputs.filter_map(|(tensor, items)| Some((&tensor.name, items.count()?)));
    let Some((first, length)) = batches.next() else { return Ok(None) };
    match batches.find(|&(_, own)| own != length) {
        Some((name, own)) => {
            let message = format!("{name} has a batch of {own}, but {first} one of {length}");
            Err(code::RUN_INPUT.found(message).into())
        }
        None => Ok(Some(length)),
    }
}

/// An input that every rank has from the same place is listed once.
fn merged(ranks: Vec<Vec<InputSummary>>) -> Vec<InputSummary> {
    let mut merged = Vec::new();
    for (position, first) in ranks[0].iter().enumerate() {
        let of_each = ranks.iter().map(|own| &own[position]);
        if of_each.clone().all(|own| own.path == first.path) {
            merged.push(first.clone());
        } else {
            merged.extend(
                of_each
                    .zip(0..)
                    .map(|(own, rank)| InputSummary { rank: Some(rank), ..own.clone() }),
            );
        }
    }
    merged
}

fn unused(options: &RunOptions, has_labels: bool) -> Vec<Finding> {
    let given = [
        ("dequantising", options.dequantize),
        ("the labels", options.labels.is_some() && !has_labels),
        ("taking bytes as pixels", options.pixels),
        ("the range of pixels", options.pixel_range.is_some()),
        ("the mean and deviation of pixels", !options.mean.is_empty() || !options.std.is_empty()),
        ("resizing", options.resize.is_some()),
        ("the debug database", options.debug_database.is_some()),
    ];
    unused_options(&given, Format::Neff)
}

fn save_random_inputs(
    folder: &OutputFolder,
    side: &Side<'_>,
    rank: Option<usize>,
    inputs: &RankInputs,
) -> Result<(), Error> {
    for (position, items) in inputs.items.iter().enumerate() {
        if let (Items::Same(array), InputForm::Random) = (items, inputs.summaries[position].form) {
            let (dtype, shape) = binding::layout(&side.tensors[position]);
            let array = match binding::bits_of(dtype) {
                Some(_) => binding::array(dtype, shape, array.data().into())?,
                None => array.clone(),
            };
            folder.add_bytes(&of_rank(rank, &side.file_names[position]), &array.to_npy())?;
        }
    }
    Ok(())
}

fn selector<'a>(text: &'a str, simulator: &NeuronSimulator) -> Result<Selector<'a>, Error> {
    let selector = Selector::parse(text)?;
    if simulator.has_slot(|core, at| selector.selects(core, at)) {
        Ok(selector)
    } else {
        Err(Usage::NoInstructionAt { text: text.into() }.into())
    }
}
