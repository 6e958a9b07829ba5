use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use neff::{Header, Identity, Model, Writer};
use walkdir::WalkDir;

use crate::host::assembly::assemble_entries;
use crate::host::description;
use crate::host::header_file::{self, Digests, HeaderFile};
use crate::host::output::OutputFolder;
use crate::host::unpack::neuron::write_member;
use crate::open::format::Content;
use crate::{CodeInfo, Context, Error, Finding, Format, PackOptions, Source, Written};

/// A file that becomes a member.
pub struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub size: u64,
    /// What goes in instead of the file's own bytes.
    pub replacement: Option<Vec<u8>>,
}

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
    // The members wait beside the output, where there is room for them.
    let spool = tempfile::Builder::new()
        .prefix(".npukit-")
        .tempdir_in(crate::host::output::folder_of(output));
    let spool = spool.map_err(|error| Error::writing(output)(error.kind().into()))?;
    let folder = OutputFolder::create(spool.path(), false, [])?;
    let mut order = Vec::new();
    let findings = neff::read::archive(&mut file, &context.limits.neff(), |member| {
        order.push(member.name.clone());
        write_member(member, &folder, &mut Digests::default())
    })?;
    context.check()?;
    if let Some(finding) = findings.into_iter().find(neff::Finding::is_error) {
        return Err(Finding::from(finding).into());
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
    let mut entries = list(folder, output)?;
    if !entries.iter().any(|entry| entry.name == Model::ROOT || entry.name == "kelp.json") {
        let finding = CodeInfo::from(neff::Code::MemberMissing);
        return Err(finding
            .found("there is no neff.json at the top, so this is not a NEFF's content")
            .into());
    }
    let stored = match folder.join(header_file::NAME).exists() {
        true => description::read(folder, header_file::NAME)?,
        false => {
            let mut derived = HeaderFile::new(&derive_header(&entries, context)?, true);
            derived.members = order;
            derived
        }
    };
    let findings = assemble_entries(&mut entries, &stored.programs, context)?;
    let rank: HashMap<_, _> = stored.members.iter().zip(0..).collect();
    entries.sort_by_key(|entry| rank.get(&entry.name).copied().unwrap_or(usize::MAX));

    let header = with_options(stored.header()?, options)?;
    let compress = options.header_version.map_or(stored.compressed, |version| version == 2);
    let mut writer = Writer::new(options.open(output, source)?, header.package_version, compress)?;
    let mut digests = Digests::default();
    for entry in &entries {
        digests.record(&entry.name, entry.open(context)?, |data| {
            writer.add(&entry.name, entry.size, data)
        })?;
    }
    let identity =
        if digests.seal(&header) == stored.content { Identity::Keep } else { Identity::Derive };
    Ok(Written { findings, ..writer.finish(header, identity)?.commit(Format::Neff)? })
}

impl Entry {
    pub fn replace(&mut self, bytes: Vec<u8>) {
        (self.size, self.replacement) = (bytes.len() as u64, Some(bytes));
    }

    pub fn read(&self) -> Result<Vec<u8>, Error> {
        self.replacement
            .clone()
            .map_or_else(|| std::fs::read(&self.path).map_err(Error::reading(&self.path)), Ok)
    }

    pub fn open(&self, context: &Context) -> Result<Box<dyn Read + '_>, Error> {
        if let Some(bytes) = &self.replacement {
            return Ok(Box::new(&bytes[..]));
        }
        let file = File::open(&self.path).map_err(Error::reading(&self.path))?;
        Ok(Box::new(context.watch(&self.path.display().to_string(), file)))
    }
}

/// Every file below `folder` but the header file and the output, sorted by name.
fn list(folder: &Path, output: &Path) -> Result<Vec<Entry>, Error> {
    let is_output = |path: &Path| {
        path.file_name() == output.file_name()
            && path.canonicalize().ok() == output.canonicalize().ok()
    };
    let mut entries = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1) {
        let entry = entry.map_err(|error| Error::reading(folder)(error.into()))?;
        let relative = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let name = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let refuse =
            |code: neff::Code, why| Err(CodeInfo::from(code).found(why).in_member(&name).into());
        if entry.file_type().is_dir() || name == header_file::NAME || is_output(entry.path()) {
            continue;
        } else if !entry.file_type().is_file() {
            return refuse(
                neff::Code::MemberLink,
                "this is a link or a device, not a regular file",
            );
        } else if relative.to_str().is_none() {
            return refuse(neff::Code::MemberPath, "this name is not UTF-8");
        }
        let size =
            entry.metadata().map_err(|error| Error::reading(entry.path())(error.into()))?.len();
        entries.push(Entry { name, path: entry.into_path(), size, replacement: None });
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

/// Fills the header from the manifests, as the compiler does.
fn derive_header(entries: &[Entry], context: &Context) -> Result<Header, Error> {
    let read = |name: &str| {
        let entry = entries.iter().find(|entry| entry.name == name)?;
        Some(entry.open(context).map_err(std::io::Error::from))
    };
    Ok(Header::derive(read, &context.limits.neff())?)
}

fn with_options(mut header: Header, options: &PackOptions) -> Result<Header, Error> {
    if let Some(name) = &options.name {
        if name.len() > Header::MAX_NAME_BYTES {
            return Err(Error::Usage(format!(
                "the name has {} bytes; a NEFF holds 255",
                name.len()
            )));
        }
        header.name = name.clone().into_bytes();
    }
    if let Some(cores) = options.num_nc {
        (header.num_tpb, header.requested_tpb_count) = (cores, cores);
        if let ([only], Ok(cores)) = (&mut header.tpb_per_node[..], cores.try_into()) {
            *only = cores;
        }
    }
    header.package_version = options.header_version.unwrap_or(header.package_version);
    header.feature_bits |= options.enable_features;
    // The runtime ignores feature bits below version 2.
    let needed =
        if options.enable_features == 0 { header.version } else { header.version.max((2, 0)) };
    header.version = options.neff_version.unwrap_or(needed);
    Ok(header)
}
