use std::io;

use crate::Finding;

/// Why reading or writing stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is at fault.
    #[error("{0}")]
    Invalid(Box<Finding>),
    /// The source or destination failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self::Invalid(Box::new(finding))
    }
}
