//! Finds the models in a file: the file itself, or those inside a framework's file or an archive.

mod archive;
mod embedded;
mod one;

use std::fs::File;
use std::io::{self, Read};

use archive::{Expansion, Layer};
use embedded::Haystack;
pub use one::{Model, models};
pub(crate) use one::{OneModel, one_model};

use crate::finding::code;
use crate::open::format::{self, Content};
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Format, Source, Verdict};

/// Names under which a framework saves a model.
const WRAPPER_SUFFIXES: [&str; 8] =
    [".pt", ".pth", ".neuron", ".zip", ".tar", ".gz", ".tgz", ".params"];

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
    let (answers, warnings, is_sought) = (Vec::new(), Vec::new(), !source.incidental);
    let mut walk = Walk {
        question,
        context,
        answers,
        warnings,
        is_sought,
        layers: 0,
        expansion: expansion.clone(),
    };
    let mut file = Opened::new(source.name().into(), &mut stored)?;
    let on_disk = source.as_path().filter(|path| file.content == Content::Zip && path.is_file());
    if let Err(error) = walk.visit(&mut file, on_disk.and_then(|path| File::open(path).ok()), 0) {
        walk.answers.push(Err(error.about(&file.path, file.format()).into_verdict()?));
    }
    drop(file);
    stored.finish()?;

    let Walk { mut answers, warnings, .. } = walk;
    if answers.is_empty() && is_sought {
        answers.push(Err(Verdict::no_model(source.name())));
    }
    match answers.first_mut() {
        Some(Ok(answer)) => Q::findings(answer).extend(warnings),
        Some(Err(verdict)) => verdict.findings.extend(warnings),
        None => {}
    }
    Ok(answers)
}

struct Walk<'a, Q: Question> {
    question: &'a mut Q,
    context: &'a Context,
    answers: Vec<Result<Q::Answer, Verdict>>,
    warnings: Vec<Finding>,
    /// Whether the user named the source itself.
    is_sought: bool,
    /// How many archives are open.
    layers: u64,
    expansion: Expansion,
}

impl<Q: Question> Walk<'_, Q> {
    /// `depth` counts the archives that the file is an entry of.
    fn visit(
        &mut self,
        file: &mut Opened<'_>,
        on_disk: Option<File>,
        depth: u64,
    ) -> Result<(), Error> {
        let is_sought = self.is_sought && depth == 0;
        match file.content {
            Content::Zip | Content::Gzip | Content::Tar => self.archive(file, on_disk, depth),
            Content::Model(format) if !format.is_accessory() || is_sought => {
                let mut answer = self.ask(file)?;
                let findings =
                    answer.as_mut().map_or_else(|verdict| &mut verdict.findings, Q::findings);
                // A model that was never compiled is no concern unless the user named it.
                if is_sought
                    || findings.iter().all(|finding| finding.code != code::VELA_NOT_COMPILED.code)
                {
                    self.answers.push(answer);
                }
                Ok(())
            }
            _ => {
                if self.search(file)? > 0 {
                    return Ok(());
                }
                let is_wrapper = WRAPPER_SUFFIXES.iter().any(|suffix| file.path.ends_with(suffix));
                let finding = format::explain(file.start());
                let is_named_model =
                    matches!(Format::from_name(&file.path), Format::Neff | Format::Npu1);
                if is_sought
                    || is_named_model
                    || (is_wrapper && finding.code == code::LFS_POINTER.code)
                {
                    self.refuse(file, finding);
                } else if is_wrapper && depth > 0 && file.start().len() < 4 {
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
