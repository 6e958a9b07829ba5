use std::collections::HashMap;
use std::path::Path;

use neff::{Header, Identity, Model, Writer};

use super::assembly::assemble_entries;
use super::entry::{self, MemberFile};
use super::selection::{MemberSelection, select};
use crate::open::format::Content;
use crate::output::{OutputFolder, Written, scratch_beside};
use crate::pack::PackOptions;
use crate::unpack::neuron::write_member;
use crate::unpacked::description;
use crate::unpacked::header_file::{self, Digests, GZIP_AND_MD5, HeaderFile};
use crate::{CodeInfo, Context, Error, Finding, Format, Source, Usage};

/// Members stream through unparsed, so that packing takes little time and memory.
const NOT_CHECKED: &str = "whether it loads and runs (use `npukit verify`)";

/// The runtime ignores the feature bits of a NEFF with an older version.
const FIRST_VERSION_WITH_FEATURES: (u64, u64) = (2, 0);

pub fn pack(
    source: &Source,
    output: &Path,
    options: &PackOptions,
    context: &Context,
) -> Result<Written, Error> {
    if let Some(folder) = source.as_path().filter(|path| path.is_dir()) {
        return pack_folder(source, folder, Vec::new(), output, options, context);
    }
    let mut file = source.open(context)?;
    if !matches!(file.content, Content::Tar | Content::Gzip) {
        return Err(file.unwanted("a folder or a tarball"));
    }
    let spool = scratch_beside(output)?;
    let folder = OutputFolder::create(spool.path(), false, context)?;
    let mut order = Vec::new();
    let findings = neff::read::archive(&mut file, &context.limits.neff(), |member| {
        order.push(member.name.clone());
        write_member(member, &member.name.clone(), &folder, &mut Digests::default())
    })?;
    context.check()?;
    if let Some(finding) = findings.into_iter().find(Finding::is_error) {
        return Err(finding.into());
    }
    pack_folder(source, folder.staged(), order, output, options, context)
}

fn pack_folder(
    source: &Source,
    folder: &Path,
    order: Vec<String>,
    output: &Path,
    options: &PackOptions,
    context: &Context,
) -> Result<Written, Error> {
    let has_header = folder.join(header_file::NAME).exists();
    let unpacked: Option<HeaderFile> = has_header
        .then(|| description::read(folder, header_file::NAME, description::VERSION, context))
        .transpose()?;
    let candidates = entry::list(folder, unpacked.as_ref(), context)?;
    let MemberSelection { mut entries, mut findings } =
        select(&candidates, unpacked.as_ref(), output, context)?;
    if !entries.iter().any(|entry| entry.name == Model::ROOT || entry.name == Model::OLDER_ROOT) {
        let finding = CodeInfo::from(neff::Code::MemberMissing);
        return Err(finding
            .found("there is no neff.json at the top, so this is not a NEFF's content")
            .into());
    }
    findings.extend(assemble_entries(&mut entries, unpacked.as_ref(), context)?);
    let findings = options.policy.judge(findings)?;
    let stored = match unpacked {
        Some(header) => header,
        None => {
            let mut derived = HeaderFile::new(&derive_header(&entries, context)?, true);
            derived.members = order;
            derived
        }
    };
    let rank: HashMap<_, _> = stored.members.iter().zip(0..).collect();
    entries.sort_by_key(|entry| rank.get(&entry.name).copied().unwrap_or(usize::MAX));

    let header = with_options(stored.header()?, options)?;
    let compress =
        options.header_version.map_or(stored.compressed, |version| version == GZIP_AND_MD5);
    let mut writer =
        Writer::new(options.open(output, source, context)?, header.package_version, compress)?;
    let mut digests = Digests::default();
    for entry in &entries {
        digests.record(&entry.name, entry.open(context)?, |data| {
            writer.add(&entry.name, entry.size, data)
        })?;
    }
    let identity =
        if digests.seal(&header) == stored.content { Identity::Keep } else { Identity::Derive };
    let written = writer.finish(header, identity)?.commit(Format::Neff)?;
    Ok(Written { findings, not_checked: vec![NOT_CHECKED.into()], ..written })
}

/// Fills the header from the manifests, as the compiler does.
fn derive_header(entries: &[MemberFile], context: &Context) -> Result<Header, Error> {
    let by_name: HashMap<_, _> = entries.iter().map(|entry| (&*entry.name, entry)).collect();
    let read = |name: &str| Some(by_name.get(name)?.open(context).map_err(std::io::Error::from));
    Ok(Header::derive(read, &context.limits.neff())?)
}

fn with_options(mut header: Header, options: &PackOptions) -> Result<Header, Error> {
    if let Some(name) = &options.name {
        if name.len() > Header::MAX_NAME_BYTES {
            return Err(Usage::NameTooLong { bytes: name.len() }.into());
        }
        header.name = name.clone().into_bytes();
    }
    if let Some(cores) = options.num_nc {
        header.num_tpb = cores;
        header.requested_tpb_count = cores;
        if let ([only], Ok(cores)) = (&mut header.tpb_per_node[..], cores.try_into()) {
            *only = cores;
        }
    }
    header.package_version = options.header_version.unwrap_or(header.package_version);
    header.feature_bits |= options.enable_features;
    let needed = if options.enable_features == 0 {
        header.version
    } else {
        header.version.max(FIRST_VERSION_WITH_FEATURES)
    };
    header.version = options.neff_version.unwrap_or(needed);
    Ok(header)
}
