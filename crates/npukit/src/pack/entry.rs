//! The files of a folder that become a NEFF's members.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use neff::Model;
use walkdir::WalkDir;

use crate::read_log::is_same_file;
use crate::unpacked::assembly;
use crate::unpacked::header_file::{self, HeaderFile};
use crate::{CodeInfo, Context, Error};

/// A file that becomes a member.
pub struct MemberFile {
    pub name: String,
    pub path: PathBuf,
    pub size: u64,
    /// What goes in instead of the file's own bytes.
    pub replacement: Option<Vec<u8>>,
}

impl MemberFile {
    pub fn replace(&mut self, bytes: Vec<u8>) {
        self.size = bytes.len() as u64;
        self.replacement = Some(bytes);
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

/// A path below the folder.
pub struct ListedFile {
    /// The member that it would be.
    pub name: String,
    path: PathBuf,
    /// Its length, or why it cannot be a member.
    size: Result<u64, Unfit>,
}

enum Unfit {
    Link,
    Name,
    /// A folder that cannot be listed, or a file that has gone.
    Unreadable(io::ErrorKind),
}

impl ListedFile {
    pub fn to_entry(&self) -> Result<MemberFile, Error> {
        let (code, message) = match self.size {
            Ok(size) => {
                let Self { name, path, .. } = self;
                return Ok(MemberFile {
                    name: name.clone(),
                    path: path.clone(),
                    size,
                    replacement: None,
                });
            }
            Err(Unfit::Unreadable(kind)) => return Err(Error::reading(&self.path)(kind.into())),
            Err(Unfit::Link) => {
                (neff::Code::MemberLink, "this is a link or a device, not a regular file")
            }
            Err(Unfit::Name) => (neff::Code::MemberPath, "this name is not UTF-8"),
        };
        Err(CodeInfo::from(code).found(message).in_member(&self.name).into())
    }

    /// Whether it stands for a folder whose files were not listed.
    pub fn may_hide_files(&self) -> bool {
        matches!(self.size, Err(Unfit::Link | Unfit::Unreadable(_)))
    }

    pub fn is(&self, file: &Path) -> bool {
        self.path.file_name() == file.file_name() && is_same_file(&self.path, file)
    }
}

/// Everything below `folder` but the header file, sorted by name. Links are not followed.
pub fn list(
    folder: &Path,
    unpacked: Option<&HeaderFile>,
    context: &Context,
) -> Result<Vec<ListedFile>, Error> {
    let renamed = unpacked.iter().flat_map(|header| &header.files);
    let member_of: HashMap<_, _> = renamed.map(|(member, file)| (file, member)).collect();
    let mut candidates = Vec::new();
    for found in WalkDir::new(folder).min_depth(1) {
        context.check()?;
        let (path, size) = match found {
            Ok(found) if found.file_type().is_dir() => continue,
            Ok(found) if !found.file_type().is_file() => (found.into_path(), Err(Unfit::Link)),
            Ok(found) => {
                let size = found.metadata().map(|file| file.len()).map_err(unreadable);
                (found.into_path(), size)
            }
            Err(error) => match error.path() {
                Some(path) if path != folder => (path.to_owned(), Err(unreadable(error))),
                _ => return Err(Error::reading(folder)(error.into())),
            },
        };
        let relative = path.strip_prefix(folder).unwrap_or(&path);
        let file = Vec::from_iter(relative.iter().map(OsStr::to_string_lossy)).join("/");
        let size = if relative.to_str().is_some() { size } else { Err(Unfit::Name) };
        if file != header_file::NAME {
            let name = member_of.get(&file).map_or(file, |&member| member.clone());
            candidates.push(ListedFile { name, path, size });
        }
    }
    candidates.sort_by(|first, second| first.name.cmp(&second.name));
    Ok(candidates)
}

fn unreadable(error: walkdir::Error) -> Unfit {
    Unfit::Unreadable(io::Error::from(error).kind())
}

/// What the manifests among the entries say.
pub fn model_of(entries: &[MemberFile], context: &Context) -> Result<Model, Error> {
    let members = entries.iter().filter(|entry| !entry.name.ends_with(assembly::SUFFIX));
    let members = members.map(|entry| Ok((entry.name.clone(), entry.size, entry.open(context)?)));
    Ok(Model::from_members(members, &context.limits.neff())?)
}
