//! A unified diff of two listings. Only the lines that are kept are ever formatted.

use std::hash::Hash;

use serde::Serialize;
use similar::{Algorithm, DiffTag};

use super::Found;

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

impl Found<'_> {
    /// `text` gives the line for an index on a side.
    pub(super) fn listing<T: Hash + Ord>(
        &mut self,
        title: String,
        sides: [&[T]; 2],
        text: impl Fn(usize, usize) -> String,
    ) {
        if sides[0] == sides[1] {
            return;
        }
        let edits = similar::capture_diff_slices_deadline(
            Algorithm::Myers,
            sides[0],
            sides[1],
            self.deadline(),
        );
        let changed = || edits.iter().filter(|edit| edit.tag() != DiffTag::Equal);
        let (removed, added) = (
            changed().map(|edit| edit.old_range().len()).sum(),
            changed().map(|edit| edit.new_range().len()).sum(),
        );

        let text = &text;
        let mut lines =
            similar::group_diff_ops(edits, CONTEXT_LINES).into_iter().flat_map(|hunk| {
                let span = |range: fn(&similar::DiffOp) -> std::ops::Range<usize>| {
                    format!(
                        "{},{}",
                        hunk.first().map_or(0, |edit| range(edit).start),
                        hunk.iter().map(|edit| range(edit).len()).sum::<usize>()
                    )
                };
                let header = format!(
                    "@@ -{} +{} @@",
                    span(similar::DiffOp::old_range),
                    span(similar::DiffOp::new_range)
                );
                [header].into_iter().chain(hunk.into_iter().flat_map(move |edit| {
                    let (tag, old, new) = edit.as_tag_tuple();
                    let (mark, new) = if tag == DiffTag::Equal { (' ', 0..0) } else { ('-', new) };
                    old.map(move |index| format!("{mark}{}", text(0, index)))
                        .chain(new.map(move |index| format!("+{}", text(1, index))))
                }))
            });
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
