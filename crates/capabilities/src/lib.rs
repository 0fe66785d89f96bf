//! The dictionary of capabilities, the directory of resources, and their index.

pub mod dictionary;
pub mod index;
