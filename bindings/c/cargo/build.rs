//! Compiles the C runtime for Cargo's target.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=include");
    let mut build = cc::Build::new();
    for entry in std::fs::read_dir("src")? {
        build.files(Some(entry?.path()).filter(|path| path.extension() == Some("c".as_ref())));
    }
    build.std("c99").flag_if_supported("-ffreestanding").compile("npukit");
    Ok(())
}
