//! Hides the types of a caller's visitor and of its error from the walk.
//!
//! The walk takes in tar, gzip and the hash. Were it generic, all that would be compiled again for
//! each caller.

use std::ops::ControlFlow;

use super::Member;
use crate::Error;

/// Breaks if the caller's visitor has failed.
pub type Visitor<'a> = dyn FnMut(&mut Member<'_>) -> ControlFlow<()> + 'a;

/// Why a pass has no result.
pub enum Halt {
    /// [`visiting`] has its error.
    Visitor,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Makes a `pass` with `visit`, and gives back the visitor's own error if that is what ended it.
pub fn visiting<T, E: From<Error>>(
    mut visit: impl FnMut(&mut Member<'_>) -> Result<(), E>,
    pass: impl FnOnce(&mut Visitor<'_>) -> Result<T, Halt>,
) -> Result<T, E> {
    let mut failure = None;
    let outcome = pass(&mut |member| match visit(member) {
        Ok(()) => ControlFlow::Continue(()),
        Err(error) => {
            failure = Some(error);
            ControlFlow::Break(())
        }
    });
    outcome.map_err(|halt| match halt {
        Halt::Visitor => failure.expect("a visitor breaks only after it has failed"),
        Halt::Failed(error) => error.into(),
    })
}
