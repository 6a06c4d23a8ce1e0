//! `eyewitness manual`, which packaging runs.

use std::path::Path;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

pub fn run(dir: &Path) -> Result<()> {
    let command = super::Cli::command;
    for (shell, file) in [
        (Shell::Bash, "bash-completion/completions/eyewitness"),
        (Shell::Zsh, "zsh/vendor-completions/_eyewitness"),
        (Shell::Fish, "fish/vendor_completions.d/eyewitness.fish"),
    ] {
        std::fs::create_dir_all(dir.join(file).with_file_name(""))?;
        clap_complete::generate(shell, &mut command(), "eyewitness", &mut std::fs::File::create(dir.join(file))?);
    }
    std::fs::create_dir_all(dir.join("man/man1"))?;
    Ok(clap_mangen::generate_to(command(), dir.join("man/man1"))?)
}
