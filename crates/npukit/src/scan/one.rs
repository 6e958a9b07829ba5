//! For commands that take one model, and may read it more than once.

use std::io::{self, BufWriter, Write};

use super::{Question, each_model};
use crate::format::Content;
use crate::source::Opened;
use crate::{Context, Error, Finding, Format, Source};

/// A source that is a model by itself, and can be opened again.
#[derive(Clone, Debug)]
pub struct OneModel {
    pub source: Source,
    pub format: Format,
}

/// The source itself if it is such a file; otherwise a temporary copy of the one model in it.
pub fn one_model(source: &Source, context: &Context) -> Result<OneModel, Error> {
    if source.size().is_some()
        && let Content::Model(format) = source.open(context)?.content
    {
        return Ok(OneModel { source: source.clone(), format });
    }
    let mut models = every_model(source, context)?;
    match models.pop() {
        Some(one) if models.is_empty() => Ok(one),
        _ => Err(Error::Usage(format!(
            "{} holds {} models, and this command takes one; `npukit extract` writes them out",
            source.name(),
            models.len() + 1
        ))),
    }
}

/// A temporary copy of each model in `source`.
pub fn every_model(source: &Source, context: &Context) -> Result<Vec<OneModel>, Error> {
    each_model(source, context, &mut Spool)?.into_iter().map(|answer| Ok(answer?.0)).collect()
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
