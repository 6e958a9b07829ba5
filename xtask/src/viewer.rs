//! Builds the viewer's one page, and checks it in a browser.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::bufread::GzEncoder;
use serde_json::json;
use xshell::{Shell, cmd};

use crate::{rust, tools};

const RUST_TARGET: &str = "wasm32-unknown-unknown";
pub const FOLDER: &str = "bindings/web";
/// Each comes after those that it imports.
const MODULES: [&str; 9] =
    ["dom", "library", "state", "views", "files", "questions", "listing", "timeline", "main"];
/// So that it can be attached to a mail.
const MAX_PAGE_BYTES: usize = 6_000_000;

#[derive(clap::Args)]
pub struct Options {
    /// Also lint its script, and test it in the Chromium and the Firefox on the PATH. This needs npm and Python
    #[arg(long)]
    check: bool,
}

pub fn run(shell: &Shell, options: Options) -> Result<()> {
    let page = build(shell)?;
    println!("{}", page.display());
    if options.check {
        let npukit = tools::target(shell, "debug/npukit")?;
        install_packages(shell)?;
        cmd!(shell, "npm --prefix {FOLDER} run lint").run()?;
        cmd!(shell, "npm --prefix {FOLDER} test")
            .envs([("PAGE", page), ("NPUKIT", npukit)])
            .run()?;
    }
    Ok(())
}

pub fn install_packages(shell: &Shell) -> Result<()> {
    Ok(cmd!(shell, "npm --prefix {FOLDER} ci --silent").run()?)
}

/// Returns the page's path.
pub fn build(shell: &Shell) -> Result<PathBuf> {
    let read = |name: &str| shell.read_file(format!("{FOLDER}/page/{name}"));
    let folder = shell.create_dir(tools::target(shell, "viewer")?)?;
    let mut packed = Vec::new();
    GzEncoder::new(&library(shell)?[..], Compression::default()).read_to_end(&mut packed)?;
    // In one module they need no imports, and a page from `file://` could not follow any.
    let mut script = String::new();
    for name in MODULES {
        let module = read(&format!("{name}.js"))?;
        script.extend(module.split_inclusive('\n').filter(|line| !line.starts_with("import ")));
    }
    let style = shell.read_file("crates/npukit/src/render/page/page.css")? + &read("viewer.css")?;

    let mut page = read("index.html")?;
    for (marker, content) in [
        ("/*VERSION*/", env!("CARGO_PKG_VERSION").into()),
        ("/*STYLE*/", style),
        ("/*WORKER*/", read("worker.js")?),
        ("/*SCRIPT*/", script),
        ("/*EXAMPLES*/", examples(shell)?),
        ("/*WASM*/", BASE64_STANDARD.encode(packed)),
    ] {
        page = page.replace(marker, &content);
    }
    ensure!(page.len() <= MAX_PAGE_BYTES, "the page has {} bytes", page.len());
    shell.write_file(folder.join("index.html"), page)?;
    Ok(folder.join("index.html"))
}

fn library(shell: &Shell) -> Result<Vec<u8>> {
    // Another compiler is for this build alone.
    let shell = &shell.clone();
    if !rust::has_target(shell, RUST_TARGET)? {
        rust::enter_fetched(
            shell,
            rust::FETCHED_VERSION,
            RUST_TARGET,
            &format!("rust-std-{RUST_TARGET}"),
        )?;
    }
    // A folder of its own, since two compilers in one would keep rebuilding each other's macros.
    let build = tools::target(shell, "wasm")?;
    // The page is passed on, so its messages leave out the folders of whoever built it.
    let home = std::env::home_dir().unwrap_or_default();
    let remap = format!("--remap-path-prefix={}=~", home.display());
    cmd!(
        shell,
        "cargo build --quiet --locked --release --package npukit-web --target {RUST_TARGET} --target-dir {build}"
    )
    .env("CARGO_ENCODED_RUSTFLAGS", ["-Ctarget-feature=+simd128", "-Cstrip=symbols", &remap].join("\x1F"))
    .run()?;
    Ok(shell.read_binary_file(build.join(RUST_TARGET).join("release/npukit_web.wasm"))?)
}

fn examples(shell: &Shell) -> Result<String> {
    let scratch = shell.create_temp_dir()?;
    let neff = scratch.path().join("softmax.neff");
    cmd!(shell, "cargo run --quiet --bin npukit -- pack examples/softmax -o {neff}").output()?;
    let file = |path: PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        anyhow::Ok([name, BASE64_STANDARD.encode(shell.read_binary_file(path)?)])
    };
    let example = |title: &str, paths: Vec<PathBuf>| {
        let files = paths.into_iter().map(file).collect::<Result<Vec<_>>>()?;
        anyhow::Ok(json!({"title": title, "files": files}))
    };
    let shapes = ["shapes_vela.tflite", "shapes.tflite", "images.npy"];
    let shapes = shapes.map(|name| Path::new("examples/shapes").join(name));
    Ok(json!([
        example("A classifier for the Ethos-U55", shapes.into())?,
        example("A softmax for Trainium", vec![neff, "examples/softmax/logits.npy".into()])?,
    ])
    .to_string())
}
