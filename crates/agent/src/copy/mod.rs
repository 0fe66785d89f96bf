//! Both ends of the copy of a data directory: see [`howdah_protocol::copy`].

mod incoming;
mod tree;

use std::io;
use std::slice;

use howdah_protocol::copy::{CopyAnswer, CopyCall, CopyRequest, Side};

use self::incoming::Incoming;
pub(crate) use self::incoming::discard_incoming;
use self::tree::Tree;
use crate::error::{During, FileError};
use crate::host::Host;
use crate::{data, disk};

pub(crate) async fn answer(host: &Host, call: CopyCall) -> Result<CopyAnswer, FileError> {
    let needs_rest = matches!(
        call.request,
        CopyRequest::CheckSourceIsIdle | CopyRequest::Place(_)
    );
    if needs_rest && host.roles.any_active_on(slice::from_ref(&call.dir)) {
        return Err(io::Error::other("a role runs on it")).during("move the data in", &call.dir);
    }
    let incoming = Incoming::new(&call.dir, &host.copy_records);
    disk::blocking(move || carry_out(call, &incoming)).await
}

fn carry_out(call: CopyCall, incoming: &Incoming) -> Result<CopyAnswer, FileError> {
    let source = Tree::new(call.dir);
    let tree = |side| match side {
        Side::Source => &source,
        Side::Incoming => &incoming.tree,
    };
    let done = |()| CopyAnswer::Done;
    match call.request {
        CopyRequest::Begin(delivery) => incoming.begin(delivery),
        CopyRequest::CheckSourceIsIdle => Ok(CopyAnswer::Done),
        CopyRequest::List {
            side: Side::Source,
            after: None,
        } if data::is_bare(&source.root) => {
            let why = "it has neither data nor a label, so its disk may be missing. \
                       If it is meant to be empty, put any file in it";
            Err(io::Error::other(why)).during("copy", &source.root)
        }
        CopyRequest::List { side, after } => {
            tree(side).list(after.as_deref()).map(CopyAnswer::Entries)
        }
        CopyRequest::Digests { side, path, first } => {
            tree(side).digests(&path, first).map(CopyAnswer::Digests)
        }
        CopyRequest::ReadSource { path, chunk } => source.read(&path, chunk).map(CopyAnswer::Bytes),
        CopyRequest::Create(entry) => incoming.create(&entry).map(done),
        CopyRequest::Write { path, chunk, bytes } => incoming.write(&path, chunk, &bytes).map(done),
        CopyRequest::Seal(entry) => incoming.seal(&entry).map(done),
        CopyRequest::Discard(path) => incoming.discard(&path).map(done),
        CopyRequest::Place(delivery) => incoming.place(delivery).map(done),
    }
}
