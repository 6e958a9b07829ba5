//! From command-line paths to the library's sources.

use std::path::{Path, PathBuf};

use npukit::{Context, Error, Source, Verdict};

use crate::session::Session;

/// A file, or standard input for `-`.
pub fn source(path: &Path) -> Source {
    if path == Path::new("-") { Source::stream("-", std::io::stdin()) } else { Source::path(path) }
}

/// Asks a question of every file that `paths` lead to, and shows the answers in order.
pub fn ask_each<T>(
    paths: &[PathBuf],
    session: &mut Session,
    ask: impl Fn(&Source, &Context) -> Result<Vec<T>, Error>,
    mut show: impl FnMut(&mut Session, T) -> Result<(), Error>,
) -> Result<(), Error> {
    for path in paths {
        let sources = if path.is_dir() { npukit::sources(path) } else { vec![Ok(source(path))] };
        let mut found = false;
        for source in sources {
            let answers = source.and_then(|source| ask(&source, &session.context));
            found |= !answers.as_ref().is_ok_and(Vec::is_empty);
            match answers {
                Ok(answers) => answers.into_iter().try_for_each(|answer| show(session, answer))?,
                Err(error) => session.report(error),
            }
        }
        if !found {
            session.report(Verdict::no_model(&path.display().to_string()).into());
        }
    }
    Ok(())
}
