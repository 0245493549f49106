//! `qmal completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::failure::Result;
use crate::output::print;

#[derive(Args)]
#[command(
    after_help = "Example:\n  qmal completions bash > ~/.local/share/bash-completion/completions/qmal"
)]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Arguments::command(), "qmal", &mut script);
        Ok(print(String::from_utf8(script)?)?)
    }
}
