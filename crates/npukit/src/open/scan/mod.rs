//! Finds the models in a file: the file itself, or those inside a framework's file, an archive,
//! source code or firmware.

mod archive;
mod cut_off;
mod embedded;
mod inside;
mod layer;
mod one;
mod only;
mod panic;
mod selection;
mod zip;

use std::io::{self, Read};

use cut_off::CutOff;
use inside::Outer;
use layer::{Expansion, Layer};
pub use one::{Model, models};
pub(crate) use one::{OneModel, one_model};
pub(crate) use only::{only_model, only_paired_model};
use selection::Selection;
pub(crate) use selection::outer_file;

use crate::finding::code;
use crate::open::format::{self, Content};
use crate::open::image::{self, Image, Map, Place};
use crate::open::name::{Promise, is_saved_model};
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Format, Source, Verdict};

/// Something to do with each model.
pub(crate) trait Question {
    type Answer;

    /// Whether the archive is to be written again. An entry that cannot be opened is then only a
    /// warning, provided that it cannot hold a model that was asked for.
    const COPIES_ENTRIES: bool = false;

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Self::Answer, Error>;

    /// Where warnings about the model's surroundings go.
    fn findings(answer: &mut Self::Answer) -> &mut Vec<Finding>;

    /// The answer for an entry that would give away the build, if the question is to leave those
    /// out. It is traced as a NEFF is.
    fn removal(&self, _path: &str) -> Option<Self::Answer> {
        None
    }

    /// Says where in firmware or source code the model lies.
    fn locate(_answer: &mut Self::Answer, _place: Place) {}

    /// Gives the way to a NEFF, as one byte offset for each thing around it but gzip: of a tar's
    /// header, of a ZIP's directory record, and of the NEFF itself in other data.
    fn trace(_answer: &mut Self::Answer, _route: &[u64]) {}

    /// Offers the metaneff that follows a NEFF in a framework's file.
    fn pair(&mut self, _answer: &mut Self::Answer, _metaneff: &mut dyn Read) -> Result<(), Error> {
        Ok(())
    }
}

/// Asks `question` of each model in `source`. A refusal is one of the answers.
///
/// There is at least one answer, unless the source was met while searching a folder.
pub(crate) fn each_model<Q: Question>(
    source: &Source,
    context: &Context,
    question: &mut Q,
) -> Result<Vec<Result<Q::Answer, Verdict>>, Error> {
    panic::as_refusal(source, || search(source, context, question))
        .unwrap_or_else(|refusal| Ok(vec![Err(*refusal)]))
}

fn search<Q: Question>(
    source: &Source,
    context: &Context,
    question: &mut Q,
) -> Result<Vec<Result<Q::Answer, Verdict>>, Error> {
    let expansion = Expansion::default();
    let outer = source.outer();
    let (selection, source) =
        (Selection(outer.as_ref().map(|_| source.name())), outer.as_ref().unwrap_or(source));
    let opened = source.open(context)?;
    let setting = opened.setting.clone();
    let mut stored = Layer::new(opened, |count| {
        expansion.add_stored(count);
        Ok(())
    });
    let mut walk = Walk {
        source,
        selection,
        question,
        context,
        answers: Vec::new(),
        warnings: Vec::new(),
        route: Vec::new(),
        expansion: &expansion,
        cut_off: Vec::new(),
        first_entry: None,
        sightings: 0,
    };
    let mut file = Opened::new(source.name().into(), &mut stored)?;
    file.setting = setting;
    if let Err(error) = walk.visit(&mut file, Depth::default()) {
        walk.answers.push(Err(error.about(&file.path, file.format()).into_verdict()?));
    }
    drop(file);
    stored.finish()?;
    walk.judge_cut_off();

    let Walk { mut answers, warnings, .. } = walk;
    if let Selection(Some(path)) = selection {
        // Damage around the model counts if it may reach the model, or may have hidden it.
        let is_lost = answers
            .iter()
            .all(|answer| answer.as_ref().is_err_and(|it| !selection.covers(&it.path)));
        let matters = |verdict: &Verdict| {
            let is_archive = verdict.findings.iter().any(|finding| finding.is(code::ARCHIVE));
            let has_no_model =
                verdict.findings.iter().any(|finding| finding.is(code::UNKNOWN_FORMAT));
            selection.covers(&verdict.path)
                || selection.names(&verdict.path) && (is_archive || is_lost && !has_no_model)
        };
        answers.retain(|answer| answer.as_ref().err().is_none_or(matters));
        if answers.is_empty() {
            let cause = format!(
                "{} has no model there; `npukit info` lists those that it has",
                source.name()
            );
            return Err(Error::reading(path)(io::Error::new(io::ErrorKind::NotFound, cause)));
        }
    }
    if answers.is_empty() && !source.incidental {
        answers.push(Err(Verdict::no_model(source.name())));
    }
    match answers.first_mut() {
        Some(Ok(answer)) => Q::findings(answer).extend(warnings),
        Some(Err(verdict)) => verdict.findings.extend(warnings),
        None => {}
    }
    Ok(answers)
}

/// How far inside the source a file is.
#[derive(Clone, Copy, Default)]
struct Depth {
    /// The archives around it. A `.tar.gz` is one.
    archives: u64,
    /// Whether the innermost is gzip.
    is_in_gzip: bool,
    /// Whether it has a name of its own, unlike the source and what that inflates to.
    is_entry: bool,
}

