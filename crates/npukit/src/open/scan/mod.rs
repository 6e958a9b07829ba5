//! Finds the models in a file: the file itself, or those inside a framework's file or an archive.

mod archive;
mod embedded;
mod layer;
mod one;
mod only;
mod zip;

use std::io::{self, Read};

use embedded::Haystack;
use layer::{Expansion, Layer};
pub use one::{Model, models};
pub(crate) use one::{OneModel, one_model};
pub(crate) use only::only_model;

use crate::finding::code;
use crate::open::format::{self, Content};
use crate::open::name::Promise;
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Format, Source, Verdict};

/// Something to do with each model.
pub(crate) trait Question {
    type Answer;

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Self::Answer, Error>;

    /// Where warnings about the model's surroundings go.
    fn findings(answer: &mut Self::Answer) -> &mut Vec<Finding>;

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
    let expansion = Expansion::default();
    let mut stored = Layer::new(source.open(context)?, |count| {
        expansion.add_stored(count);
        Ok(())
    });
    let (answers, warnings) = (Vec::new(), Vec::new());
    let mut walk = Walk { source, question, context, answers, warnings, expansion: &expansion };
    let mut file = Opened::new(source.name().into(), &mut stored)?;
    if let Err(error) = walk.visit(&mut file, Depth::default()) {
        walk.answers.push(Err(error.about(&file.path, file.format()).into_verdict()?));
    }
    drop(file);
    stored.finish()?;

    let Walk { mut answers, warnings, .. } = walk;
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
    question: &'a mut Q,
    context: &'a Context,
    answers: Vec<Result<Q::Answer, Verdict>>,
    warnings: Vec<Finding>,
    expansion: &'a Expansion,
}

impl<Q: Question> Walk<'_, Q> {
    fn visit(&mut self, file: &mut Opened<'_>, depth: Depth) -> Result<(), Error> {
        // Whether the user named this very file.
        let is_sought = !self.source.incidental && !depth.is_entry;
        match file.content {
            Content::Zip | Content::Gzip | Content::Tar => self.archive(file, depth),
            Content::Model(format) if !format.is_accessory() || is_sought => {
                let mut answer = self.ask(file)?;
                let findings =
                    answer.as_mut().map_or_else(|verdict| &mut verdict.findings, Q::findings);
                // A model that was never compiled is no concern unless the user named it.
                if is_sought || !findings.iter().any(|finding| finding.is(code::VELA_NOT_COMPILED))
                {
                    self.answers.push(answer);
                }
                Ok(())
            }
            _ => {
                if self.search(file)? > 0 {
                    return Ok(());
                }
                let (promise, finding) = (Promise::of(&file.path), file.explain());
                let is_broken_promise = match promise {
                    Promise::Model => !format::is_apple_double(file.start()),
                    Promise::Wrapper | Promise::Data => finding.is(code::LFS_POINTER),
                    Promise::Nothing => false,
                };
                if is_sought || is_broken_promise {
                    self.refuse(file, finding);
                } else if promise == Promise::Wrapper && depth.is_entry && file.start().len() < 4 {
                    self.warn(code::ARCHIVE_SKIPPED.found("it is empty"), &file.path);
                }
                Ok(())
            }
        }
    }

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Result<Q::Answer, Verdict>, Error> {
        match self.question.ask(file) {
            Ok(answer) => Ok(Ok(answer)),
            Err(error) => error.about(&file.path, file.format()).into_verdict().map(Err),
        }
    }

    /// Asks of each NEFF inside other data, and counts them.
    fn search(&mut self, file: &mut Opened<'_>) -> Result<usize, Error> {
        let path = file.path.clone();
        let mut haystack = Haystack::new(file);
        let mut count = 0;
        while let Some(length) = haystack.next_neff()? {
            let mut neff = Opened::new(format!("{path}#{count}"), haystack.by_ref().take(length))?;
            let mut answer = self.ask(&mut neff)?;
            io::copy(&mut neff, &mut io::sink())?;
            drop(neff);
            if let (Ok(answer), Some(length)) = (&mut answer, haystack.next_metaneff()?) {
                self.question.pair(answer, &mut haystack.by_ref().take(length))?;
            }
            self.answers.push(answer);
            count += 1;
        }
        Ok(count)
    }

    fn refuse(&mut self, file: &Opened<'_>, finding: Finding) {
        self.answers.push(Err(Verdict::new(
            &file.path,
            Format::from_name(&file.path),
            vec![finding],
        )));
    }

    fn warn(&mut self, finding: Finding, path: &str) {
        self.warnings.retain(|known| known.member.as_deref() != Some(path));
        self.warnings.push(finding.in_member(path));
    }
}
