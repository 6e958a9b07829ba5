//! What differs between two models.

mod change;
mod cost;
mod ethos;
mod lines;
mod neuron;
mod record;

use std::fmt::Display;
use std::time::{Duration, Instant};

pub use change::Change;
use change::differing;
pub use cost::CostChange;
pub use lines::CodeDiff;
use serde::Serialize;

use crate::info::Info;
use crate::open::parsed::{Keep, Parsed, Pass};
use crate::profile::Profile;
use crate::setters::setters;
use crate::text::natural_key;
use crate::{Error, Format, Model, Tensor};

/// After this long, the search for the shortest edit settles for a longer one.
const SEARCH_TIME: Duration = Duration::from_secs(2);

/// What [`Model::diff`] compares and keeps.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    /// Also count compression, member order, times, UUID, build paths and debug data.
    pub all: bool,
    /// The most lines to keep of each listing; `None` for all.
    pub max_lines: Option<usize>,
}

setters!(DiffOptions {
    set all: bool,
    some max_lines: usize,
});

/// What differs between two models.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The first file.
    pub path: String,
    /// Its format.
    pub format: Format,
    /// The second file.
    pub other_path: String,
    /// Whether nothing that counts differs. Without `all`, whether the fingerprints are equal.
    pub equal: bool,
    /// For two programs that differ, if both can be timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<CostChange>,
    /// Section by section.
    pub changes: Vec<Change>,
    /// One for each program that differs.
    pub listings: Vec<CodeDiff>,
}

impl Diff {
    /// The changes for people to read: a NEFF's tensors in natural order, and within a section what
    /// says little last.
    pub fn in_reading_order(&self) -> Vec<&Change> {
        let mut changes = Vec::from_iter(&self.changes);
        for section in changes.chunk_by_mut(|a, b| a.section == b.section) {
            let are_tensors = matches!(section[0].section, "inputs" | "outputs" | "constants");
            if self.format == Format::Neff && are_tensors {
                section.sort_by_cached_key(|change| natural_key(&change.subject));
            }
            section.sort_by_key(|change| change.is_renumbering);
        }
        changes
    }
}

impl Model {
    /// Compares its meaning with that of another model.
    pub fn diff(&self, other: &Self, options: DiffOptions) -> Result<Diff, Error> {
        let other = &other.with_context(self.context.clone());
        let models = [self, other];
        let mut found = Found {
            changes: Vec::new(),
            listings: Vec::new(),
            estimate: None,
            options: &options,
            deadline: None,
        };
        let formats = models.map(Self::format);
        if formats[0] == formats[1] || formats.iter().all(|format| format.is_ethos()) {
            compare(models, &mut found)?;
        } else {
            both(models, Self::source)?;
            found.value("format", "", formats);
        }
        if options.all {
            found.value("file", "digest of the stored bytes", both(models, stored_digest)?);
        }
        let Found { changes, listings, estimate, .. } = found;
        Ok(Diff {
            schema: crate::SCHEMA,
            path: self.path().into(),
            format: self.format(),
            other_path: other.path().into(),
            equal: changes.is_empty() && listings.is_empty(),
            estimate,
            changes,
            listings,
        })
    }
}

/// Compares two models of one family.
fn compare(models: [&Model; 2], found: &mut Found<'_>) -> Result<(), Error> {
    let parse = |model: &Model| {
        model.parsed_if(model.format().has_programs(), "a model", Pass::Full(Keep::Programs))
    };
    let [first, second] = both(models, parse)?;
    match (&*first, &*second) {
        (Parsed::Neff(first), Parsed::Neff(second)) => {
            neuron::compare(models, [first.executable(), second.executable()], found)
        }
        (Parsed::Ethos(first), Parsed::Ethos(second)) => {
            ethos::compare([first.sound()?, second.sound()?], found, &models[0].context)
        }
        _ => Err(models[0].unwanted("a model")),
    }
}

fn stored_digest(model: &Model) -> Result<String, Error> {
    let mut digest = xxhash_rust::xxh3::Xxh3::new();
    std::io::copy(&mut model.source()?.open(&model.context)?, &mut digest)?;
    Ok(format!("{:016x}", digest.digest()))
}

