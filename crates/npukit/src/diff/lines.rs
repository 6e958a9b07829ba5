//! A unified diff of two listings. Only the lines that are kept are ever formatted.

use std::ops::Range;
use std::time::Instant;

use serde::Serialize;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, DiffTag};

use super::Differences;

const CONTEXT_LINES: usize = 2;

/// How one program's instructions differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CodeDiff {
    /// Such as `sg00 pe`.
    pub title: String,
    /// How many instructions only the first file has.
    pub removed: usize,
    /// How many only the second has.
    pub added: usize,
    /// A unified diff, whose `@@` lines count instructions from 0.
    pub lines: Vec<String>,
    /// Whether `lines` stops early.
    pub cut: bool,
}

impl Differences<'_> {
    /// Compares two listings. `text` takes a side and an index, and formats that line.
    pub(super) fn listing<T: AsRef<[u8]> + PartialEq>(
        &mut self,
        title: String,
        sides: [&[T]; 2],
        text: impl Fn(usize, usize) -> String,
    ) {
        if sides[0] == sides[1] {
            return;
        }
        let [old, new] = sides.map(|side| Vec::from_iter(side.iter().map(T::as_ref)));
        let edits = edits(&old, &new, self.deadline());
        let changed = || edits.iter().filter(|edit| edit.tag() != DiffTag::Equal);
        let removed = changed().map(|edit| edit.old_range().len()).sum();
        let added = changed().map(|edit| edit.new_range().len()).sum();

        let hunks = similar::group_diff_ops(edits, CONTEXT_LINES);
        let mut lines = hunks.into_iter().flat_map(|hunk| hunk_lines(hunk, &text));
        let kept = lines.by_ref().take(self.options.max_lines.unwrap_or(usize::MAX)).collect();
        self.listings.push(CodeDiff {
            title,
            removed,
            added,
            lines: kept,
            cut: lines.next().is_some(),
        });
    }
}

/// `similar`'s one call for this would compile all six of its algorithms, once for each type of line.
fn edits(old: &[&[u8]], new: &[&[u8]], deadline: Option<Instant>) -> Vec<DiffOp> {
    let mut hook = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff_deadline(&mut hook, old, 0..old.len(), new, 0..new.len(), deadline);
    hook.into_inner().into_inner().into_ops()
}

/// Returns the `@@` line of a hunk, and then its lines, each formatted only when it is taken.
fn hunk_lines(
    hunk: Vec<DiffOp>,
    text: &impl Fn(usize, usize) -> String,
) -> impl Iterator<Item = String> {
    let span = |range_of: fn(&DiffOp) -> Range<usize>| {
        let start = hunk.first().map_or(0, |edit| range_of(edit).start);
        let length: usize = hunk.iter().map(|edit| range_of(edit).len()).sum();
        format!("{start},{length}")
    };
    let header = format!("@@ -{} +{} @@", span(DiffOp::old_range), span(DiffOp::new_range));
    let lines = hunk.into_iter().flat_map(move |edit| {
        let (tag, old, new) = edit.as_tag_tuple();
        let is_context = tag == DiffTag::Equal;
        let mark = if is_context { ' ' } else { '-' };
        let added = if is_context { 0..0 } else { new };
        let old_lines = old.map(move |index| format!("{mark}{}", text(0, index)));
        old_lines.chain(added.map(move |index| format!("+{}", text(1, index))))
    });
    std::iter::once(header).chain(lines)
}
