//! Tests of the file formats and the query language.

mod properties;
mod query;
mod requirement;