/// What `ask` gives for each model. A refusal says which of the two it is about.
fn both<'a, T>(
    [first, second]: [&'a Model; 2],
    ask: impl Fn(&'a Model) -> Result<T, Error>,
) -> Result<[T; 2], Error> {
    let ask = |model| ask(model).map_err(|error| model.about(error));
    Ok([ask(first)?, ask(second)?])
}

struct Found<'a> {
    changes: Vec<Change>,
    listings: Vec<CodeDiff>,
    estimate: Option<CostChange>,
    options: &'a DiffOptions,
    deadline: Option<Instant>,
}

impl Found<'_> {
    fn value(&mut self, section: &'static str, subject: &str, sides: [impl Display; 2]) {
        self.items(section, sides.map(|value| [(subject.to_owned(), value.to_string())]));
    }

    /// Compares named values.
    fn items<V: PartialEq + Display>(
        &mut self,
        section: &'static str,
        sides: [impl IntoIterator<Item = (String, V)>; 2],
    ) {
        let changes =
            differing(sides).map(|(subject, sides)| Change::new(section, subject, &sides));
        self.changes.extend(changes);
    }

    /// What both families of formats have. With `by_position`, tensors pair by index, not by name.
    fn interface(&mut self, infos: &[Info; 2], by_position: bool) {
        self.value(
            "target",
            "",
            infos.each_ref().map(|info| info.target.as_deref().unwrap_or("unknown")),
        );
        self.tensors("inputs", infos.each_ref().map(|info| &info.inputs[..]), by_position);
        self.tensors("outputs", infos.each_ref().map(|info| &info.outputs[..]), by_position);
    }

    fn tensors(&mut self, section: &'static str, sides: [&[Tensor]; 2], by_position: bool) {
        let item = |(index, tensor): (usize, &Tensor)| {
            let mut text = tensor.type_and_shape();
            text.extend(
                tensor
                    .scale
                    .zip(tensor.zero_point)
                    .map(|(scale, zero)| format!(" scale {scale} zero point {zero}")),
            );
            text.extend(
                tensor
                    .region
                    .zip(tensor.offset)
                    .map(|(region, offset)| format!(" at {offset} in region {region}")),
            );
            if by_position {
                (index.to_string(), format!("{} {text}", tensor.name))
            } else {
                (tensor.name.clone(), text)
            }
        };
        self.items(section, sides.map(|tensors| tensors.iter().enumerate().map(item)));
    }

    /// A model that cannot be timed is still compared.
    fn time(&mut self, profiles: [Result<Profile, Error>; 2], constant_bytes: [u64; 2]) {
        if let [Ok(first), Ok(second)] = profiles {
            self.estimate = Some(cost::compare([first, second], constant_bytes));
        }
    }

    /// The compiler explains differences, but is not one by itself.
    fn compiler(&mut self, infos: &[Info; 2]) {
        if self.options.all || infos[0].fingerprint != infos[1].fingerprint {
            self.value(
                "compiler",
                "",
                infos.each_ref().map(|info| info.compiler.as_deref().unwrap_or("unknown")),
            );
        }
    }

    /// None on bare WebAssembly, which panics when asked the time.
    fn deadline(&mut self) -> Option<Instant> {
        let has_clock = !cfg!(all(target_family = "wasm", target_os = "unknown"));
        has_clock.then(|| *self.deadline.get_or_insert_with(|| Instant::now() + SEARCH_TIME))
    }
}

/// How many elements differ and by how much, for data of one length.
fn distance(dtype: &str, [before, after]: [&[u8]; 2]) -> Option<String> {
    let width = neff::dtype_width(dtype).filter(|_| before.len() == after.len())? as usize;
    let changed = before.chunks(width).zip(after.chunks(width)).filter(|(a, b)| a != b).count();
    let pairs = base::DType::from_name(dtype)
        .and_then(|dtype| dtype.numbers(before).zip(dtype.numbers(after)));
    let largest =
        pairs.map(|(a, b)| a.zip(b).fold(0.0, |largest: f64, (a, b)| largest.max((a - b).abs())));
    let largest =
        largest.map(|largest| format!(", by up to {:?}", largest as f32)).unwrap_or_default();
    Some(format!("{changed} of {} elements differ{largest}", before.len() / width))
}
