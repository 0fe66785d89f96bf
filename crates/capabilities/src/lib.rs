//! The dictionary of capabilities, the directory of resources, and their index.

pub mod dictionary;
mod error;
pub mod index;

pub use error::{Error, Result};
