//! Builds the Cortex-M55 example, runs it and measures the loader in it.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{footprint, rust, tools};

const RUST_TARGET: &str = "thumbv8m.main-none-eabihf";
const MAX_CODE_BYTES: u32 = 414;
const MAX_STACK_BYTES: u32 = 64;

pub fn run(shell: &Shell) -> Result<()> {
    let npukit = tools::npukit(shell)?;
    for (program, package) in [
        ("arm-none-eabi-gcc", "gcc-arm-none-eabi"),
        ("qemu-system-arm", "qemu-system-arm"),
        ("cmake", "cmake"),
        ("make", "make"),
    ] {
        tools::require(shell, program, package)?;
    }
    let cargo_flags = enter_rust(shell)?;

    let build = tools::target(shell, "firmware-example")?;
    let toolchain = shell.current_dir().join("examples/firmware/cortex-m55.cmake");
    shell.remove_path(build.join("CMakeCache.txt"))?;
    let settings =
        [format!("-DNPUKIT={}", npukit.display()), format!("-DNPUKIT_CARGO_FLAGS={cargo_flags}")];
    cmd!(
        shell,
        "cmake -S examples/firmware -B {build} -DCMAKE_TOOLCHAIN_FILE={toolchain} {settings...}"
    )
    .ignore_stdout()
    .run()?;
    cmd!(shell, "cmake --build {build}").ignore_stdout().run()?;

    let image = build.join("firmware.elf");
    let listing = cmd!(shell, "arm-none-eabi-objdump --disassemble {image}").read()?;
    // The link proves that there is no panic path only for the functions that are in the image.
    let header = shell.read_file("bindings/c/include/npukit.h")?;
    let declared = header
        .lines()
        .filter(|line| !line.starts_with([' ', '/']))
        .filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    for function in declared.filter(|name| name.starts_with("npukit_")) {
        ensure!(
            listing.contains(&format!("<{function}>:")),
            "the example does not link {function}"
        );
    }
    cmd!(shell, "timeout 60 qemu-system-arm -M mps3-an547 -nographic -semihosting -kernel {image}")
        .stdin("")
        .run()?;

    let (code, stack) = footprint::measure(&listing, "npukit_load")?;
    println!("loader: {code} bytes of code, {stack} bytes of stack");
    ensure!(
        code <= MAX_CODE_BYTES && stack <= MAX_STACK_BYTES,
        "the budget is {MAX_CODE_BYTES} and {MAX_STACK_BYTES}"
    );
    Ok(())
}

/// Puts a Rust that can build for the target on the `PATH`, and returns the flags that it needs.
fn enter_rust(shell: &Shell) -> Result<&'static str> {
    if rust::has_target(shell, RUST_TARGET)? {
        return Ok("");
    }
    rust::enter_fetched(shell, RUST_TARGET, "rust-src")?;
    // That toolchain has no prebuilt `core` for the target, and building one is unstable.
    shell.set_var("RUSTC_BOOTSTRAP", "1");
    Ok("-Zbuild-std=core")
}
