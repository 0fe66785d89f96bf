//! Leads from the state back to the lines of the cluster file.

use std::path::Path;

use howdah_model::cluster_file::{ClusterFile, ServiceEntry};
use howdah_model::{HostName, Place};

use crate::{ClusterState, Service};

impl ClusterState {
    /// For what is wrong with a cluster where no file is at hand.
    pub(crate) fn place(&self) -> Place {
        Place::stand_in(format_args!("cluster {}", self.name))
    }
}

pub(crate) struct Places<'a> {
    /// Absent for an operation, which has no file.
    pub file: Option<&'a ClusterFile>,
    pub fallback: &'a Place,
}

impl<'a> Places<'a> {
    pub(crate) fn in_file(file: &'a ClusterFile) -> Self {
        Self {
            file: Some(file),
            fallback: &file.place,
        }
    }

    pub(crate) fn service(&self, service: &Service) -> &'a Place {
        self.entry(service)
            .map_or(self.fallback, |entry| &entry.sid.place)
    }

    pub(crate) fn host(&self, host: &HostName) -> &'a Place {
        let mut entries = self.file.iter().flat_map(|file| &file.hosts);
        let entry = entries.find(|entry| host.matches(entry.name.as_str()));
        entry.map_or(self.fallback, |entry| &entry.name.place)
    }

    /// Where the user set an item or a free key.
    pub(crate) fn setting(&self, service: &Service, key: &str) -> Option<&'a Place> {
        let mut keys = self.entry(service)?.settings().map(|setting| &setting.key);
        keys.find(|written| written.value == key)
            .map(|written| &written.place)
    }

    /// Where the user named a directory, or one above it.
    pub(crate) fn directory(&self, service: &Service, directory: &Path) -> Option<&'a Place> {
        let names_it = |piece: &str| piece.starts_with('/') && directory.starts_with(piece);
        service
            .all_values()
            .filter(|(_, value)| value.text.split(',').map(str::trim).any(names_it))
            .find_map(|(item, _)| self.setting(service, item))
    }

    fn entry(&self, service: &Service) -> Option<&'a ServiceEntry> {
        self.file?
            .services
            .iter()
            .find(|entry| entry.sid.value == service.sid)
    }
}
