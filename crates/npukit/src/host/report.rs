//! Writes the HTML page about a model.

use std::io::Write;
use std::path::Path;

use crate::host::output::OutputFile;
use crate::render::page;
use crate::{Context, Error, Source, Written};

/// Writes the page of [`report`](crate::report), whole or not at all. The findings are those on the page.
pub fn write_report(source: &Source, path: &Path, context: &Context) -> Result<Written, Error> {
    let context = &context.for_command();
    context.protect(source);
    let mut file = OutputFile::create(path, context)?;
    let (page, verdict) = page::build(source, context)?;
    file.write_all(page.as_bytes())?;
    Ok(Written { findings: verdict.findings, ..file.commit(verdict.format)? })
}
