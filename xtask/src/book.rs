//! Builds the manual, and checks its links.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::tools;

const MDBOOK_VERSION: &str = "0.5.2";
const LYCHEE_VERSION: &str = "0.23.0";

pub fn run(shell: &Shell) -> Result<()> {
    println!("{}", build(shell)?.join("index.html").display());
    Ok(())
}

/// Returns the book's folder.
pub fn build(shell: &Shell) -> Result<PathBuf> {
    let mdbook = tools::crate_program(shell, "mdbook", MDBOOK_VERSION)?;
    let lychee = tools::crate_program(shell, "lychee", LYCHEE_VERSION)?;
    let book = tools::target(shell, "book")?;
    cmd!(shell, "{mdbook} build --dest-dir {book}").run()?;

    // Pages are read in two places, whose links break in different ways: in the book, where a file
    // outside `docs` is missing, and in the repository.
    let pages = [format!("{}/**/*.html", book.display()), "docs/**/*.md".into(), "*.md".into()];
    cmd!(
        shell,
        "{lychee} --offline --include-fragments --no-progress --root-dir {book} {pages...}"
    )
    .run()
    .context("the manual has a broken link or anchor")?;
    Ok(book)
}
