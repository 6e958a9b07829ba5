//! Models that can be read more than once.

use super::{Question, each_model};
use crate::ask::info;
use crate::open::format::Content;
use crate::open::parsed::Parsed;
use crate::open::source::Opened;
use crate::open::spool::{Life, Spool};
use crate::{Context, Error, Finding, Format, Info, Source, Verdict};

/// A source that is a model by itself, and can be opened again.
#[derive(Clone, Debug)]
pub struct OneModel {
    pub source: Source,
    pub format: Format,
}

/// The source itself if it is such a file; otherwise a temporary copy of the one model in it.
pub fn one_model(source: &Source, context: &Context) -> Result<OneModel, Error> {
    if let Some(format) = own_format(source, context)? {
        return Ok(OneModel { source: source.clone(), format });
    }
    let answers =
        each_model(source, context, &mut CopyOut { outer: source, life: Life::Brief })?.into_iter();
    let mut models = answers.map(|answer| Ok(answer?.0)).collect::<Result<Vec<_>, Error>>()?;
    let count = models.len();
    models.pop().filter(|_| count == 1).ok_or_else(|| super::only::not_one(source, count))
}

/// The format of a source that is a model by itself, and can be opened again.
fn own_format(source: &Source, context: &Context) -> Result<Option<Format>, Error> {
    Ok(match source.size().map(|_| source.open(context)).transpose()?.map(|file| file.content) {
        Some(Content::Model(format)) => Some(format),
        _ => None,
    })
}

/// A model of which any number of questions can be asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Model {
    /// The model alone. If it came from a stream or from inside another file, a temporary copy.
    pub source: Source,
    /// What it is.
    pub info: Info,
}

/// Like [`info`](crate::info), but keeps hold of each model.
pub fn models(source: &Source, context: &Context) -> Result<Vec<Result<Model, Verdict>>, Error> {
    let is_model = own_format(source, context)?.is_some();
    each_model(source, context, &mut Keep { source, is_model, context })
}

struct Keep<'a> {
    source: &'a Source,
    /// Whether the source is a model by itself, and needs no copy.
    is_model: bool,
    context: &'a Context,
}

impl Question for Keep<'_> {
    type Answer = Model;

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Model, Error> {
        let source = match self.is_model {
            true => self.source.clone(),
            false => self.source.spooled(&file.path.clone(), Spool::copy(file, Life::Lasting)?),
        };
        let parsed = Parsed::read(&mut source.open(self.context)?, self.context)?;
        Ok(Model { info: info::describe(&parsed)?, source })
    }

    fn findings(model: &mut Model) -> &mut Vec<Finding> {
        &mut model.info.findings
    }
}

/// Copies each model out of a source.
struct CopyOut<'a> {
    outer: &'a Source,
    life: Life,
}

impl Question for CopyOut<'_> {
    type Answer = (OneModel, Vec<Finding>);

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Self::Answer, Error> {
        // One is the rule, but an archive may hold more than can be open at once.
        let spool = Spool::copy(file, std::mem::replace(&mut self.life, Life::Lasting))?;
        let source = self.outer.spooled(&file.path, spool);
        Ok((OneModel { source, format: file.format() }, Vec::new()))
    }

    fn findings(answer: &mut Self::Answer) -> &mut Vec<Finding> {
        &mut answer.1
    }
}
