//! Models that can be read more than once.

use std::io::{self, BufWriter, Write};

use super::{Question, each_model};
use crate::ask::info;
use crate::open::format::Content;
use crate::open::source::Opened;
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
    let spooled = each_model(source, context, &mut Spool)?.into_iter();
    let mut models = spooled.map(|answer| Ok(answer?.0)).collect::<Result<Vec<_>, Error>>()?;
    match models.pop() {
        Some(one) if models.is_empty() => Ok(one),
        _ => Err(Error::Usage(format!(
            "{} holds {} models, and this command takes one; `npukit extract` writes them out",
            source.name(),
            models.len() + 1
        ))),
    }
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
    let own = own_format(source, context)?.map(|_| source);
    each_model(source, context, &mut Keep { own, context })
}

struct Keep<'a> {
    own: Option<&'a Source>,
    context: &'a Context,
}

impl Question for Keep<'_> {
    type Answer = Model;

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Model, Error> {
        let source = match self.own {
            Some(source) => source.clone(),
            None => Spool.ask(file)?.0.source,
        };
        Ok(Model { info: info::describe(&mut source.open(self.context)?, self.context)?, source })
    }

    fn findings(model: &mut Model) -> &mut Vec<Finding> {
        &mut model.info.findings
    }
}

struct Spool;

impl Question for Spool {
    type Answer = (OneModel, Vec<Finding>);

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Self::Answer, Error> {
        let mut copy = || {
            let mut spool = BufWriter::with_capacity(256 << 10, tempfile::NamedTempFile::new()?);
            io::copy(file, &mut spool)?;
            spool.flush()?;
            Ok(spool.into_inner()?.into_temp_path())
        };
        let spool = copy().map_err(Error::writing(std::env::temp_dir()))?;
        Ok((
            OneModel { source: Source::temporary(&file.path, spool), format: file.format() },
            Vec::new(),
        ))
    }

    fn findings(answer: &mut Self::Answer) -> &mut Vec<Finding> {
        &mut answer.1
    }
}
