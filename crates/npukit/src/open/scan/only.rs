//! The one model of a file, for a command that takes one and reads it once.

use std::io::Read;
use std::rc::{Rc, Weak};

use super::{Question, each_model};
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Source};

/// What `read` makes of the only model in `source`, and the warnings about its surroundings.
pub fn only_model<T>(
    source: &Source,
    context: &Context,
    read: impl FnMut(&mut Opened<'_>) -> Result<T, Error>,
) -> Result<(T, Vec<Finding>), Error> {
    only_paired_model(source, context, read, |_, _| Ok(()))
}

/// `pair` is also offered the metaneff that follows the model.
pub fn only_paired_model<T>(
    source: &Source,
    context: &Context,
    read: impl FnMut(&mut Opened<'_>) -> Result<T, Error>,
    pair: impl FnMut(&mut T, &mut dyn Read) -> Result<(), Error>,
) -> Result<(T, Vec<Finding>), Error> {
    let answers = each_model(source, context, &mut First { read, pair, held: Weak::new() })?;
    let answers = answers.into_iter().collect::<Result<Vec<_>, _>>()?;
    let count = answers.len();
    match answers.into_iter().next() {
        Some((Some((model, _)), warnings)) if count == 1 => Ok((model, warnings)),
        _ => Err(Error::Usage(format!(
            "{} holds {count} models, and this command takes one; give a path that `npukit info` prints, \
             or have `npukit extract` write them out",
            source.name(),
        ))),
    }
}

/// Reads the first model, and only counts the others.
struct First<F, P> {
    read: F,
    pair: P,
    /// Lives as long as the answer that was read. The walk drops the answers from a cut-off
    /// archive, and then the next model is the first.
    held: Weak<()>,
}

impl<T, F, P> Question for First<F, P>
where
    F: FnMut(&mut Opened<'_>) -> Result<T, Error>,
    P: FnMut(&mut T, &mut dyn Read) -> Result<(), Error>,
{
    type Answer = (Option<(T, Rc<()>)>, Vec<Finding>);

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Self::Answer, Error> {
        if self.held.strong_count() > 0 {
            return Ok((None, Vec::new()));
        }
        let token = Rc::new(());
        self.held = Rc::downgrade(&token);
        Ok((Some(((self.read)(file)?, token)), Vec::new()))
    }

    fn findings(answer: &mut Self::Answer) -> &mut Vec<Finding> {
        &mut answer.1
    }

    fn pair(&mut self, answer: &mut Self::Answer, metaneff: &mut dyn Read) -> Result<(), Error> {
        answer.0.iter_mut().try_for_each(|(model, _)| (self.pair)(model, metaneff))
    }
}
