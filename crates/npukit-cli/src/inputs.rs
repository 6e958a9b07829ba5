//! From command-line paths to the library's sources.

use std::io::Write;
use std::path::{Path, PathBuf};

use base::Workers;
use npukit::{Context, Error, Listing, Source, Verdict};

use crate::progress::Progress;
use crate::session::Session;

/// Each file in flight holds a few MiB, and beyond this many the disk is the limit.
const MAX_WORKERS: usize = 16;

/// A file, or standard input for `-`.
pub fn source(path: &Path) -> Source {
    if path == Path::new("-") {
        Source::stream("-", std::io::stdin()).coming_from("/dev/stdin")
    } else {
        Source::path(path)
    }
}

/// The whole of a small file.
pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path)
        .map_err(|source| Error::Io { action: format!("read {}", path.display()), source })
}

/// Asks a question of every file that `paths` lead to, in parallel, and shows the answers in the
/// order of the files. `files` picks what to ask of from a folder.
pub fn ask_each<T: Send>(
    paths: &[PathBuf],
    files: fn(Listing) -> Vec<Result<Source, Error>>,
    session: &mut Session,
    ask: impl Fn(&Source, &Context) -> Result<Vec<T>, Error> + Sync,
    mut show: impl FnMut(&mut Session, T) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut jobs, mut is_barren) = (Vec::new(), vec![true; paths.len()]);
    for (argument, path) in paths.iter().enumerate() {
        let sources =
            if path.is_dir() { files(npukit::list(path)) } else { vec![Ok(source(path))] };
        jobs.extend(sources.into_iter().map(|source| (argument, source)));
    }

    let context = session.context.clone();
    let bytes = |source: &Source| source.size().or(is_folder(source).then_some(0));
    let progress =
        Progress::start(&context, || jobs.iter().map(|job| bytes(job.1.as_ref().ok()?)).sum());
    let ask = |(argument, source): (usize, Result<Source, Error>)| {
        let is_file = !source.as_ref().is_ok_and(is_folder);
        (argument, is_file, source.and_then(|source| ask(&source, &context)))
    };
    Workers::available().at_most(MAX_WORKERS).in_order(
        jobs,
        ask,
        |(argument, is_file, answers)| {
            is_barren[argument] &= !is_file || answers.as_ref().is_ok_and(Vec::is_empty);
            progress.suspend(|| {
                match answers {
                    Ok(answers) => {
                        answers.into_iter().try_for_each(|answer| show(session, answer))?
                    }
                    Err(error) => session.report(error),
                }
                Ok::<_, Error>(session.out.flush()?)
            })
        },
    )?;
    drop(progress);

    for (path, _) in paths.iter().zip(is_barren).filter(|(_, is_barren)| *is_barren) {
        session.report(Verdict::no_model(&path.display().to_string()).into());
    }
    Ok(())
}

fn is_folder(source: &Source) -> bool {
    source.as_path().is_some_and(Path::is_dir)
}
