//! Finds the models in a file: the file itself, or those inside a framework's file, an archive,
//! source code or firmware.

mod archive;
mod cut_off;
mod embedded;
mod inside;
mod layer;
mod one;
pub mod panic;
mod selection;
mod walk;
mod zip;

use std::io;

use self::layer::{Expansion, Layer};
pub use self::one::only_model;
pub use self::one::{OneModel, one_model};
use self::selection::Selection;
pub use self::selection::outer_file;
use self::walk::{Item, Nesting, Question, Walk};
use crate::finding::code;
use crate::open::opened::Opened;
use crate::open::source::Source;
use crate::open::spool::Life;
use crate::{Context, Error, Finding, Verdict};

/// Why a file is searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only to read its models.
    Read,
    /// The same, with each XLA graph counted as a model.
    Graphs,
    /// To write it again with other NEFFs.
    Edit,
    /// The same, and to leave out the entries that would give away the build.
    Strip,
}

impl Purpose {
    /// Whether the file will be written again. An entry that cannot be opened is then copied with a
    /// warning, unless it could hold a model that was asked for.
    fn copies_entries(self) -> bool {
        matches!(self, Self::Edit | Self::Strip)
    }
}

/// How the search came upon a model.
#[derive(Clone, Copy)]
pub struct Encounter<'a> {
    /// The way to a NEFF: one byte offset for each thing around it, except gzip. In a tar that is
    /// the offset of the entry's header, in a ZIP that of its directory record, and in other data
    /// that of the NEFF itself.
    pub route: &'a [u64],
    /// Whether the user named this very file.
    pub is_sought: bool,

    /// Whether the source is this model and nothing else.
    pub is_whole_source: bool,
    /// What the search has come upon before it.
    earlier: &'a [Result<Item, Verdict>],
}

impl Encounter<'_> {
    /// Whether no model has been answered for so far. Those in a cut-off archive do not count.
    pub fn is_first(self) -> bool {
        // From the end, so that a long run of refusals is not gone through for each later model.
        !self.earlier.iter().rev().any(Result::is_ok)
    }
}

/// An archive's entry that [`Purpose::Strip`] leaves out.
pub struct Removal {
    pub path: String,
    /// See [`Encounter::route`].
    pub route: Vec<u64>,
}

/// What a search gave.
pub struct Scanned<T> {
    /// An answer or a refusal for each model. There is at least one, unless the source was met
    /// while searching a folder.
    pub answers: Vec<Result<T, Verdict>>,
    /// Warnings about what is around the models. If the first answer is a refusal, they are in that
    /// instead.
    pub warnings: Vec<Finding>,
    pub removals: Vec<Removal>,
}

impl<T> Scanned<T> {
    /// The answers, with the warnings added to the `findings` of the first.
    pub fn with_warnings(
        mut self,
        findings: impl FnOnce(&mut T) -> &mut Vec<Finding>,
    ) -> Vec<Result<T, Verdict>> {
        if let Some(Ok(first)) = self.answers.first_mut() {
            findings(first).extend(self.warnings);
        }
        self.answers
    }
}

/// Asks `question` of each model in `source`. It answers `None` to pass one over.
pub fn each_model<T>(
    source: &Source,
    purpose: Purpose,
    context: &Context,
    question: impl FnMut(&mut Opened<'_>, Encounter<'_>) -> Result<Option<T>, Error>,
) -> Result<Scanned<T>, Error> {
    each_model_with(source, purpose, Life::Brief, context, question)
}

