//! The index.

mod conformance;
mod generated;
mod properties;
mod requests;
mod scan;
