use indexmap::IndexMap;

use crate::{Code, Finding};

/// Findings of one kind are listed one by one up to this many.
pub const MAX_LISTED: u64 = 1000;

/// A list of findings that a file cannot make grow without bound. Those left out are counted.
#[derive(Default)]
pub struct Findings {
    listed: Vec<Finding>,
    /// For each kind, how many there were, and the index of the last that is listed.
    kinds: IndexMap<Code, (u64, usize)>,
}

impl Findings {
    pub fn push(&mut self, finding: Finding) {
        let (count, last) = self.kinds.entry(finding.code).or_default();
        *count += 1;
        if *count <= MAX_LISTED {
            *last = self.listed.len();
            self.listed.push(finding);
        }
    }

    /// Counts findings that come after [`MAX_LISTED`] of their kind were pushed.
    pub fn add_unlisted(&mut self, code: Code, count: u64) {
        self.kinds.entry(code).and_modify(|kind| kind.0 += count);
    }

    pub fn into_list(mut self) -> Vec<Finding> {
        for (count, last) in self.kinds.into_values() {
            if let more @ 1.. = count.saturating_sub(MAX_LISTED) {
                self.listed[last].message += &format!(" (and {more} more of this kind)");
            }
        }
        self.listed
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        findings.into_iter().for_each(|finding| self.push(finding));
    }
}