/// Like [`each_model`], for answers that keep [`Opened::torch`] for as long as `life` says.
pub fn each_model_with<T>(
    source: &Source,
    purpose: Purpose,
    life: Life,
    context: &Context,
    mut question: impl FnMut(&mut Opened<'_>, Encounter<'_>) -> Result<Option<T>, Error>,
) -> Result<Scanned<T>, Error> {
    let mut kept = Vec::new();
    let mut ask = |file: &mut Opened<'_>, encounter: Encounter<'_>| {
        let Some(answer) = question(file, encounter)? else { return Ok(None) };
        kept.push(Some(answer));
        Ok(Some(kept.len() - 1))
    };
    let (items, warnings) =
        panic::as_refusal(source.name(), || search(source, purpose, life, context, &mut ask))
            .unwrap_or_else(|refusal| Ok((vec![Err(*refusal)], Vec::new())))?;

    let mut scanned = Scanned { answers: Vec::new(), warnings, removals: Vec::new() };
    for item in items {
        match item {
            Ok(Item::Model(number)) => scanned.answers.extend(kept[number].take().map(Ok)),
            Ok(Item::Removal(removal)) => scanned.removals.push(removal),
            Err(refusal) => scanned.answers.push(Err(refusal)),
        }
    }
    Ok(scanned)
}

/// Whether a finding is about a model that is not for an NPU at all. Such a model is no concern
/// unless the user named it.
pub fn says_not_for_an_npu(finding: &Finding) -> bool {
    finding.is(code::VELA_NOT_COMPILED) || finding.is(code::PTE_NO_DELEGATE)
}

type Items = Vec<Result<Item, Verdict>>;

/// Gives the items, and the warnings that no refusal has taken.
fn search(
    source: &Source,
    purpose: Purpose,
    zip_life: Life,
    context: &Context,
    question: Question<'_>,
) -> Result<(Items, Vec<Finding>), Error> {
    let outer = source.outer();
    let selection = Selection(outer.is_some().then(|| source.name()));
    let source = outer.as_ref().unwrap_or(source);

    let expansion = Expansion::default();
    let opened = source.open(context)?;
    let setting = opened.setting.clone();
    let mut stored = Layer::new(opened, |count| {
        expansion.add_stored(count);
        Ok(())
    });
    let mut walk = Walk {
        source,
        selection,
        purpose,
        question: &mut |file, encounter| question(file, encounter),
        context,
        answers: Vec::new(),
        warnings: Vec::new(),
        route: Vec::new(),
        expansion: &expansion,
        cut_off: Vec::new(),
        first_entry: None,
        sightings: 0,
        zip_life,
        torch: None,
    };
    let mut file = Opened::new(source.name().into(), &mut stored)?;
    file.setting = setting;
    if let Err(error) = walk.visit(&mut file, Nesting::default()) {
        walk.answers.push(Err(error.about(&file.path, file.format()).into_verdict()?));
    }
    drop(file);
    stored.finish()?;
    walk.judge_cut_off();

    let Walk { answers: mut items, mut warnings, .. } = walk;
    if let Selection(Some(path)) = selection {
        drop_unrelated_refusals(&mut items, selection);
        if items.is_empty() {
            let cause = format!(
                "{} has no model there; `npukit info` lists those that it has",
                source.name()
            );
            return Err(Error::reading(path)(io::Error::new(io::ErrorKind::NotFound, cause)));
        }
    }
    if items.is_empty() && !source.incidental {
        items.push(Err(Verdict::no_model(source.name())));
    }
    if let Some(Err(refusal)) = items.first_mut() {
        refusal.findings.append(&mut warnings);
    }
    Ok((items, warnings))
}

/// Drops the refusals that have nothing to do with the selected model. Damage around that model is
/// kept if it may reach the model, or may have hidden it.
fn drop_unrelated_refusals(items: &mut Items, selection: Selection<'_>) {
    let is_lost = items
        .iter()
        .all(|item| item.as_ref().is_err_and(|refusal| !selection.covers(&refusal.path)));
    items.retain(|item| {
        let Err(refusal) = item else { return true };
        let has = |code| refusal.findings.iter().any(|finding| finding.is(code));
        let may_have_hidden_it = is_lost && !has(code::UNKNOWN_FORMAT);
        selection.covers(&refusal.path)
            || selection.names(&refusal.path) && (has(code::ARCHIVE) || may_have_hidden_it)
    });
}
