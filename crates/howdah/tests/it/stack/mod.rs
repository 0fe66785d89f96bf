//! The rest of the bundled packs on local hosts, each with the real program.

pub(crate) mod databases;
mod kafka;
mod kerberos;
pub(crate) mod lakehouse;
mod placement;
mod registry;
mod tls;
mod valkey;
