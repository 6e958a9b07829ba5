//! A run on the files that a user drops on a page, all together or one after the other.

mod choice;

use std::collections::HashSet;

use self::choice::{Choice, last_ending_in, rank_of};
use super::arrange::{Side, rank_folder};
use super::arrays::{self, Input, Pixels};
use super::binding::BatchAxis;
use super::given::{self, GivenFile};
use super::neuron::binding;
use super::neuron::weights::DefaultInput;
use super::summary::{summarise, vector_length};
use super::{InputSummary, Loaded, OutputSummary, Simulator, SimulatorOptions, labels};
use crate::file_name::extension;
use crate::{Array, Context, Error, Finding, Format, Model, Source, Usage};

const SEED: u64 = 0;
const LABELS: &str = "txt";
const WEIGHTS: &str = "safetensors";

/// What a user has given a model.
pub struct Dropped {
    /// The files of each drop, from the first to the last.
    pub drops: Vec<Vec<Source>>,
    /// How many of those had come when random input was last asked for, if it was.
    pub random_after: Option<usize>,
    /// Whether bytes and uint8 arrays are pixel values.
    pub are_pixels: bool,
    pub metaneff: Option<Source>,
}

#[derive(Default)]
pub struct Outcome {
    pub inputs: Vec<InputSummary>,
    /// The path of each item, for a batch of pictures.
    pub pictures: Vec<String>,
    /// With an error among them, there are no outputs.
    pub findings: Vec<Finding>,
    /// Those of each rank in turn.
    pub outputs: Vec<OutputSummary>,
    pub labels: Vec<String>,
    /// Each output as a `.npy`, with its name.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Dropped {
    /// `None` if there are labels or weights, but no input yet.
    pub fn run(&self, model: &Model) -> Result<Option<Outcome>, Error> {
        let context = &model.context;
        let weights = last_ending_in(&self.drops, WEIGHTS);
        let options =
            SimulatorOptions { weights, metaneff: self.metaneff.clone(), ..Default::default() };
        let mut simulator = model.simulator_with(options.clone())?;
        let mut outcome = Outcome::default();
        if let Some(file) = last_ending_in(&self.drops, LABELS).pop() {
            let counts = Vec::from_iter(simulator.outputs().iter().filter_map(vector_length));
            outcome.labels = labels::read(&file, &counts, context)?;
        }
        let drops = self.inputs();
        let needs_input = !simulator.required_inputs().is_empty();
        if needs_input && drops.is_empty() && self.random_after.is_none() {
            return Ok(None);
        }

        let ranks = rank_count(&simulator, &drops, options.weights.len())?;
        simulator.expect_ranks(ranks)?;
        let mut given = Vec::new();
        for rank in 0..ranks {
            let mut places = match &drops[..] {
                [] if self.random_after.is_some() => random(&simulator)?,
                _ => self.read(&simulator, &drops, rank, &mut outcome.pictures, context)?,
            };
            fill_defaults(&simulator, rank, &mut places)?;
            let (arrays, summaries): (Vec<_>, Vec<_>) = places.into_iter().flatten().unzip();
            outcome.findings.extend(simulator.doubts(&arrays));
            outcome.add_inputs(summaries);
            given.push(arrays);
        }
        let results = match simulator.run_ranks(&Vec::from_iter(given.iter().map(Vec::as_slice))) {
            Ok(results) => results,
            // A failure too must say what it was the result of.
            Err(error) => {
                return Ok(Some(Outcome { findings: error.into_verdict()?.findings, ..outcome }));
            }
        };
        let [_, side] = simulator.sides();
        for (rank, arrays) in results.iter().enumerate() {
            outcome.add_outputs(&side, (ranks > 1).then_some(rank), arrays);
        }
        Ok(Some(outcome))
    }

    /// The drops that have inputs, since random input was last asked for.
    fn inputs(&self) -> Vec<Vec<Source>> {
        let is_input = |file: &&Source| ![LABELS, WEIGHTS].contains(&&*extension(file.name()));
        let recent = self.drops.iter().skip(self.random_after.unwrap_or(0));
        let inputs = recent.map(|files| Vec::from_iter(files.iter().filter(is_input).cloned()));
        inputs.filter(|files| !files.is_empty()).collect()
    }

    fn read(
        &self,
        simulator: &Simulator,
        drops: &[Vec<Source>],
        rank: usize,
        pictures: &mut Vec<String>,
        context: &Context,
    ) -> Result<Places, Error> {
        let [side, _] = simulator.sides();
        let required = simulator.required_inputs();
        let choice = Choice::of(drops, rank, &side, required.len());
        if side.tensors.len() == 1 && choice.are_pictures() {
            pictures.extend(choice.files.iter().map(|file| file.name().into()));
            return Ok(vec![Some(self.batch(simulator, &choice.files, context)?)]);
        }
        let optional = (0..side.tensors.len()).filter(|position| !required.contains(position));
        let side = side.with_optional(optional.collect());
        let files =
            side.arrange(&choice.files, choice.order, &[], context)?.into_iter().enumerate();
        let read = |(position, file): (usize, Option<GivenFile>)| {
            file.map(|file| self.input(simulator, position, file)).transpose()
        };
        files.map(read).collect()
    }

