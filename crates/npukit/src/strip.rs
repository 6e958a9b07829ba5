use crate::unpacked::header_file::GZIP_AND_MD5;
use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::path::Path;

use neff::{Neff, Role};
use serde_json::{Map, Value};

use crate::open::ethos::EthosModel;
use crate::open::scan;
use crate::open::scan::Purpose;
use crate::open::whole::whole;
use crate::output::{OutputFile, Rewrite, Written};
use crate::write_back::Wrapper;
use crate::write_back::rewrite::{copy, rewrite};
use crate::{Context, Error, Finding, Format, Source};

/// Writes a NEFF without its debug data and build paths. The fingerprint stays the same.
///
/// Without `compress` the result is larger, and loads faster. A blob has nothing to strip, and is
/// copied once it has been checked.
///
/// A framework's file or an archive is written as the same kind of file, with each NEFF stripped,
/// unless `output` is named `.neff`. TorchScript's source maps go too, and so does a cut-off copy
/// of an archive inside itself.
pub fn strip(
    source: impl Into<Source>,
    output: impl AsRef<Path>,
    compress: bool,
    context: &Context,
) -> Result<Written, Error> {
    let source = &source.into();
    let output = output.as_ref();
    let context = &context.for_command();
    let source = &source.rereadable(context)?;
    let Some(wrapper) = Wrapper::open(source, output, Purpose::Strip, context)? else {
        return strip_one(source, output, compress, context);
    };
    for held in &wrapper.neffs {
        strip_one(&held.source, &held.replacement, compress, &context.quiet())?;
    }
    wrapper.write()
}

fn strip_one(
    source: &Source,
    output: &Path,
    compress: bool,
    context: &Context,
) -> Result<Written, Error> {
    let one = scan::one_model(source, context)?;
    let mut file = one.source.open(context)?;
    let written = match one.format {
        Format::Neff => Neff::read(&mut file, &context.limits.neff())
            .map_err(Error::from)
            .and_then(|neff| strip_neff(&one.source, whole(neff)?, output, compress, context)),
        Format::Npu1 => EthosModel::read(&mut file).and_then(|blob| {
            blob.sound()?;
            let mut copy = OutputFile::rewriting(output, source, Rewrite::Model, context)?;
            copy.write_all(&blob.file)?;
            let unused =
                (!compress).then(|| Finding::unused("leaving it uncompressed", one.format));
            Ok(Written { findings: unused.into_iter().collect(), ..copy.commit(one.format)? })
        }),
        _ => Err(file.unwanted("a NEFF")),
    };
    written.map_err(|error| error.about(&file.path, one.format))
}

fn strip_neff(
    source: &Source,
    neff: Neff,
    output: &Path,
    compress: bool,
    context: &Context,
) -> Result<Written, Error> {
    let mut header = neff.container.header;
    let model = neff.model;
    // As bytes, since a compiler cuts a long name even in the middle of a character.
    let folders = header.name.iter().rposition(|byte| matches!(byte, b'/' | b'\\'));
    header.name.drain(..folders.map_or(0, |separator| separator + 1));
    let debug: HashSet<_> = model
        .roles()
        .into_iter()
        .filter(|(.., role)| *role == Role::Debug)
        .map(|(name, ..)| name)
        .collect();
    let compress = compress && header.package_version == GZIP_AND_MD5;

    let output = OutputFile::rewriting(output, source, Rewrite::Model, context)?;
    rewrite(source, header, compress, output, context, |member, writer| {
        let edit: fn(&mut Map<String, Value>) = match member.name.as_str() {
            name if debug.contains(name) => return Ok(()),
            name if model.subgraphs.iter().any(|subgraph| subgraph.member == name) => {
                neff::remove_debug_references
            }
            "info.json" => remove_paths,
            _ => return copy(member, writer),
        };
        let mut text = Vec::new();
        // One byte past the limit is enough to be refused.
        member.take(context.limits.neff_bytes.saturating_add(1)).read_to_end(&mut text)?;
        context.limits.neff().check_json(&member.name, &text).map_err(neff::Error::from)?;
        if let Ok(mut json) = serde_json::from_str(&crate::text::decode(&text)) {
            edit(&mut json);
            text = serde_json::to_vec(&json).map_err(io::Error::from)?;
        }
        Ok(writer.add_bytes(&member.name, &text)?)
    })
}

fn remove_paths(info: &mut Map<String, Value>) {
    for (key, value) in info {
        if let Some(path) = value.as_str().filter(|text| key == "name" || text.starts_with('/')) {
            *value = file_name(path).into();
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
