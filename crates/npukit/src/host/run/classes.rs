//! Many pictures as one batch, and how many of them a classifier gets right.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use walkdir::WalkDir;

use crate::finding::code;
use crate::{Error, Finding, OutputSummary, Source, text};

/// What the model made of one picture.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Accuracy {
    /// Those that did.
    pub correct: usize,
    /// Those in a folder that is named after a class.
    pub total: usize,
}

pub struct Picture {
    pub source: Source,
    /// The first folder on the way to it, below the one that was given.
    folder: Option<String>,
}

/// Each source, or for a folder the pictures in it at any depth, in the natural order of names.
pub fn gather(sources: &[Source]) -> Result<Vec<Picture>, Error> {
    let mut pictures = Vec::new();
    for source in sources {
        let Some(root) = source.as_path().filter(|path| path.is_dir()) else {
            pictures.push(Picture { source: source.clone(), folder: None });
            continue;
        };
        let walk = WalkDir::new(root).min_depth(1).follow_links(true);
        let walk =
            walk.sort_by_key(|entry| text::natural_key(&entry.file_name().to_string_lossy()));
        let before = pictures.len();
        for entry in
            walk.into_iter().filter_entry(|it| !it.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let entry = entry.map_err(|error| Error::reading(root)(error.into()))?;
            if entry.file_type().is_file() && is_named_like_a_picture(entry.path()) {
                let folder =
                    entry.path().ancestors().nth(entry.depth() - 1).filter(|_| entry.depth() > 1);
                let folder = folder.and_then(Path::file_name).map(|it| it.to_string_lossy().into());
                pictures.push(Picture { source: Source::path(entry.path()), folder });
            }
        }
        if pictures.len() == before {
            return Err(Error::Usage(format!("{} holds no .png, .jpg or .jpeg", source.name())));
        }
    }
    Ok(pictures)
}

pub fn is_named_like_a_picture(path: &Path) -> bool {
    let is = |own: &std::ffi::OsStr| {
        ["png", "jpg", "jpeg"].iter().any(|it| own.eq_ignore_ascii_case(it))
    };
    path.extension().is_some_and(is)
}

/// A folder names a class by its label, in any case; with no such label, by its index.
pub fn classify(
    pictures: &[Picture],
    output: Option<&OutputSummary>,
    labels: &[String],
) -> (Vec<Classified>, Option<Accuracy>, Option<Finding>) {
    let classes = output.and_then(OutputSummary::classes).unwrap_or(0);
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], " ");
    let labels: Vec<_> = labels.iter().map(|label| plain(label)).collect();
    let mut unknown = BTreeSet::new();
    let classified = pictures.iter().enumerate().map(|(item, Picture { source, folder })| {
        let class = output.and_then(|output| Some(output.top.get(item)?.first()?.0));
        let expected = folder.as_ref().and_then(|folder| {
            let name = plain(folder);
            let class = labels.iter().position(|label| *label == name).or(folder.parse().ok());
            let class = class.filter(|&class| class < classes);
            unknown.extend(class.is_none().then_some(folder));
            class
        });
        Classified { path: source.name().into(), class, expected }
    });
    let classified: Vec<_> = classified.collect();

    let judged = || classified.iter().filter(|picture| picture.expected.is_some());
    let (correct, total) =
        (judged().filter(|it| it.class == it.expected).count(), judged().count());
    let warning = unknown.first().filter(|_| classes > 0).map(|first| {
        let count = unknown.len();
        code::RUN_UNCOMPARED.found(format!(
            "{count} of the folders, such as {first}, are named after no label or class number, so their pictures do not count towards accuracy"
        ))
    });
    (classified, (total > 0).then_some(Accuracy { correct, total }), warning)
}
