//! Looking on one host for the process of one role, and for its files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use howdah_model::{HostName, RoleType, Sid};
use howdah_pack::{Adoption, Inline, Pack};
use howdah_protocol::Bytes;
use howdah_protocol::adoption::{Stranger, StrangerQuery};

use super::reading::{model_of, options};
use crate::{Host, Instance, Service};

#[derive(Debug, Clone)]
pub struct Finding {
    pub service: Sid,
    pub role_type: RoleType,
    pub host: HostName,
    pub process: Stranger,
    /// By the pack's name for each, with its path. Absent where there is none.
    pub files: BTreeMap<String, Option<(PathBuf, Bytes)>>,
}

impl Finding {
    pub(super) fn is_of(&self, service: &Service, instance: &Instance) -> bool {
        (&self.service, &self.role_type, &self.host)
            == (&service.sid, &instance.role_type, &instance.host)
    }
}

pub struct Search {
    pub(super) service: Sid,
    pub(super) pack: Arc<Pack>,
    /// Among the pack's.
    pub(super) position: usize,
    pub host: Host,
    /// Whether no other host of the cluster sees the same processes.
    pub(super) is_alone: bool,
}

impl Search {
    fn recipe(&self) -> &Adoption {
        &self.pack.adoption[self.position]
    }

    pub fn query(&self) -> StrangerQuery {
        StrangerQuery {
            marks: self.recipe().marks.clone(),
            env: self.recipe().env.clone(),
        }
    }

    /// A wrapper such as `sudo` has the same arguments, but no port. Hosts that share a machine
    /// tell their processes apart by address.
    pub fn candidates(&self, mut strangers: Vec<Stranger>) -> Vec<Finding> {
        let (role_type, host) = (&self.recipe().role_type, &self.host);
        let has_ports = (self.pack.role(role_type.as_str())).is_some_and(|it| !it.ports.is_empty());
        strangers.retain(|stranger| match self.is_alone {
            true => !has_ports || !stranger.listens.is_empty(),
            false => stranger.listens.iter().any(|at| at.ip() == host.address),
        });
        let finding = |process| Finding {
            service: self.service.clone(),
            role_type: role_type.clone(),
            host: host.name.clone(),
            process,
            files: BTreeMap::new(),
        };
        strangers.into_iter().map(finding).collect()
    }

    /// Among the candidates, once their files are read. One that `when` fails on is kept, so that
    /// it is not passed over in silence.
    pub fn choose(&self, mut candidates: Vec<Finding>) -> Result<Option<Finding>, String> {
        if let Some(when) = &self.recipe().when {
            candidates.retain(|it| self.render(when, it).is_none_or(|answer| answer != "false"));
        }
        if let [first, second, ..] = &candidates[..] {
            let (one, other) = (first.process.id.pid, second.process.id.pid);
            return Err(format!(
                "host {} runs several processes that could be {} of {}, such as {one} and {other}",
                first.host, first.role_type, first.service
            ));
        }
        Ok(candidates.pop())
    }

    /// The name and the path of the next file to read. A path that the pack cannot tell is absent,
    /// and so is its file then.
    pub fn next_file(&self, finding: &Finding) -> Option<(String, Option<PathBuf>)> {
        let mut files = self.recipe().files.iter();
        let file = files.find(|file| !finding.files.contains_key(&file.name))?;
        let path = self.render(&file.path, finding).filter(|it| !it.is_empty());
        Some((
            file.name.clone(),
            path.map(|it| finding.process.dir.join(it)),
        ))
    }

    fn render(&self, template: &Inline, finding: &Finding) -> Option<String> {
        let model = model_of(finding, self.recipe(), &self.host).ok()?;
        template.render(&model, &options(&self.pack)).ok()
    }
}
