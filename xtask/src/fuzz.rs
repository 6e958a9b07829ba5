//! A short run of each fuzz target, guided by coverage. It needs neither nightly nor `cargo-fuzz`.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{seeds, tools};

/// What `cargo fuzz` passes, less the sanitizers.
const COVERAGE_FLAGS: &str = "-Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub struct Options {
    /// Only these targets
    targets: Vec<String>,
    /// Inputs to try for each target
    #[arg(long, default_value_t = 300)]
    runs: u64,
    /// Stop each target after this long; 0 for no limit
    #[arg(long, default_value_t = 0)]
    seconds: u32,
    /// Where the mutations start from; 0 for a random place
    #[arg(long, default_value_t = 1)]
    seed: u32,
}

pub fn run(shell: &Shell, options: Options) -> Result<()> {
    let work = tools::target(shell, "fuzz")?;
    // Naming the target keeps the flags away from build scripts and macros.
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    cmd!(shell, "cargo build --quiet --locked --manifest-path fuzz/Cargo.toml")
        .args(["--target", &host, "--target-dir"])
        .arg(&work)
        .env("RUSTFLAGS", COVERAGE_FLAGS)
        .run()?;

    let targets = if options.targets.is_empty() { all_targets(shell)? } else { options.targets };
    for target in targets {
        let corpus = work.join("corpus").join(&target);
        shell.remove_path(&corpus)?;
        for (index, seed) in seeds::of(shell, &target)?.iter().enumerate() {
            shell.write_file(corpus.join(format!("seed{index}")), seed)?;
        }
        let program = work.join(&host).join("debug").join(&target);
        let flags = [
            format!("-runs={}", options.runs),
            format!("-max_total_time={}", options.seconds),
            format!("-seed={}", options.seed),
            format!("-artifact_prefix={}/{target}-", work.display()),
            // Seconds for one input: only a hang takes this long.
            "-timeout=60".into(),
        ];
        let output = cmd!(shell, "{program} {flags...} {corpus}").ignore_status().output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{log}\nthe target `{target}` failed");
        let totals = log.lines().find(|line| line.contains("DONE"));
        println!("{target}: {}", totals.with_context(|| format!("no totals in:\n{log}"))?);
    }
    Ok(())
}

fn all_targets(shell: &Shell) -> Result<Vec<String>> {
    let files = shell.read_dir("fuzz/fuzz_targets")?;
    Ok(files.iter().filter_map(|file| Some(file.file_stem()?.to_str()?.into())).collect())
}
