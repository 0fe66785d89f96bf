//! Changes to running services, with the real programs. `cargo xtask operations` runs them.

mod adoption;
mod console;
mod alerts;
mod recovery;
mod restarts;
mod topology;
mod upgrades;
mod writers;
