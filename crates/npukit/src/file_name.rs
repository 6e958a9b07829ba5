//! The names of files, and how they are made from names that a model supplies.

use std::collections::{HashMap, HashSet};

use crate::text;

/// The longest name on the common file systems.
const MAX_NAME_BYTES: usize = 255;
/// What Windows gives a meaning of its own.
const RESERVED_ON_WINDOWS: [char; 7] = ['<', '>', ':', '"', '|', '?', '*'];
/// Whether the system's usual file system takes `X` and `x` for one name.
const IGNORES_CASE: bool = cfg!(any(windows, target_vendor = "apple"));

/// A different file name for each of `names`, in their order, each ending in `ending`, such as
/// `.npy`. A name that is fit for a file keeps its spelling, whatever the others are.
pub fn file_names<'a>(names: impl IntoIterator<Item = &'a str>, ending: &str) -> Vec<String> {
    let names = Vec::from_iter(names);
    let mut order = Vec::from_iter(0..names.len());
    order.sort_by_key(|&index| file_name(names[index], ending) != [names[index], ending].concat());

    let mut taken = FileNames::default();
    let mut files = vec![String::new(); names.len()];
    for index in order {
        files[index] = taken.claim(names[index], ending);
    }
    files
}

/// `name` and `ending` as the name of one file. It leads into no other folder, holds nothing that
/// a terminal would obey, and is not too long. Two names may give the same: see [`file_names`].
pub fn file_name(name: &str, ending: &str) -> String {
    let mut stem = name.replace(is_unfit, "_");
    while !stem.is_empty() && stem.len() + ending.len() > MAX_NAME_BYTES {
        stem.pop();
    }
    stem + ending
}

/// What follows the last dot, in lower case.
pub fn extension(name: &str) -> String {
    let (_, extension) = name.rsplit_once('.').unwrap_or_default();
    extension.to_ascii_lowercase()
}

fn is_unfit(character: char) -> bool {
    matches!(character, '/' | '\\')
        || text::is_obeyed(character)
        || (cfg!(windows) && RESERVED_ON_WINDOWS.contains(&character))
}

/// The names in one folder, for files that come one at a time.
#[derive(Default)]
struct FileNames {
    taken: HashSet<String>,
    /// How often each name has been asked for, so that a thousand alike take no longer than others.
    requests: HashMap<String, u64>,
}

impl FileNames {
    /// Like [`file_name`], with `-2`, `-3` and so on before the ending if the name is taken.
    fn claim(&mut self, name: &str, ending: &str) -> String {
        let plain = file_name(name, ending);
        let requests = self.requests.entry(as_compared(&plain)).or_default();
        loop {
            *requests += 1;
            let candidate = match *requests {
                1 => plain.clone(),
                number => file_name(name, &format!("-{number}{ending}")),
            };
            if self.taken.insert(as_compared(&candidate)) {
                return candidate;
            }
        }
    }
}

fn as_compared(name: &str) -> String {
    if IGNORES_CASE { name.to_lowercase() } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_holds_no_separator_and_nothing_that_a_terminal_obeys() {
        assert_eq!(file_name("../a\\b\0\n\x1b[2J\u{9b}\u{202E}é", ".npy"), ".._a_b___[2J__é.npy");
    }

    #[test]
    fn names_that_collide_get_a_file_each_and_a_fit_name_keeps_its_own() {
        let files = file_names(["a/b", "a_b", "a\nb", "a_b-2"], ".npy");
        assert_eq!(files, ["a_b-3.npy", "a_b.npy", "a_b-4.npy", "a_b-2.npy"]);
    }

    #[test]
    fn long_names_are_cut_between_characters_and_stay_apart() {
        let long = "é".repeat(200);
        let files = file_names([&*format!("{long}1"), &*format!("{long}2")], ".npy");
        assert_eq!(files, ["é".repeat(125) + ".npy", "é".repeat(124) + "-2.npy"]);
    }
}
