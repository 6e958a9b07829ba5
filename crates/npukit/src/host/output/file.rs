//! One file, staged beside its destination.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::inputs::Inputs;
use super::{Written, folder_of, staging, with_mode};
use crate::finding::code;
use crate::{Error, Format, Source};

pub struct OutputFile {
    file: NamedTempFile,
    path: PathBuf,
    inputs: Inputs,
    /// Compare with what is at `path` instead of replacing it.
    check_only: bool,
}

impl OutputFile {
    /// `inputs` are all that the file is made from.
    pub fn create<'a>(
        path: &Path,
        inputs: impl IntoIterator<Item = &'a Source>,
    ) -> Result<Self, Error> {
        // Write through a link rather than replace it.
        let path = if path.is_symlink() {
            path.canonicalize().unwrap_or(path.into())
        } else {
            path.into()
        };
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(Error::writing(&path)(io::Error::other(
                "it exists and is not a regular file",
            )));
        }
        let file = with_mode(staging(), 0o666).tempfile_in(folder_of(&path));
        let file = file.map_err(|error| Error::writing(&path)(error.kind().into()))?;
        if let Some(existing) = existing {
            file.as_file()
                .set_permissions(existing.permissions())
                .map_err(Error::writing(&path))?;
        }
        Ok(Self { file, path, inputs: Inputs::of(inputs), check_only: false })
    }

    pub fn checking(path: &Path) -> Result<Self, Error> {
        Ok(Self {
            file: NamedTempFile::new()?,
            path: path.into(),
            inputs: Inputs::default(),
            check_only: true,
        })
    }

    pub fn commit(mut self, format: Format) -> Result<Written, Error> {
        let written = Written::new(&self.path, format, self.file.as_file().metadata()?.len());
        if !self.check_only {
            self.inputs.spare(self.file.path(), &self.path)?;
            self.file.persist(&self.path).map_err(|e| Error::writing(&self.path)(e.error))?;
            return Ok(written);
        }
        self.file.rewind()?;
        let fault = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => "does not exist",
            existing => {
                match existing.and_then(|existing| same_bytes(existing, self.file.as_file())) {
                    Ok(true) => return Ok(written),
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

fn same_bytes(left: File, right: &File) -> io::Result<bool> {
    let (mut left, mut right) = (BufReader::new(left), BufReader::new(right));
    loop {
        let (a, b) = (left.fill_buf()?, right.fill_buf()?);
        let count = a.len().min(b.len());
        if count == 0 || a[..count] != b[..count] {
            return Ok(a == b);
        }
        left.consume(count);
        right.consume(count);
    }
}
