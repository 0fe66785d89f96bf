//! Howdah's own vocabulary, which is in the binary.

use howdah_model::ProviderName;
use howdah_protocol::dictionary::{BUNDLED_PROVIDER, ProviderKind, Times};
use howdah_protocol::runtime::Pending;

use super::{Provider, Reading, definitions_in, entries_of};

macro_rules! embed {
    ($($file:literal),*) => {
        [$(($file, include_str!(concat!("../../../../../vocabulary/", $file)))),*]
    };
}

const FILES: [(&str, &str); 5] = embed!(
    "apps.json",
    "host-facts.json",
    "hosts.json",
    "operations.json",
    "packs.json"
);

pub(in crate::dictionary) struct Bundled;

impl Provider for Bundled {
    fn name(&self) -> ProviderName {
        BUNDLED_PROVIDER.parse().expect("it is a valid name")
    }

    fn kind(&self) -> ProviderKind {
        ProviderKind::Bundled
    }

    fn read(&self) -> Pending<'_, Result<Reading, String>> {
        let mut reading = Reading::default();
        for (file, text) in FILES {
            // Older than all that users add.
            let entries = |found| entries_of(found, &self.name(), Times::at(0));
            reading.add(file, &definitions_in(file, text).map(entries));
        }
        Box::pin(async { Ok(reading) })
    }
}
