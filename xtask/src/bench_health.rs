//! How soon `howdah status` shows that a role has been killed.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::bench::{Home, report};
use crate::shell::{Run as _, command};

const KILLS: usize = 10;
const PATIENCE: Duration = Duration::from_secs(60);
/// It has no probe, so only its process can give it away.
const PACK: &str = "{name: IDLE, version: 1, roles: [{name: IDLE, command: [sleep, 3600]}]}";
const CLUSTER: &str = "{name: bench, packs: [packs], hosts: [{name: a}], \
    services: {idle1: {pack: IDLE, roles: {IDLE: [a]}}}}";

pub(crate) fn run(binary: PathBuf) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (pack, file) = (
        folder.path().join("packs/IDLE/1"),
        folder.path().join("cluster.yaml"),
    );
    fs::create_dir_all(&pack)?;
    fs::write(pack.join("metainfo.yaml"), PACK)?;
    fs::write(pack.join("configuration.yaml"), "[]")?;
    fs::write(&file, CLUSTER)?;
    let home = Home::new(binary)?;
    home.command(&["up"]).arg(&file).read()?;

    let mut times = Vec::new();
    for _ in 0..KILLS {
        let pid = role_once(&home, "HEALTHY")?["pid"].to_string();
        let start = Instant::now();
        command("sh").args(["-c", "kill -9 $0", &pid]).run()?;
        role_once(&home, "DOWN")?;
        times.push(start.elapsed().as_secs_f64());
        // This spares the wait, which grows with each crash.
        home.command(&["service", "restart", "idle1", "--yes"])
            .read()?;
    }
    times.sort_by(f64::total_cmp);
    report("Killed to DOWN, median", times[KILLS / 2], "s", Some(1.0));
    report("Killed to DOWN, slowest", times[KILLS - 1], "s", Some(1.0));
    Ok(())
}

fn role_once(home: &Home, health: &str) -> Result<Value> {
    let start = Instant::now();
    loop {
        let role = home.command(&["status"]).read_json()?["services"][0]["roles"][0].take();
        if role["health"] == health {
            return Ok(role);
        }
        ensure!(start.elapsed() < PATIENCE, "the role is never {health}");
    }
}
