//! The C library's header.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::tools;

const HEADER: &str = "bindings/c/include/npukit.h";

pub fn run(shell: &Shell, check: bool) -> Result<()> {
    let folder = shell.current_dir().join("bindings/c");
    let config =
        cbindgen::Config::from_file(folder.join("cbindgen.toml")).map_err(anyhow::Error::msg)?;
    let mut text = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"))
        .generate()?
        .write(&mut text);
    if !check {
        return Ok(shell.write_file(HEADER, text)?);
    }
    ensure!(shell.read_binary_file(HEADER)? == text, "{HEADER} is stale; run `cargo xtask header`");

    let (npukit, model) = (tools::npukit(shell)?, tools::target(shell, "shapes.h")?);
    cmd!(shell, "{npukit} pack examples/shapes/shapes_vela.tflite -o {model}")
        .ignore_stdout()
        .run()?;
    for (compiler, language, standard) in [("cc", "c", "c99"), ("c++", "c++", "c++11")] {
        let strict = ["-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"];
        cmd!(shell, "{compiler} -x {language} -std={standard} {strict...} -include {HEADER} -include {model} -").stdin("").run()?;
    }
    Ok(())
}
