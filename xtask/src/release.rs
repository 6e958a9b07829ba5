//! Builds everything that a release ships into `target/dist`.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{tools, viewer};

const LIBRARIES: [&str; 8] = [
    "npukit-base",
    "npukit-primitives",
    "npukit-npy",
    "npu1",
    "ethosu",
    "npukit-runtime",
    "neff",
    "npukit",
];
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(shell: &Shell) -> Result<()> {
    let dist = tools::target(shell, "dist")?;
    shell.remove_path(&dist)?;
    archive(shell, "npukit", command)?;
    archive(shell, "libnpukit", c_library)?;

    shell.copy_file(viewer::build(shell)?, dist.join(format!("npukit-viewer-{VERSION}.html")))?;

    tools::enter_python(shell)?;
    cmd!(shell, "maturin build --release --out {dist}").run()?;

    // Together, because they depend on each other and the registry need not have this version.
    let packages = LIBRARIES.map(|name| format!("--package={name}"));
    cmd!(shell, "cargo package --quiet --locked {packages...}").run()?;
    for name in LIBRARIES {
        shell
            .copy_file(tools::target(shell, &format!("package/{name}-{VERSION}.crate"))?, &dist)?;
    }
    shell.read_dir(dist)?.iter().for_each(|file| println!("{}", file.display()));
    Ok(())
}

/// Makes a `.tar.gz` of the licences and whatever `fill` puts in the folder that it is given.
fn archive(shell: &Shell, product: &str, fill: fn(&Shell, &Path) -> Result<()>) -> Result<()> {
    let name = format!("{product}-{VERSION}-{ARCH}-{OS}");
    let dist = tools::target(shell, "dist")?;
    let folder = shell.create_dir(dist.join(&name))?;
    fill(shell, &folder)?;
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        shell.copy_file(file, &folder)?;
    }
    cmd!(shell, "tar -czf {dist}/{name}.tar.gz -C {dist} {name}").run()?;
    Ok(shell.remove_path(folder)?)
}

fn command(shell: &Shell, folder: &Path) -> Result<()> {
    let npukit = tools::npukit(shell)?;
    shell.copy_file(&npukit, shell.create_dir(folder.join("bin"))?)?;
    cmd!(shell, "{npukit} man -o {folder}/share/man/man1").run()?;
    for (kind, path) in [
        ("bash", "share/bash-completion/completions/npukit"),
        ("zsh", "share/zsh/site-functions/_npukit"),
        ("fish", "share/fish/vendor_completions.d/npukit.fish"),
    ] {
        shell.write_file(folder.join(path), cmd!(shell, "{npukit} completions {kind}").read()?)?;
    }
    Ok(())
}

fn c_library(shell: &Shell, folder: &Path) -> Result<()> {
    cmd!(shell, "cargo build --quiet --locked --profile firmware --package npukit-c").run()?;
    let library = tools::target(shell, "firmware/libnpukit_c.a")?;
    shell.copy_file(library, shell.create_dir(folder.join("lib"))?)?;
    let sources = ["CMakeLists.txt", "npukit.npukit.pdsc", "include", "src"];
    let _inside = shell.push_dir("bindings/c");
    Ok(cmd!(shell, "cp -R {sources...} {folder}").run()?)
}
