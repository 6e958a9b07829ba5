//! Writes and compares what happens inside a run.

use std::path::Path;

use crate::debug_database::Names;
use crate::output::OutputFolder;
use crate::run::layers::{Layer, Stitcher, element_type, first_difference};
use crate::run::runnable::{Event, Runnable};
use crate::{Array, Context, Error, Finding, Source, text};

pub struct Trace<'a> {
    model: &'a Runnable,
    names: &'a Names,
    folder: Option<&'a OutputFolder>,
    /// The item that is under way, and its layers.
    current: (usize, Stitcher<'a>),
    /// Those of the first item, if they are to be compared.
    kept: Option<Vec<Layer>>,
}

impl<'a> Trace<'a> {
    pub fn new(
        model: &'a Runnable,
        names: &'a Names,
        folder: Option<&'a OutputFolder>,
        compares: bool,
    ) -> Self {
        let current = (0, Stitcher::new(model, names));
        Self { model, names, folder, current, kept: compares.then(Vec::new) }
    }

    /// The first item of a batch goes in the folder itself, and each later one in one of its own.
    pub fn observe(
        &mut self,
        item: usize,
        position: usize,
        event: &Event<'_>,
    ) -> Result<(), Error> {
        if item != self.current.0 {
            self.current = (item, Stitcher::new(self.model, self.names));
        }
        let layers = self.current.1.observe(position, event)?;
        if let Some(folder) = self.folder {
            let item = if item == 0 { String::new() } else { format!("item{item}/") };
            let save = |name: String, array: &Array| {
                folder.add_bytes(&format!("{item}{name}.npy"), &array.to_npy())
            };
            if let Event::Operation { index, operation, values } = event
                && let Some((element, shape)) = operation.result()
            {
                let has_steps = self.model.graph.steps.len() > 1;
                let step = if has_steps { format!("step{position:03}_") } else { String::new() };
                let shape = [shape.height, shape.width, shape.depth].map(|size| size as u64).into();
                let array =
                    Array::from_integers(element_type(element), shape, values.iter().copied())?;
                save(format!("{step}{index:04}_{}", operation.kind()), &array)?;
            }
            layers
                .iter()
                .try_for_each(|layer| save(format!("layers/{}", layer.stem()), &layer.array))?;
        }
        if let Some(kept) = self.kept.as_mut().filter(|_| item == 0) {
            kept.extend(layers);
        }
        Ok(())
    }

    /// How many references were compared, and what that showed.
    pub fn compare(self, references: &[(String, Array)]) -> (usize, Vec<Finding>) {
        first_difference(&self.kept.unwrap_or_default(), references)
    }
}

/// The `.npy` files of a folder, or of a trace's `layers`, in the natural order of their names.
pub fn read_references(folder: &Path, context: &Context) -> Result<Vec<(String, Array)>, Error> {
    let folder = Some(folder.join("layers")).filter(|it| it.is_dir()).unwrap_or(folder.into());
    let mut references = Vec::new();
    for entry in std::fs::read_dir(&folder).map_err(Error::reading(&folder))? {
        let path = entry.map_err(Error::reading(&folder))?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("npy"))
            && !stem.starts_with('.')
        {
            let source = Source::path(path);
            let array = Array::from_npy(&source.read(context)?);
            references
                .push((stem, array.map_err(|it| it.about(source.name(), crate::Format::Unknown))?));
        }
    }
    references.sort_by_cached_key(|(stem, _)| text::natural_key(stem));
    Ok(references)
}