impl Depth {
    /// The depth inside an archive that lies at this one.
    fn open(self, archive: Content) -> Self {
        let is_second_half = self.is_in_gzip && archive == Content::Tar;
        let archives = self.archives + u64::from(!is_second_half);
        Self { archives, is_in_gzip: archive == Content::Gzip, ..self }
    }

    fn entry(self) -> Self {
        Self { is_entry: true, ..self }
    }
}

struct Walk<'a, Q: Question> {
    source: &'a Source,
    selection: Selection<'a>,
    question: &'a mut Q,
    context: &'a Context,
    answers: Vec<Result<Q::Answer, Verdict>>,
    warnings: Vec<Finding>,
    /// See [`Question::trace`].
    route: Vec<u64>,
    expansion: &'a Expansion,
    cut_off: Vec<CutOff>,
    /// The name with which the tar that was read last starts.
    first_entry: Option<String>,
    /// Grows with each model or saved model that is met, even one that cannot be read to its end.
    sightings: usize,
}

impl<Q: Question> Walk<'_, Q> {
    fn visit(&mut self, file: &mut Opened<'_>, depth: Depth) -> Result<(), Error> {
        let is_sought = self.is_sought(&file.path, depth);
        let is_model = matches!(file.content, Content::Model(format) if !format.is_accessory());
        self.sightings += usize::from(is_model || is_saved_model(&file.path));
        match file.content {
            Content::Zip | Content::Gzip | Content::Tar => self.archive(file, depth),
            Content::Model(format) if format.is_ethos() => match file.bytes()? {
                bytes if image::holds_several(&bytes) => {
                    let image = Image::new(Box::new(io::Cursor::new(bytes)), Map::Raw(0));
                    self.firmware(image, &mut Outer::new(file, depth))
                }
                bytes => self.model(&mut file.with_bytes(bytes), depth),
            },
            Content::Model(format) if !format.is_accessory() || is_sought => {
                self.model(file, depth)
            }
            _ => {
                if self.search(file, depth)? {
                    return Ok(());
                }
                let (promise, finding) = (Promise::of(&file.path), file.explain());
                let is_placeholder = !finding.is(code::UNKNOWN_FORMAT);
                let may_be_copied = is_placeholder || !self.selection.covers(&file.path);
                let is_broken_promise = match promise {
                    Promise::Model => !format::is_apple_double(file.start()),
                    Promise::Wrapper if is_saved_model(&file.path) => is_placeholder,
                    Promise::Wrapper | Promise::Data => finding.is(code::LFS_POINTER),
                    Promise::Nothing => false,
                };
                if is_broken_promise && !is_sought && Q::COPIES_ENTRIES && may_be_copied {
                    self.warn(code::COPIED.found(finding.message), &file.path);
                } else if is_sought || is_broken_promise {
                    self.refuse(&file.path, finding);
                } else if promise == Promise::Wrapper && depth.is_entry && file.start().len() < 4 {
                    self.warn(code::ARCHIVE_SKIPPED.found("it is empty"), &file.path);
                }
                Ok(())
            }
        }
    }

    /// Does `visit` one step further along the route.
    fn at<T>(&mut self, offset: u64, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.route.push(offset);
        let result = visit(self);
        self.route.pop();
        result
    }

    /// Whether the user named this very file.
    fn is_sought(&self, path: &str, depth: Depth) -> bool {
        !self.source.incidental && !depth.is_entry || self.selection.is(path)
    }

    fn model(&mut self, file: &mut Opened<'_>, depth: Depth) -> Result<(), Error> {
        let part = self.selection.after(&file.path).and_then(|rest| rest.strip_prefix('#'));
        if let Some(part) = part.filter(|_| file.format() == Format::Pte) {
            (file.path, file.setting.part) = (format!("{}#{part}", file.path), Some(part.into()));
        }
        let Some(mut answer) = self.ask(file)? else { return Ok(()) };
        let findings = answer.as_mut().map_or_else(|verdict| &mut verdict.findings, Q::findings);
        // A model that is not for an NPU is no concern unless the user named it.
        let is_stranger = |finding: &Finding| {
            finding.is(code::VELA_NOT_COMPILED) || finding.is(code::PTE_NO_DELEGATE)
        };
        if self.is_sought(&file.path, depth) || !findings.iter().any(is_stranger) {
            self.answers.push(answer);
        }
        Ok(())
    }

    /// `None` if another model was asked for.
    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Option<Result<Q::Answer, Verdict>>, Error> {
        self.sightings += 1;
        if !self.selection.covers(&file.path) {
            return Ok(None);
        }
        let (outcome, place) = (self.question.ask(file), file.place.clone());
        Ok(Some(match outcome {
            Ok(mut answer) => {
                Q::locate(&mut answer, place);
                Q::trace(&mut answer, &self.route);
                Ok(answer)
            }
            Err(error) => {
                Err(Verdict { place, ..error.about(&file.path, file.format()).into_verdict()? })
            }
        }))
    }

    /// Has the question leave out the entry at the end of `route`, if it leaves out any.
    fn offer_removal(&mut self, path: &str, route: &[u64]) {
        if self.selection.covers(path)
            && let Some(mut answer) = self.question.removal(path)
        {
            Q::trace(&mut answer, route);
            self.answers.push(Ok(answer));
        }
    }

    fn refuse(&mut self, path: &str, finding: Finding) {
        self.answers.push(Err(Verdict::new(path, Format::from_name(path), vec![finding])));
    }

    fn warn(&mut self, finding: Finding, path: &str) {
        self.warnings.retain(|known| known.member.as_deref() != Some(path));
        self.warnings.push(finding.in_member(path));
    }
}
