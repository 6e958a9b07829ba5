//! Which file is for which tensor.

use std::path::{Path, PathBuf};

use super::binding::{names, position};
use super::given::{self, GivenFile};
use crate::array::have_one_shape;
use crate::file_name::{file_name, file_names};
use crate::run::InputForm;
use crate::{Context, Error, Source, Tensor, Usage};

/// A model's inputs, or its outputs.
#[derive(Clone)]
pub struct Side<'a> {
    /// `input` or `output`.
    what: &'static str,
    pub tensors: &'a [Tensor],
    /// What a folder calls each of them.
    pub file_names: Vec<String>,
    /// An Ethos-U model lists its tensors in an order. A NEFF only names them.
    has_own_order: bool,
    /// A folder's `rank<k>` then comes before the folder itself.
    rank: Option<usize>,
    /// The positions of the tensors that need no file.
    optional: Vec<usize>,
}

/// Whether the order of some files was the user's choice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Chosen,
    /// As for files that were dropped together, or the arrays of an `.npz`.
    OfTheirNames,
}

impl<'a> Side<'a> {
    /// Its files are `input0.npy` and so on.
    pub fn of_ethos(what: &'static str, tensors: &'a [Tensor]) -> Self {
        let file_names = (0..tensors.len()).map(|index| format!("{what}{index}.npy")).collect();
        Self { what, tensors, file_names, has_own_order: true, rank: None, optional: Vec::new() }
    }

    /// The inputs, then the outputs. Their files can share a folder.
    pub fn of_neff(inputs: &'a [Tensor], outputs: &'a [Tensor]) -> [Self; 2] {
        let names = outputs.iter().chain(inputs).map(|tensor| tensor.name.as_str());
        let mut of_outputs = file_names(names, ".npy");
        let of_inputs = of_outputs.split_off(outputs.len());
        let side = |what, tensors, file_names| Self {
            what,
            tensors,
            file_names,
            has_own_order: false,
            rank: None,
            optional: Vec::new(),
        };
        [side("input", inputs, of_inputs), side("output", outputs, of_outputs)]
    }

    /// The same side, where files that go in order pass over the tensors at these positions, unless
    /// there are more files than other places.
    pub fn with_optional(&self, optional: Vec<usize>) -> Self {
        Self { optional, ..self.clone() }
    }

    /// The same for one of several ranks, or with `None` for a model that runs alone.
    pub fn of_rank(&self, rank: Option<usize>) -> Self {
        Self { rank, ..self.clone() }
    }

    /// Finds the file for each tensor. Files that the user paired with a name are placed first, and
    /// then files that are called after a tensor. The other files fill the free places in order.
    /// Folders fill what is still free.
    pub fn arrange(
        &self,
        unnamed: &[Source],
        mut order: Order,
        named: &[(String, Source)],
        context: &Context,
    ) -> Result<Vec<Option<GivenFile>>, Error> {
        let mut places = Vec::from_iter(self.tensors.iter().map(|_| None));
        for (name, source) in named {
            let position = position(self.what, self.tensors, name)?;
            if places[position].replace(given::read_one(source, context)?).is_some() {
                let name = self.tensors[position].name.clone();
                return Err(Usage::GivenTwice { side: self.what, name }.into());
            }
        }

        let mut files = Vec::new();
        let mut folders = Vec::new();
        for source in unnamed {
            if let Some(folder) = source.as_path().filter(|path| path.is_dir()) {
                folders.push(folder);
                continue;
            }
            let mut arrays = given::read(source, context)?;
            if arrays.len() > 1 {
                order = Order::OfTheirNames;
                // Like a folder, an archive may hold the inputs, the outputs and more.
                let is_for_this_side = |array: &GivenFile| self.is_named_by(&array.stem);
                if arrays.iter().any(is_for_this_side) {
                    arrays.retain(is_for_this_side);
                }
            }
            files.extend(arrays);
        }
        let rest = self.place_by_name(files, &mut places);
        self.place_in_order(rest, order, &mut places)?;
        for folder in folders {
            self.place_from(folder, &mut places, context)?;
        }
        Ok(places)
    }

