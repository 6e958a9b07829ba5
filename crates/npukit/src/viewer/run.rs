//! Runs the model on a user's files.

use super::{File, Reply};
use crate::ask::run::Loaded;
use crate::ask::run::arrange::Order;
use crate::ask::run::arrays::{self, Input, Pixels};
use crate::ask::run::neuron::binding;
use crate::ask::run::summary::{labels, summarise};
use crate::open::c_source;
use crate::open::name::extension;
use crate::render::page::{outputs, summary};
use crate::text::natural_key;
use crate::{Array, Context, Error, Format, InputSummary, Simulator, Source};

const SEED: u64 = 0;

/// A file that is named after an input goes to that one, and the others go in natural order. A
/// `.txt` has the classes' names. With no input at all, it is random.
pub fn run(
    model: &Source,
    mut files: Vec<File>,
    are_pixels: bool,
    context: &Context,
) -> Result<Reply, Error> {
    let mut simulator = Simulator::new(model, context)?;
    let texts = files.extract_if(.., |(name, _)| extension(name) == "txt");
    let (_, text) = texts.last().unwrap_or_default();
    let labels = labels(&std::io::read_to_string(c_source::decoded(&text[..]))?);
    let (inputs, summaries) = if files.is_empty() {
        let summaries = simulator.inputs().iter().map(|tensor| InputSummary::random(tensor, SEED));
        (simulator.random_inputs(SEED, context)?, summaries.collect())
    } else {
        read(&simulator, files, are_pixels, context)?
    };
    let arrays = simulator.run(&inputs)?;

    let [_, side] = simulator.sides();
    let results = Vec::from_iter(side.tensors.iter().zip(&arrays).map(summarise));
    let files = side.file_names.into_iter().zip(arrays.iter().map(Array::to_npy)).collect();
    Ok(Reply { files, ..Reply::default() }.with("outputs", |html| {
        outputs::inputs(html, &summaries);
        summary::notes(html, &simulator.doubts(&inputs));
        outputs::section(html, &results, &labels);
    }))
}

fn read(
    simulator: &Simulator,
    mut files: Vec<File>,
    are_pixels: bool,
    context: &Context,
) -> Result<(Vec<Array>, Vec<InputSummary>), Error> {
    files.sort_by_cached_key(|(name, _)| natural_key(name));
    let sources = Vec::from_iter(files.into_iter().map(|(name, bytes)| Source::bytes(name, bytes)));
    let [side, _] = simulator.sides();
    let files = side.require_all(side.arrange(&sources, Order::OfTheirNames, &[], context)?)?;
    let inputs = files.into_iter().enumerate().map(|(position, file)| {
        let tensor = &side.tensors[position];
        let Loaded::Ethos(ethos) = &simulator.loaded else { return binding::read(tensor, file) };
        let pixels = Pixels { are_given: are_pixels, range: None };
        let input = arrays::to_input(&file, &ethos.ports[position], pixels);
        let Input { array, form, how } =
            input.map_err(|error| error.about(&file.path, Format::Unknown))?;
        Ok((array, InputSummary::new(tensor, &file.path, form, how)))
    });
    inputs.collect()
}
