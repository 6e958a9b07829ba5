//! The `npukit` binary.

fn main() -> std::process::ExitCode {
    npukit_cli::run(std::env::args_os()).into()
}
