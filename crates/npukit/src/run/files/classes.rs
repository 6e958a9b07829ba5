//! How many pictures a classifier gets right.

use std::collections::BTreeSet;

use serde::Serialize;

use super::pictures::Picture;
use crate::Finding;
use crate::finding::code;
use crate::run::OutputSummary;
use crate::text::count;

/// What the model made of one picture.
#[derive(Clone, Debug, Serialize)]
pub struct Classified {
    /// Its file.
    pub path: String,
    /// The index of the largest value in the first output, if that is a vector.
    pub class: Option<usize>,
    /// The class that its folder is named after.
    pub expected: Option<usize>,
}

/// How many pictures got the class of their folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Accuracy {
    /// Those that did.
    pub correct: usize,
    /// Those in a folder that is named after a class.
    pub total: usize,
}

/// Compares each picture's class with that of its folder. A folder's name is matched with the
/// labels, ignoring case. If no label matches, it is read as the class's index.
pub fn classify(
    pictures: &[Picture],
    output: Option<&OutputSummary>,
    labels: &[String],
) -> (Vec<Classified>, Option<Accuracy>, Vec<Finding>) {
    let classes = output.and_then(OutputSummary::classes).unwrap_or(0);
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], " ");
    let labels: Vec<_> = labels.iter().map(|label| plain(label)).collect();
    let mut unknown = BTreeSet::new();
    let classified = pictures.iter().enumerate().map(|(item, Picture { source, folder })| {
        let class =
            output.and_then(|output| output.top.get(item)?.first()).map(|&(class, _)| class);
        let expected = folder.as_ref().and_then(|folder| {
            let name = plain(folder);
            let class = labels.iter().position(|label| *label == name).or(folder.parse().ok());
            let class = class.filter(|&class| class < classes);
            if class.is_none() {
                unknown.insert(folder);
            }
            class
        });
        Classified { path: source.name().into(), class, expected }
    });
    let classified: Vec<_> = classified.collect();

    let judged = || classified.iter().filter(|picture| picture.expected.is_some());
    let correct = judged().filter(|picture| picture.class == picture.expected).count();
    let total = judged().count();
    let mut warnings = Vec::new();
    if let Some(first) = unknown.first()
        && classes > 0
    {
        let count = unknown.len();
        warnings.push(code::RUN_UNCOMPARED.found(format!(
            "{count} of the folders, such as {first}, are named after no label or class number, \
             so their pictures do not count towards accuracy"
        )));
    }
    let mut loose = pictures.iter().filter(|picture| picture.folder.is_none());
    if let Some(first) = loose.next()
        && total > 0
    {
        warnings.push(code::RUN_UNCOMPARED.found(format!(
            "accuracy leaves out {} in no class's folder, such as {}",
            count(loose.count() as u64 + 1, "picture"),
            first.source.name()
        )));
    }
    (classified, (total > 0).then_some(Accuracy { correct, total }), warnings)
}
