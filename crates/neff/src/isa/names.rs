use std::collections::{HashMap, HashSet};

/// The names that a program's manifests declare, which its text may spell in any case.
pub struct Spellings<'a> {
    exact: HashSet<&'a str>,
    by_lowercase: HashMap<String, &'a str>,
}

impl<'a> Spellings<'a> {
    /// Of names that differ only in case, the first is preferred.
    pub fn new(names: &[&'a str]) -> Self {
        let folded = names.iter().rev().map(|&name| (name.to_ascii_lowercase(), name));
        Self { exact: names.iter().copied().collect(), by_lowercase: folded.collect() }
    }

    /// What `name` stands for: itself, unless only another spelling is declared.
    pub fn of<'b>(&'b self, name: &'b str) -> &'b str {
        if self.exact.contains(name) {
            return name;
        }
        self.by_lowercase.get(&name.to_ascii_lowercase()).map_or(name, |declared| declared)
    }
}
