//! A folder of files, staged whole and then merged into its destination.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::{TempDir, TempPath};

use super::inputs::Inputs;
use super::{Written, folder_of, staging, with_mode};
use crate::{CodeInfo, Error, Format, Source};

pub struct OutputFolder {
    staged: TempDir,
    path: PathBuf,
    inputs: Inputs,
}

impl OutputFolder {
    /// With `force`, files of the same name are replaced and all others stay.
    /// `inputs` are all that the folder is made from.
    pub fn create<'a>(
        path: &Path,
        force: bool,
        inputs: impl IntoIterator<Item = &'a Source>,
    ) -> Result<Self, Error> {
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
        Ok(Self { staged, path: path.into(), inputs: Inputs::of(inputs) })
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
        plan_moves(self.staged(), &into, &mut moves).map_err(Error::writing(&self.path))?;
        moves.iter().try_for_each(|(from, to)| self.inputs.spare(from, to))?;
        fs::create_dir_all(folder_of(&into))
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
