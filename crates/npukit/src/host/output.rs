//! Output that appears whole or not at all. Dropping one of these types removes what it wrote.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::{Builder, NamedTempFile, TempDir, TempPath};

use crate::finding::code;
use crate::{CodeInfo, Error, Finding, Format};

/// What a command wrote.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Written {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file or folder.
    pub path: String,
    /// The format of the model that it holds.
    pub format: Format,
    /// Its length; for a folder, that of the files written into it.
    pub bytes: u64,
    /// What its user should know.
    pub findings: Vec<Finding>,
}

impl Written {
    fn new(path: &Path, format: Format, bytes: u64) -> Self {
        let path = path.display().to_string();
        Self { schema: crate::SCHEMA, path, format, bytes, findings: Vec::new() }
    }
}

/// Hidden, and on the destination's file system so that a rename can finish the job.
fn staging() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".npukit-");
    builder
}

/// Temporary files are private by default; output gets what the umask allows.
#[cfg_attr(not(unix), allow(unused_variables, unused_mut))]
fn with_mode(mut builder: Builder<'static, 'static>, mode: u32) -> Builder<'static, 'static> {
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    builder
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub struct OutputFile {
    file: NamedTempFile,
    path: PathBuf,
    /// Compare with what is at `path` instead of replacing it.
    check_only: bool,
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<Self, Error> {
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
        Ok(Self { file, path, check_only: false })
    }

    pub fn checking(path: &Path) -> Result<Self, Error> {
        Ok(Self { file: NamedTempFile::new()?, path: path.into(), check_only: true })
    }

    pub fn commit(mut self, format: Format) -> Result<Written, Error> {
        let written = Written::new(&self.path, format, self.file.as_file().metadata()?.len());
        if !self.check_only {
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

pub struct OutputFolder {
    staged: TempDir,
    path: PathBuf,
}

impl OutputFolder {
    /// With `force`, files of the same name are replaced and all others stay.
    pub fn create(path: &Path, force: bool) -> Result<Self, Error> {
        let occupied = match fs::read_dir(path) {
            Ok(mut entries) => entries.next().is_some(),
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(Error::writing(path)(error)),
        };
        if occupied && !force {
            let path = path.display();
            return Err(Error::Usage(format!(
                "{path} is not empty; pass --force to write into it"
            )));
        }
        let nearest = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
        let staged = with_mode(staging(), 0o777).tempdir_in(nearest);
        let staged = staged.map_err(|error| Error::writing(path)(error.kind().into()))?;
        Ok(Self { staged, path: path.into() })
    }

    /// Where the files are until [`OutputFolder::commit`].
    pub fn staged(&self) -> &Path {
        self.staged.path()
    }

    /// Creates the file `name`, which may come from an archive, and has `fill` write it.
    pub fn add<T>(
        &self,
        name: &str,
        fill: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> Result<T, Error> {
        let refuse = |why: &str| CodeInfo::from(neff::Code::MemberPath).found(why).in_member(name);
        if !is_inside(name) {
            return Err(refuse("this member would land outside the output folder").into());
        }
        let path = self.staged().join(name);
        let created = fs::create_dir_all(folder_of(&path)).and_then(|()| File::create_new(&path));
        let mut file = created.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::NotADirectory => {
                refuse("this name collides with that of another file").into()
            }
            ErrorKind::InvalidFilename => refuse("the file system cannot hold this name").into(),
            _ => Error::writing(self.path.join(name))(error),
        })?;
        fill(&mut file).map_err(Error::writing(self.path.join(name)))
    }

    /// Has `fill` write a file that is removed again unless it is given a name.
    pub fn add_unnamed<T>(
        &self,
        fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<T>,
    ) -> Result<TempPath, Error> {
        let file = with_mode(staging(), 0o666)
            .tempfile_in(self.staged())
            .map_err(Error::writing(&self.path))?;
        let mut writer = BufWriter::with_capacity(256 << 10, file.as_file());
        fill(&mut writer).and_then(|_| writer.flush()).map_err(Error::writing(&self.path))?;
        drop(writer);
        Ok(file.into_temp_path())
    }

    pub fn add_bytes(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        self.add(name, |file| file.write_all(bytes))
    }

    pub fn commit(self, format: Format) -> Result<Written, Error> {
        let files = walkdir::WalkDir::new(self.staged()).into_iter().flatten();
        let files = files.filter_map(|entry| entry.metadata().ok()).filter(|file| file.is_file());
        let written = Written::new(&self.path, format, files.map(|file| file.len()).sum());
        let mut moves = Vec::new();
        let into = self.path.canonicalize().unwrap_or(self.path.clone());
        plan_moves(self.staged(), &into, &mut moves)
            .and_then(|()| fs::create_dir_all(folder_of(&into)))
            .and_then(|()| moves.iter().try_for_each(|(from, to)| replace(from, to)))
            .map_err(Error::writing(&self.path))?;
        Ok(written)
    }
}

/// Whether a relative name stays below the folder that it is joined to.
pub fn is_inside(name: &str) -> bool {
    Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Lists the renames that merge `from` into `to`, so that a clash is found before the first one.
fn plan_moves(from: &Path, to: &Path, moves: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<()> {
    if !to.symlink_metadata().is_ok_and(|existing| existing.is_dir()) {
        moves.push((from.into(), to.into()));
    } else if from.is_dir() {
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            plan_moves(&entry.path(), &to.join(entry.file_name()), moves)?;
        }
    } else {
        return Err(io::Error::other(format!("{} is a folder", to.display())));
    }
    Ok(())
}

/// A link in the way is replaced, never followed: it could lead out of the folder.
fn replace(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() && to.symlink_metadata().is_ok() {
        fs::remove_file(to)?;
    }
    fs::rename(from, to)
}
