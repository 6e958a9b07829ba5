//! Reports as rows and as HTML.

pub(crate) mod page;
