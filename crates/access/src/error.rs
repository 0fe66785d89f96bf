//! What is refused. No variant holds a token or a password.

use std::ops::RangeInclusive;

use howdah_store::StoreError;

use crate::Denied;

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("the token is unknown, expired or revoked")]
    InvalidToken,
    #[error("the user name or the password is wrong")]
    WrongLogin,
    #[error("the link has been used, or has expired")]
    InvalidTicket,
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error("too many passwords are waiting to be checked: try again in a moment")]
    Busy,
    #[error("a password must have {} to {} characters", .0.start(), .0.end())]
    PasswordLength(RangeInclusive<usize>),
    #[error("a token's label must be one line of at most {limit} characters")]
    TokenLabel { limit: usize },
    #[error("a token must last at least one second")]
    TokenLifetime,
    #[error("a token's id has {digits} hexadecimal digits, and is not the token itself")]
    TokenId { digits: usize },
    #[error("cannot hash a password")]
    Hashing(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Store(#[from] StoreError),
}
