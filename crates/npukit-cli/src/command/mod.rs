//! One file for each subcommand: its arguments, and a `run`.

use npukit::Error;

use crate::session::Session;

macro_rules! commands {
    ($($variant:ident $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant($module::Arguments),)*
        }

        impl Command {
            pub fn run(self, session: &mut Session) -> Result<(), Error> {
                match self {
                    $(Self::$variant(arguments) => arguments.run(session),)*
                }
            }
        }
    };
}

mod completions;
mod info;
mod man;
mod pack;
mod unpack;
mod verify;

// In the order of `--help`.
commands! {
    Info info,
    Verify verify,
    Pack pack,
    Unpack unpack,
    Completions completions,
    Man man,
}
