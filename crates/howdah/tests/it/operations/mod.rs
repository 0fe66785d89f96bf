//! Changes to running services, with the real programs. `cargo xtask operations` runs them.

mod adoption;
mod alerts;
mod console;
mod recovery;
mod restarts;
mod topology;
mod upgrades;
mod writers;
