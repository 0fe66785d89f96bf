//! The console's JavaScript, and the Chromium that its tests drive.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context as _, Result};

use crate::shell::{Run as _, cargo, command, root, target_directory};
use crate::tools::{self, Tools};

/// As in the tests' `harness.mjs`.
const BROWSERS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

/// Here and below, `tools` must have [`tools::NODE`].
pub(crate) fn install(tools: &Tools) -> Result<()> {
    install_packages(tools)?;
    let works = |name| command(name).arg("--version").read().is_ok();
    if env::var_os("HOWDAH_CHROMIUM").is_none() && !BROWSERS.into_iter().any(works) {
        tools::install_system_packages(&["chromium"])
            .context("the console's tests need Chromium: install it, or set HOWDAH_CHROMIUM")?;
    }
    Ok(())
}

pub(crate) fn lint(tools: &Tools) -> Result<()> {
    install_packages(tools)?;
    in_folder(tools, "npm")
        .args(["run", "--silent", "check"])
        .run()
}

pub(crate) fn screenshots(folder: &Path) -> Result<()> {
    let tools = Tools::install(&[tools::NODE])?;
    install(&tools)?;
    cargo(["build", "--locked"]).run()?;
    in_folder(&tools, "node")
        .arg("screenshots.mjs")
        .arg(folder)
        .env("HOWDAH_BINARY", target_directory()?.join("debug/howdah"))
        .run()
}

/// Unless they were installed from this very lock.
fn install_packages(tools: &Tools) -> Result<()> {
    let lock = fs::read(folder().join("package-lock.json"))?;
    let stamp = folder().join("node_modules/.installed-from");
    if fs::read(&stamp).ok().as_ref() != Some(&lock) {
        in_folder(tools, "npm")
            .args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"])
            .run()?;
        fs::write(stamp, lock)?;
    }
    Ok(())
}

fn in_folder(tools: &Tools, program: &str) -> Command {
    let mut command = tools.command(program);
    command.current_dir(folder());
    command
}

fn folder() -> PathBuf {
    root().join("crates/console/browser")
}