    /// Fails unless each tensor has a file.
    pub fn require_all<T>(&self, places: Vec<Option<T>>) -> Result<Vec<T>, Error> {
        let pairs = self.tensors.iter().zip(&places);
        let missing = names(pairs.filter(|(_, place)| place.is_none()).map(|(tensor, _)| tensor));
        places
            .into_iter()
            .collect::<Option<_>>()
            .ok_or_else(|| Usage::NoFileFor { side: self.what, tensors: missing }.into())
    }

    /// Returns two tensors that could be mixed up if `count` arrays went, in order, to the
    /// positions in `free`.
    pub fn lookalikes(&self, free: &[usize], count: usize) -> Option<[&'a Tensor; 2]> {
        if self.has_own_order {
            return None;
        }
        self.find_pair(free, count, |first, second| {
            have_one_shape(&first.shape, &second.shape)
                && !are_numbered_alike(&first.name, &second.name)
        })
    }

    /// Whether a file's name stands for one of the tensors, or for a position.
    pub fn is_named_by(&self, stem: &str) -> bool {
        self.called(stem).is_some() || self.is_positional(stem)
    }

    /// The position of the tensor that a file's name stands for.
    fn called(&self, stem: &str) -> Option<usize> {
        if self.is_positional(stem) {
            return None;
        }
        let spelt_like = |is_same: fn(&str, &str) -> bool| {
            let mut matches = (0..self.tensors.len()).filter(|&position| {
                let Tensor { name, key, .. } = &self.tensors[position];
                let own_file = self.file_names[position].trim_end_matches(".npy");
                let names = [Some(own_file), Some(name.as_str()), key.as_deref()];
                names.into_iter().flatten().any(|name| is_same(name, stem))
            });
            let first = matches.next()?;
            matches.next().is_none().then_some(first)
        };
        spelt_like(str::eq).or_else(|| spelt_like(str::eq_ignore_ascii_case))
    }

    /// Whether a stem such as `input3` names a position. It does only for a model that has an order
    /// of its own.
    fn is_positional(&self, stem: &str) -> bool {
        self.has_own_order && are_numbered_alike(stem, &format!("{}0", self.what))
    }

    /// Places the files that are called after a free tensor, and returns the others.
    fn place_by_name(
        &self,
        files: Vec<GivenFile>,
        places: &mut [Option<GivenFile>],
    ) -> Vec<GivenFile> {
        let mut called = Vec::from_iter(files.iter().map(|file| self.called(&file.stem)));
        // Whoever gives input1 and input2 for input0 and input1 counts from 1, and means the order.
        let strangers = files.iter().zip(&called).filter(|(_, position)| position.is_none());
        let strangers = Vec::from_iter(strangers.map(|(file, _)| file.stem.as_str()));
        let mut claims = vec![0; places.len()];
        for (file, position) in files.iter().zip(&mut called) {
            if strangers.iter().any(|stranger| are_numbered_alike(stranger, &file.stem)) {
                *position = None;
            }
            if let Some(position) = *position {
                claims[position] += 1;
            }
        }

        let mut rest = Vec::new();
        for (file, position) in files.into_iter().zip(called) {
            match position {
                Some(position) if claims[position] == 1 && places[position].is_none() => {
                    places[position] = Some(file);
                }
                _ => rest.push(file),
            }
        }
        rest
    }

