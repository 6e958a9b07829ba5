//! The `.ptd` files beside an ExecuTorch program.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use ethosu::graph::Bytes;
use ethosu::import::pte;

use crate::open::setting::Setting;

/// A file that holds some of a model's data.
#[derive(Clone)]
pub struct DataFile {
    pub path: PathBuf,
    pub bytes: u64,
}

/// A `.ptd` is named after a tag that the program need not record, so each is tried in turn.
pub struct Search<'a> {
    setting: &'a Setting,
    /// `None` until a key is wanted, since most programs have none and a folder can be large.
    unread: Option<std::vec::IntoIter<PathBuf>>,
    entries: HashMap<Vec<u8>, KeyedData>,
    /// The length of each file that a key was found in.
    used: BTreeMap<PathBuf, u64>,
    /// Why a file could not be read.
    pub faults: Vec<String>,
}

struct KeyedData {
    data: Bytes,
    file: DataFile,
}

impl<'a> Search<'a> {
    pub fn beside(setting: &'a Setting) -> Self {
        Self {
            setting,
            unread: None,
            entries: HashMap::new(),
            used: BTreeMap::new(),
            faults: Vec::new(),
        }
    }

    pub fn find(&mut self, key: &[u8]) -> Option<Bytes> {
        while !self.entries.contains_key(key) {
            let all = || self.setting.neighbours_ending_in("ptd").into_iter();
            let path = self.unread.get_or_insert_with(all).next()?;
            if let Err(fault) = self.read(&path) {
                self.faults.push(format!("{}: {fault}", path.display()));
            }
        }
        let KeyedData { data, file } = &self.entries[key];
        self.used.insert(file.path.clone(), file.bytes);
        Some(data.clone())
    }

    fn read(&mut self, path: &Path) -> Result<(), String> {
        let bytes = Bytes::from(self.setting.read(path).map_err(|error| error.to_string())?);
        let file = DataFile { path: path.into(), bytes: bytes.len() as u64 };
        for (key, data) in pte::external_data(&bytes).map_err(|error| error.to_string())? {
            self.entries.entry(key).or_insert_with(|| KeyedData { data, file: file.clone() });
        }
        Ok(())
    }

    /// The file in which a key was found.
    pub fn file_of(&self, key: &str) -> Option<&Path> {
        Some(&self.entries.get(key.as_bytes())?.file.path)
    }

    pub fn used_files(self) -> Vec<DataFile> {
        self.used.into_iter().map(|(path, bytes)| DataFile { path, bytes }).collect()
    }
}
