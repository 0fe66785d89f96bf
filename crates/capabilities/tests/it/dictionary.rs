//! The dictionary and its providers.
