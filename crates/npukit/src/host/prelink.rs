//! Writes a prelinked library.

use std::io::Write;
use std::path::Path;

use crate::ask::library;
use crate::host::output::OutputFile;
use crate::{Context, Device, Error, Format, Source, Written};

/// Prelinks a relocatable library for `target`, and writes the UCPL image.
pub fn prelink(
    source: &Source,
    output: &Path,
    target: Device,
    context: &Context,
) -> Result<Written, Error> {
    let context = &context.for_command();
    let image = library::image(source, target, context)?;
    let mut file = OutputFile::create(output, context)?;
    file.write_all(&image.to_bytes())?;
    file.commit(Format::Ucpl)
}
