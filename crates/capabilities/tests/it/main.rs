//! Tests of the dictionary, the directory and the index.

mod dictionary;
mod directory;
mod index;
