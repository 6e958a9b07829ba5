use std::io::Write;

use npukit::Error;

use crate::session::Session;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit completions bash > ~/.local/share/bash-completion/completions/npukit")]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        // The generator panics if its writer fails, as a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::command(), "npukit", &mut script);
        Ok(session.out.write_all(&script)?)
    }
}
