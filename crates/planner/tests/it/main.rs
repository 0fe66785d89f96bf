//! Tests of the planner, against hosts that exist only in memory.

mod capabilities;
mod cases;
mod configuration;
mod hosts;
mod installing;
mod lab;
mod lint;
mod pods;
mod properties;
mod recovery;
mod script;
mod transcript;
