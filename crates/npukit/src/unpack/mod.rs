//! Takes a model apart into a folder.

pub(crate) mod neuron;

use std::path::Path;

use crate::open::ethos::EthosModel;
use crate::open::opened::Opened;
use crate::open::scan;
use crate::output::{OutputFolder, Written};
use crate::unpacked::blob;
use crate::{Context, Error, Format, Source};

/// Writes a NEFF's members, or a blob's stream and regions, into `folder`.
///
/// Nothing appears until the checksum has held. A folder that is not empty needs `force`.
pub fn unpack(
    source: impl Into<Source>,
    folder: impl AsRef<Path>,
    force: bool,
    context: &Context,
) -> Result<Written, Error> {
    let source = &source.into();
    let folder = folder.as_ref();
    let context = &context.for_command();
    let output = || OutputFolder::create(folder, force, context);
    let stage = |file: &mut Opened<'_>| {
        let format = file.format();
        let staged = match format {
            Format::Neff => neuron::unpack(file, output()?, context),
            _ if format.is_ethos() => {
                let folder = output()?;
                blob::unpack(&EthosModel::read(file)?, folder)
            }
            _ => Err(file.unwanted("a NEFF or an Ethos-U model")),
        };
        Ok((staged?, format))
    };
    let (staged, format) = scan::only_model(source, context, stage)?;
    staged.commit(format)
}
