//! The files of a folder that become a NEFF's members.

use std::io::Read;
use std::path::{Path, PathBuf};

use neff::Model;
use walkdir::WalkDir;

use super::litter::Litter;
use crate::host::{assembly, header_file};
use crate::{CodeInfo, Context, Error};

/// A file that becomes a member.
pub struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub size: u64,
    /// What goes in instead of the file's own bytes.
    pub replacement: Option<Vec<u8>>,
}

impl Entry {
    pub fn replace(&mut self, bytes: Vec<u8>) {
        (self.size, self.replacement) = (bytes.len() as u64, Some(bytes));
    }

    pub fn read(&self, context: &Context) -> Result<Vec<u8>, Error> {
        self.replacement.clone().map_or_else(|| context.read_file(&self.path), Ok)
    }

    pub fn open(&self, context: &Context) -> Result<Box<dyn Read + '_>, Error> {
        if let Some(bytes) = &self.replacement {
            return Ok(Box::new(&bytes[..]));
        }
        let file = context.open_file(&self.path)?;
        Ok(Box::new(context.watch(&self.path.display().to_string(), file)))
    }
}

/// Every file below `folder` but the header file and the output, sorted by name. Folders and links
/// that are litter go to `litter`.
pub fn list(folder: &Path, output: &Path, litter: &mut Litter<'_>) -> Result<Vec<Entry>, Error> {
    let is_output = |path: &Path| {
        path.file_name() == output.file_name()
            && path.canonicalize().ok() == output.canonicalize().ok()
    };
    let mut entries = Vec::new();
    let mut walk = WalkDir::new(folder).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry.map_err(|error| Error::reading(folder)(error.into()))?;
        let relative = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let name = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let refuse =
            |code: neff::Code, why| Err(CodeInfo::from(code).found(why).in_member(&name).into());
        if !entry.file_type().is_file() && litter.take(&name) {
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            continue;
        } else if entry.file_type().is_dir() || name == header_file::NAME || is_output(entry.path())
        {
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

/// What the manifests among the entries say.
pub fn model_of(entries: &[Entry], context: &Context) -> Result<Model, Error> {
    let members = entries.iter().filter(|entry| !entry.name.ends_with(assembly::SUFFIX));
    let members = members.map(|entry| Ok((entry.name.clone(), entry.size, entry.open(context)?)));
    Ok(Model::from_members(members, &context.limits.neff())?)
}
