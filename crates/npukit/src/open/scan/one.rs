//! Models that can be read more than once.

use std::io::Read;

use super::{Question, each_model, only_model};
use crate::ask::info::{self, metaneff::HostNames};
use crate::open::format::Content;
use crate::open::source::Opened;
use crate::open::spool::Life;
use crate::{Context, Error, Finding, Format, Info, Place, Source, Verdict};

/// A source that is a model by itself, and can be opened again.
#[derive(Clone, Debug)]
pub struct OneModel {
    pub source: Source,
    pub format: Format,
}

/// The source itself if it is such a file; otherwise a temporary copy of the one model in it.
pub fn one_model(source: &Source, context: &Context) -> Result<OneModel, Error> {
    // An Ethos-U model may be the first of several in a flash image.
    if let Some(format) = own_format(source, context)?.filter(|format| !format.is_ethos()) {
        return Ok(OneModel { source: source.clone(), format });
    }
    let copy = |file: &mut Opened<'_>| {
        Ok(OneModel { source: source.spooled(file, Life::Brief)?, format: file.format() })
    };
    only_model(source, context, copy).map(|(one, _)| one)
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
        let source = match self.is_model && file.path == self.source.name() {
            true => self.source.clone(),
            false => self.source.spooled(file, Life::Lasting)?,
        };
        Ok(Model { info: info::read(&mut source.open(self.context)?, self.context)?, source })
    }

    fn findings(model: &mut Model) -> &mut Vec<Finding> {
        &mut model.info.findings
    }

    fn locate(model: &mut Model, place: Place) {
        model.info.place = place;
    }

    fn pair(&mut self, model: &mut Model, metaneff: &mut dyn Read) -> Result<(), Error> {
        HostNames::read(metaneff, self.context).map(|names| names.give_to(&mut model.info.inputs))
    }
}
