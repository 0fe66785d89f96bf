//! OpenStack's own command lines against a server. `cargo xtask clients` installs and runs them.

mod glance;
mod searchlight;

use crate::site::{Ran, Site};

/// A command line whose words are split at spaces, with a home that has no cached schemas.
fn run(site: &Site, line: &str) -> Ran {
    let (program, arguments) = line.split_once(' ').unwrap();
    let mut command = site.program(program);
    command.args(arguments.split(' ')).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    Ran::of(command.env("HOME", site.path("client-home")))
}
