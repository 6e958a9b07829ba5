//! Runs the model on a user's files.

use super::{File, Reply};
use crate::ask::run::neuron::binding;
use crate::ask::run::summary::{labels, summarise};
use crate::ask::run::{Loaded, arrange, arrays};
use crate::open::c_source;
use crate::open::name::extension;
use crate::render::page::{outputs, summary};
use crate::text::natural_key;
use crate::{Array, Context, Error, Simulator, Source, Tensor};

/// A file that is named after an input goes to that one, and the others go in natural order. A
/// `.txt` has the classes' names. With no input at all, it is random.
pub fn run(model: &Source, mut files: Vec<File>, context: &Context) -> Result<Reply, Error> {
    let mut simulator = Simulator::new(model, context)?;
    let text =
        files.extract_if(.., |file| extension(&file.0) == "txt").last().unwrap_or_default().1;
    let labels = labels(&std::io::read_to_string(c_source::decoded(&text[..]))?);
    let (inputs, doubts) = match files.is_empty() {
        true => (simulator.random_inputs(0, context)?, Vec::new()),
        false => {
            let (inputs, are_pictures): (Vec<_>, Vec<_>) =
                read(&simulator, files, context)?.into_iter().unzip();
            let doubts = are_pictures.contains(&false).then(|| simulator.doubts(&inputs));
            (inputs, doubts.unwrap_or_default())
        }
    };
    let arrays = simulator.run(&inputs)?;

    let results = || simulator.outputs().iter().zip(&arrays);
    let file = |(index, (tensor, array)): (usize, (&Tensor, &Array))| match simulator.0 {
        Loaded::Ethos(_) => (format!("output{index}.npy"), array.to_npy()),
        Loaded::Neuron(_) => (arrange::file_name(&tensor.name), array.to_npy()),
    };
    let files = results().enumerate().map(file).collect();
    Ok(Reply { files, ..Reply::default() }.with("outputs", |html| {
        summary::notes(html, &doubts);
        outputs::section(html, &Vec::from_iter(results().map(summarise)), &labels);
    }))
}

/// Each input, and whether it was a picture.
fn read(
    simulator: &Simulator,
    mut files: Vec<File>,
    context: &Context,
) -> Result<Vec<(Array, bool)>, Error> {
    files.sort_by_cached_key(|file| natural_key(&file.0));
    let (tensors, mut unnamed, mut named) = (simulator.inputs(), Vec::new(), Vec::new());
    for (name, bytes) in files {
        let is_its_file =
            |it: &&Tensor| it.key.iter().chain([&it.name]).any(|it| arrange::file_name(it) == name);
        match (tensors.iter().find(is_its_file), Source::bytes(&name, bytes)) {
            (Some(tensor), file) => named.push((tensor.name.clone(), file)),
            (None, file) => unnamed.push(file),
        }
    }
    let files =
        arrange::all("input", tensors, arrange::files("input", tensors, &unnamed, &named)?)?;
    let read = |(index, file): (usize, &Source)| {
        let bytes = file.read(context)?;
        let input = match &simulator.0 {
            Loaded::Ethos(it) => arrays::to_input((bytes, None), &it.ports[index], None),
            Loaded::Neuron(_) => binding::read(&tensors[index], bytes).map(|array| (array, false)),
        };
        input.map_err(|error| error.about(file.name(), crate::Format::Unknown))
    };
    files.iter().enumerate().map(read).collect()
}
