pub mod neuron;

use std::path::Path;

use crate::host::blob_folder;
use crate::host::output::OutputFolder;
use crate::open::ethos::EthosModel;
use crate::open::scan;
use crate::open::source::Opened;
use crate::{Context, Error, Format, Source, Written};

/// Writes a NEFF's members, or a blob's stream and regions, into `folder`.
///
/// Nothing appears until the checksum has held. A folder that is not empty needs `force`.
pub fn unpack(
    source: &Source,
    folder: &Path,
    force: bool,
    context: &Context,
) -> Result<Written, Error> {
    let context = &context.for_command();
    let output = || OutputFolder::create(folder, force, context);
    let stage = |file: &mut Opened<'_>| {
        let format = file.format();
        let staged = match format {
            Format::Neff => neuron::unpack(file, output()?, context),
            _ if format.is_ethos() => {
                let folder = output()?;
                blob_folder::unpack(&EthosModel::read(file)?, folder)
            }
            _ => Err(file.unwanted("a NEFF or an Ethos-U model")),
        };
        Ok((staged?, format))
    };
    let ((staged, format), _) = scan::only_model(source, context, stage)?;
    staged.commit(format)
}
