//! The one model of a file, for a command that takes one and reads it once.

use super::{Question, each_model};
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Source};

/// What `read` makes of the only model in `source`, and the warnings about its surroundings.
pub fn only_model<T>(
    source: &Source,
    context: &Context,
    read: impl FnOnce(&mut Opened<'_>) -> Result<T, Error>,
) -> Result<(T, Vec<Finding>), Error> {
    let answers = each_model(source, context, &mut First(Some(read)))?;
    let answers = answers.into_iter().collect::<Result<Vec<_>, _>>()?;
    let count = answers.len();
    match answers.into_iter().next() {
        Some((Some(model), warnings)) if count == 1 => Ok((model, warnings)),
        _ => Err(not_one(source, count)),
    }
}

pub fn not_one(source: &Source, count: usize) -> Error {
    Error::Usage(format!(
        "{} holds {count} models, and this command takes one; `npukit extract` writes them out",
        source.name(),
    ))
}

/// Reads the first model, and only counts the others.
struct First<F>(Option<F>);

impl<T, F: FnOnce(&mut Opened<'_>) -> Result<T, Error>> Question for First<F> {
    type Answer = (Option<T>, Vec<Finding>);

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Self::Answer, Error> {
        Ok((self.0.take().map(|read| read(file)).transpose()?, Vec::new()))
    }

    fn findings(answer: &mut Self::Answer) -> &mut Vec<Finding> {
        &mut answer.1
    }
}
