use std::io;
use std::path::Path;

use crate::{Finding, Format, Verdict};

/// Why a request was not carried out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is at fault. The verdict has at least one error.
    #[error("{0}")]
    Refused(Box<Verdict>),
    /// A path cannot be read or written.
    #[error("cannot {action}: {source}")]
    Io {
        /// Such as `read model.neff`.
        action: String,
        /// The system's reason.
        source: io::Error,
    },
    /// The request itself is wrong.
    #[error("{0}")]
    Usage(String),
    /// [`Context::cancel`](crate::Context::cancel) was set.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub(crate) fn reading(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::doing(format!("read {}", path.as_ref().display()), source)
    }

    pub(crate) fn writing(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::doing(format!("write {}", path.as_ref().display()), source)
    }

    /// Readers and writers pass our errors up inside `io::Error`; those come out as they went in.
    fn doing(action: String, source: io::Error) -> Self {
        source.downcast().unwrap_or_else(|source| Self::Io { action, source })
    }

    /// Says which file a refusal is about, unless it already says.
    pub(crate) fn about(mut self, path: &str, format: Format) -> Self {
        if let Self::Refused(verdict) = &mut self
            && verdict.path.is_empty()
        {
            (verdict.path, verdict.format) = (path.into(), format);
        }
        self
    }

    /// Separates a fault of the file, which is an answer, from a failure to answer.
    pub(crate) fn into_verdict(self) -> Result<Verdict, Self> {
        match self {
            Self::Refused(verdict) => Ok(*verdict),
            other => Err(other),
        }
    }
}

impl From<Verdict> for Error {
    fn from(verdict: Verdict) -> Self {
        Self::Refused(Box::new(verdict))
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Verdict::new("", Format::Unknown, vec![finding]).into()
    }
}

impl From<io::Error> for Error {
    fn from(source: io::Error) -> Self {
        Self::doing("finish".into(), source)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<neff::Error> for Error {
    fn from(error: neff::Error) -> Self {
        match error {
            neff::Error::Invalid(finding) => Finding::from(*finding).into(),
            neff::Error::Io(error) => error.into(),
            other => io::Error::other(other).into(),
        }
    }
}