    fn place_in_order(
        &self,
        files: Vec<GivenFile>,
        order: Order,
        places: &mut [Option<GivenFile>],
    ) -> Result<(), Error> {
        let what = self.what;
        let mut free =
            Vec::from_iter((0..places.len()).filter(|&position| places[position].is_none()));
        let needy = Vec::from_iter(free.iter().copied().filter(|at| !self.optional.contains(at)));
        if files.len() <= needy.len() {
            free = needy;
        }
        if let Some(file) = files.get(free.len()) {
            let tensors = names(self.tensors);
            return Err(Usage::FileLeftOver { side: what, file: file.path.clone(), tensors }.into());
        }

        let are_numbered =
            files.windows(2).all(|pair| are_numbered_alike(&pair[0].stem, &pair[1].stem));
        let is_order_of_files_known = order == Order::Chosen || are_numbered;
        // Raw bytes have no shape by which a mistake would show.
        let has_raw_bytes = files.iter().any(|file| file.form() == InputForm::Bytes);
        let could_be_swapped = |first: &Tensor, second: &Tensor| {
            let is_order_of_tensors_known =
                self.has_own_order || are_numbered_alike(&first.name, &second.name);
            let look_alike = have_one_shape(&first.shape, &second.shape)
                || has_raw_bytes && first.bytes == second.bytes;
            look_alike && !(is_order_of_files_known && is_order_of_tensors_known)
        };
        if let Some([first, second]) = self.find_pair(&free, files.len(), could_be_swapped) {
            return Err(Usage::AmbiguousFiles {
                side: what,
                first: first.name.clone(),
                second: second.name.clone(),
                file: files[0].path.clone(),
            }
            .into());
        }
        for (position, file) in free.into_iter().zip(files) {
            places[position] = Some(file);
        }
        Ok(())
    }

    /// Finds two tensors at the positions in `free` that satisfy `is_pair`. The earlier one must be
    /// among the first `count`.
    fn find_pair(
        &self,
        free: &[usize],
        count: usize,
        is_pair: impl Fn(&Tensor, &Tensor) -> bool,
    ) -> Option<[&'a Tensor; 2]> {
        let tensors = Vec::from_iter(free.iter().map(|&position| &self.tensors[position]));
        tensors.iter().enumerate().take(count).find_map(|(index, &first)| {
            let second = tensors[index + 1..].iter().find(|second| is_pair(first, second))?;
            Some([first, second])
        })
    }

    /// Whether the folder has a file that is called after one of the tensors.
    #[cfg(feature = "host")]
    pub fn has_file_in(&self, folder: &Path) -> bool {
        (0..self.tensors.len()).any(|position| self.file_in(folder, position).is_some())
    }

    fn file_in(&self, folder: &Path, position: usize) -> Option<PathBuf> {
        let tensor = &self.tensors[position];
        let other_name = if self.has_own_order { Some(&tensor.name) } else { tensor.key.as_ref() };
        let other_file = other_name.map(|name| file_name(name, ".npy"));
        let other_file = other_file.filter(|name| !self.file_names.contains(name));
        let names = || [&self.file_names[position]].into_iter().chain(&other_file);
        let of_rank = self.rank.map(|rank| folder.join(rank_folder(rank)));
        let folders = of_rank.as_deref().into_iter().chain([folder]);
        let mut paths = folders.flat_map(|folder| names().map(|name| folder.join(name)));
        paths.find(|path| path.is_file())
    }

    fn place_from(
        &self,
        folder: &Path,
        places: &mut [Option<GivenFile>],
        context: &Context,
    ) -> Result<(), Error> {
        let mut is_of_use = false;
        for (position, place) in places.iter_mut().enumerate() {
            let Some(path) = self.file_in(folder, position) else { continue };
            is_of_use = true;
            if place.is_none() {
                *place = Some(given::read_one(&Source::path(path), context)?);
            }
        }
        match self.file_names.first() {
            Some(example) if !is_of_use => Err(Usage::FolderWithoutFiles {
                side: self.what,
                folder: folder.into(),
                example: example.clone(),
            }
            .into()),
            _ => Ok(()),
        }
    }
}

/// The folder of a rank's own files.
pub fn rank_folder(rank: usize) -> String {
    format!("rank{rank}")
}

/// The path of a rank's file in a folder.
pub fn of_rank(rank: Option<usize>, name: &str) -> String {
    rank.map_or_else(|| name.into(), |rank| format!("{}/{name}", rank_folder(rank)))
}

/// Whether two names are the same but for their numbers, as `input2` and `input10` are.
pub fn are_numbered_alike(first: &str, second: &str) -> bool {
    let has_number = |name: &str| name.bytes().any(|byte| byte.is_ascii_digit());
    let [own, other] =
        [first, second].map(|name| name.bytes().filter(|byte| !byte.is_ascii_digit()));
    own.eq(other) && has_number(first) && has_number(second)
}
