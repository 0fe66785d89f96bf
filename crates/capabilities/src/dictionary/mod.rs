//! The definitions of capabilities, from every provider.
