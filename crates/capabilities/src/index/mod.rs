//! Finding resources by what they are and have.
