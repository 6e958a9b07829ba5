//! One file, staged beside its destination.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::guard::{InPlace, Rewrite, spare_inputs};
use super::staging::{self, Readers};
use super::{Written, access, folder_of};
use crate::finding::code;
use crate::read_log::is_same_file;
use crate::{Context, Error, Format, Source};

/// The lengths of a SHA-1 and of a SHA-256 in hexadecimal.
const HASH_DIGITS: [usize; 2] = [40, 64];

pub struct OutputFile {
    file: NamedTempFile,
    path: PathBuf,
    intent: Intent,
    context: Context,
}

enum Intent {
    /// To take the place of nothing that the command reads.
    Write,
    Rewrite(InPlace),
    /// To be compared with what is at the path.
    Check,
}

impl OutputFile {
    /// It never replaces a file that is read through `context`, before or after this call.
    pub fn create(path: &Path, context: &Context) -> Result<Self, Error> {
        spare_inputs(path, &context.reads)?;
        Self::stage(path, Intent::Write, context)
    }

    /// Like [`OutputFile::create`], for a new version of `source`, whose file it may replace.
    pub fn rewriting(
        path: &Path,
        source: &Source,
        rewrite: Rewrite,
        context: &Context,
    ) -> Result<Self, Error> {
        match source.home() {
            Some(original) if is_same_file(original, path) => {
                let in_place = InPlace { original: original.into(), rewrite };
                Self::stage(path, Intent::Rewrite(in_place), context)
            }
            _ => Self::create(path, context),
        }
    }

    pub fn checking(path: &Path, context: &Context) -> Result<Self, Error> {
        let file = NamedTempFile::new()?;
        Ok(Self { file, path: path.into(), intent: Intent::Check, context: context.clone() })
    }

    fn stage(path: &Path, intent: Intent, context: &Context) -> Result<Self, Error> {
        let path = follow_link(path).map_err(Error::writing(path))?;
        let file = match path.metadata() {
            Ok(existing) => stage_like(&existing, &path, &intent),
            Err(_) => staging::file_in(folder_of(&path), Readers::Usual),
        };
        let file = file.map_err(Error::writing(&path))?;
        Ok(Self { file, path, intent, context: context.clone() })
    }

    pub fn commit(self, format: Format) -> Result<Written, Error> {
        let written = Written::new(&self.path, format, self.file.as_file().metadata()?.len());
        match &self.intent {
            Intent::Check => return self.compare().map(|()| written),
            Intent::Write => spare_inputs(&self.path, &self.context.reads)?,
            Intent::Rewrite(in_place) => {
                // The only other copy is about to go.
                self.file.as_file().sync_all().map_err(Error::writing(&self.path))?;
                in_place.check(self.file.path(), &self.path, &self.context)?;
            }
        }
        self.file.persist(&self.path).map_err(|failed| Error::writing(&self.path)(failed.error))?;
        Ok(written)
    }

    fn compare(mut self) -> Result<(), Error> {
        self.file.rewind()?;
        let fault = match self.context.reads.open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => "does not exist",
            existing => {
                match existing.and_then(|existing| same_bytes(existing, self.file.as_file())) {
                    Ok(true) => return Ok(()),
                    Ok(false) => "is stale: packing now gives other bytes",
                    Err(error) => return Err(Error::reading(&self.path)(error)),
                }
            }
        };
        Err(code::STALE.found(format!("{} {fault}", self.path.display())).into())
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.file.as_file().write(bytes).map_err(Error::writing(&self.path))?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for OutputFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

/// Output goes through a link rather than replace it, unless the link leads into a store of files
/// that others share.
fn follow_link(path: &Path) -> io::Result<PathBuf> {
    let target = match path.canonicalize() {
        Ok(target) if path.is_symlink() => target,
        _ => return Ok(path.into()),
    };
    // The mode decides, since root may write anything and a rename asks only the folder.
    let fault = if target.metadata()?.permissions().readonly() {
        "is read-only"
    } else if is_cache_blob(&target) {
        "a cache has named after its content"
    } else {
        return Ok(target);
    };
    let cause = format!("it is a link to {}, which {fault}; give another output", target.display());
    Err(io::Error::new(ErrorKind::PermissionDenied, cause))
}

/// Hugging Face's cache keeps each file as `blobs/HASH`, and does not always make it read-only.
fn is_cache_blob(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let is_hash = HASH_DIGITS.contains(&name.len()) && name.iter().all(u8::is_ascii_hexdigit);
    is_hash && folder_of(path).ends_with("blobs")
}

/// An empty file with the owner and the mode of the one at `path`.
fn stage_like(existing: &Metadata, path: &Path, intent: &Intent) -> io::Result<NamedTempFile> {
    if !existing.is_file() {
        return Err(io::Error::other("it exists and is not a regular file"));
    }
    // It starts out private. Anyone who opened it before it got its mode could read all that is
    // written later.
    let file = staging::file_in(folder_of(path), Readers::Owner)?;
    // Any other output is a new file, and may belong to the user who made it.
    if let Err(error) = access::copy_owner(existing, file.path())
        && matches!(intent, Intent::Rewrite(_))
    {
        let cause = format!("its owner and group cannot be kept ({error}); give another output");
        return Err(io::Error::new(error.kind(), cause));
    }
    access::copy_mode(existing, file.path())?;
    Ok(file)
}

fn same_bytes(left: File, right: &File) -> io::Result<bool> {
    let mut left = BufReader::new(left);
    let mut right = BufReader::new(right);
    loop {
        let a = left.fill_buf()?;
        let b = right.fill_buf()?;
        let count = a.len().min(b.len());
        if count == 0 || a[..count] != b[..count] {
            return Ok(a == b);
        }
        left.consume(count);
        right.consume(count);
    }
}
