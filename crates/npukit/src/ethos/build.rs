//! Makes a blob from whatever `pack` was given.

use ethosu::Target;
use ethosu::vela::Refusal;

use super::{compile, convert, folder};
use crate::open::format::Content;
use crate::{Context, Device, Error, Finding, Format, PackOptions, Source, VerifyOptions};

/// The blob, and what its user should know. It passes `verify`.
pub fn build(
    source: &Source,
    options: &PackOptions,
    context: &Context,
) -> Result<(Vec<u8>, Vec<Finding>), Error> {
    let target = match options.target {
        None => Target::U55_256,
        Some(Device::Ethos(target)) => target,
        Some(other) => return Err(Error::Usage(format!("a .npub cannot be for {other}"))),
    };
    let mut vela_ran = false;
    let (blob, notes) = if let Some(path) = source.as_path().filter(|path| path.is_dir()) {
        (folder::pack(path)?, Vec::new())
    } else {
        let mut file = source.open(context)?;
        match file.content {
            Content::Model(Format::Npu1) => (file.read_all()?, Vec::new()),
            Content::Model(Format::Vela) => {
                let bytes = file.read_all()?;
                let about = |error: Error| error.about(source.name(), Format::Vela);
                let mut model = convert::read(&bytes).map_err(about)?;
                vela_ran = model.program == Err(Refusal::NotCompiled);
                if vela_ran {
                    let compiled = compile::compile(&bytes, target, options);
                    context.check()?;
                    model = compiled.and_then(|bytes| convert::read(&bytes)).map_err(about)?;
                }
                (convert::to_blob(&model).map_err(about)?, convert::findings(&model))
            }
            _ => return Err(file.unwanted("a .tflite, Vela's .npz or an unpacked blob")),
        }
    };
    if !vela_ran && !options.vela_arguments.is_empty() {
        let name = source.name();
        return Err(Error::Usage(format!(
            "{name} is already compiled, so flags for Vela have no effect"
        )));
    }

    let demands = VerifyOptions { target: options.target, ..VerifyOptions::default() };
    let verdict = super::verify(&blob, source.name(), &demands)?;
    if verdict.ok { Ok((blob, notes)) } else { Err(verdict.into()) }
}