    fn batch(
        &self,
        simulator: &Simulator,
        files: &[Source],
        context: &Context,
    ) -> Result<Filled, Error> {
        let read = |file| self.input(simulator, 0, given::read_one(file, context)?);
        let (first, summary) = read(&files[0])?;
        let mut data = first.data().to_vec();
        for file in &files[1..] {
            data.extend_from_slice(read(file)?.0.data());
        }
        let shape = BatchAxis::Replacing(files.len() as u64).shape_of(&simulator.inputs()[0]);
        let path = Some(format!("{} and {} more", files[0].name(), files.len() - 1));
        Ok((Array::new(first.dtype(), shape, data)?, InputSummary { path, ..summary }))
    }

    fn input(
        &self,
        simulator: &Simulator,
        position: usize,
        file: GivenFile,
    ) -> Result<Filled, Error> {
        let tensor = &simulator.inputs()[position];
        let Loaded::Ethos(ethos) = &simulator.loaded else { return binding::read(tensor, file) };
        let pixels = Pixels { are_given: self.are_pixels, ..Pixels::default() };
        let Input { array, form, how } = arrays::to_input(&file, &ethos.ports[position], pixels)
            .map_err(|error| error.about(&file.path, Format::Unknown))?;
        Ok((array, InputSummary::new(tensor, &file.path, form, how)))
    }
}

/// An input's value, and where that comes from.
type Filled = (Array, InputSummary);
/// One for each input.
type Places = Vec<Option<Filled>>;

fn rank_count(
    simulator: &Simulator,
    drops: &[Vec<Source>],
    checkpoints: usize,
) -> Result<usize, Error> {
    let ranks = drops.last().into_iter().flatten().filter_map(rank_of);
    let given = ranks.max().map_or(0, |last| last.min(neff::exec::MAX_RANKS) + 1);
    match (simulator.ranks(), given.max(checkpoints)) {
        (Some(needed), _) if given > needed => Err(Usage::RankCount { given, needed }.into()),
        (None, 0) => Err(Usage::UnknownRanks.into()),
        (Some(count), _) | (None, count) => Ok(count),
    }
}

/// For every input but the weights.
fn random(simulator: &Simulator) -> Result<Places, Error> {
    let is_weight =
        |position| simulator.ranks.first().is_some_and(|rank| rank.defaults.has(position));
    let pairs = simulator.random_inputs(SEED)?.into_iter().zip(simulator.inputs()).enumerate();
    let place = |(position, (array, tensor))| {
        (!is_weight(position)).then(|| (array, InputSummary::random(tensor, SEED)))
    };
    Ok(pairs.map(place).collect())
}

/// Gives each empty place its weight, or zeros if it is a state. It fails if any is left.
fn fill_defaults(simulator: &Simulator, rank: usize, places: &mut Places) -> Result<(), Error> {
    let state = simulator.ranks.get(rank);
    let mut lacking = Vec::new();
    for (position, (place, tensor)) in places.iter_mut().zip(simulator.inputs()).enumerate() {
        match state.filter(|state| state.supplies(position)) {
            _ if place.is_some() => {}
            Some(state) => {
                let weight = state.defaults.get(position).cloned();
                let default = weight.map_or_else(|| DefaultInput::zeros(tensor), Ok)?;
                *place = Some((default.array, default.summary));
            }
            None => lacking.push(tensor.name.clone()),
        }
    }
    let no_file = |tensors| Usage::NoFileFor { side: "input", tensors };
    match state {
        _ if lacking.is_empty() => Ok(()),
        Some(state) => Err(state.defaults.explain(lacking, no_file)),
        None => Err(no_file(lacking).into()),
    }
}

impl Outcome {
    /// What a rank has from the same place as an earlier one is listed once.
    fn add_inputs(&mut self, mut summaries: Vec<InputSummary>) {
        let earlier = HashSet::<_>::from_iter(self.inputs.iter().map(|own| (&own.name, &own.path)));
        summaries.retain(|own| !earlier.contains(&(&own.name, &own.path)));
        self.inputs.extend(summaries);
    }

    fn add_outputs(&mut self, side: &Side<'_>, rank: Option<usize>, arrays: &[Array]) {
        for ((tensor, name), array) in side.tensors.iter().zip(&side.file_names).zip(arrays) {
            self.outputs.push(OutputSummary { rank, ..summarise((tensor, array)) });
            // A download has no folder.
            let name = rank.map_or(name.clone(), |rank| format!("{}_{name}", rank_folder(rank)));
            self.files.push((name, array.to_npy()));
        }
    }
}
