//! A real agent, with real processes, against a server that the tests play.

mod commands;
mod deletion;
mod files;
mod lab;
mod link;
mod once;
mod probes;
mod roles;
mod server;
mod software;
