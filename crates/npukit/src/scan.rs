//! Finds the models in folders and files.

use std::path::Path;

use walkdir::WalkDir;

use crate::format::Content;
use crate::source::Opened;
use crate::{Context, Error, Format, Source};

/// The file at `path`, or every file below the folder at `path`, sorted.
///
/// Links to files are followed, as model hubs' caches need; links to folders are not.
pub fn sources(path: &Path) -> Vec<Result<Source, Error>> {
    if !path.is_dir() {
        return vec![Ok(Source::path(path))];
    }
    let entries = WalkDir::new(path).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git");
    let found = entries.filter_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_file() || entry.path().is_file() => {
            let mut source = Source::path(entry.into_path());
            source.incidental = true;
            Some(Ok(source))
        }
        Ok(_) => None,
        Err(error) => {
            Some(Err(Error::reading(error.path().unwrap_or(path).to_owned())(error.into())))
        }
    });
    found.collect()
}

/// Asks `question` of each model in `source`. A refusal is one of the answers.
pub(crate) fn each_model<T>(
    source: &Source,
    context: &Context,
    mut question: impl FnMut(&mut Opened<'_>) -> Result<T, Error>,
) -> Result<Vec<Result<T, crate::Verdict>>, Error> {
    let mut file = source.open(context)?;
    let answer = match file.content {
        Content::Model(_) => question(&mut file),
        _ if source.incidental && !matches!(file.format(), Format::Neff | Format::Npu1) => {
            return Ok(Vec::new());
        }
        _ => Err(file.unwanted("a compiled model")),
    };
    Ok(vec![match answer {
        Ok(answer) => Ok(answer),
        Err(error) => Err(error.about(&file.path, file.format()).into_verdict()?),
    }])
}
