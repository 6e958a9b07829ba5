use indexmap::IndexMap;

use crate::{Code, CodeInfo, Finding};

/// Findings of one kind are listed one by one up to this many.
pub const MAX_LISTED: u64 = 1000;

/// A list of findings that a file cannot make grow without bound. Those left out are counted.
#[derive(Default)]
pub struct Findings {
    listed: Vec<Finding>,
    /// By code.
    kinds: IndexMap<&'static str, Kind>,
}

#[derive(Default)]
struct Kind {
    /// How many findings there were, listed or not.
    count: u64,
    /// The index of the last that is listed.
    last_listed: usize,
}

impl Findings {
    pub fn push(&mut self, finding: Finding) {
        let kind = self.kinds.entry(finding.code).or_default();
        kind.count += 1;
        if kind.count <= MAX_LISTED {
            kind.last_listed = self.listed.len();
            self.listed.push(finding);
        }
    }

    /// Counts findings that come after [`MAX_LISTED`] of their kind were pushed.
    pub fn add_unlisted(&mut self, code: Code, count: u64) {
        self.kinds.entry(CodeInfo::from(code).code).and_modify(|kind| kind.count += count);
    }

    pub fn into_list(mut self) -> Vec<Finding> {
        for Kind { count, last_listed } in self.kinds.into_values() {
            if let more @ 1.. = count.saturating_sub(MAX_LISTED) {
                self.listed[last_listed].message += &format!(" (and {more} more of this kind)");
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
