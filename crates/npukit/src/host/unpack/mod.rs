pub mod neuron;

use std::path::Path;

use crate::host::blob_folder;
use crate::host::output::OutputFolder;
use crate::open::ethos::EthosModel;
use crate::open::format::Content;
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
    let mut file = source.open(context)?;
    let output = || OutputFolder::create(folder, force, [source]);
    let unpacked = match file.content {
        Content::Model(Format::Neff) => neuron::unpack(&mut file, output()?, context),
        Content::Model(Format::Npu1 | Format::Vela) => {
            let folder = output()?;
            blob_folder::unpack(&EthosModel::read(&mut file)?, folder)
        }
        _ => Err(file.unwanted("a NEFF or an NPU1 blob")),
    };
    unpacked.map_err(|error| error.about(&file.path, file.format()))?.commit(file.format())
}
