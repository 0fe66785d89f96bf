//! Brings a moved instance the data that it had on its old host.

use howdah_model::RoleId;
use howdah_pack::Lifecycle;
use howdah_protocol::job::{GroupSpec, JobType};
use howdah_protocol::plan::{Flow, FlowKind};

use super::Scheduler;
use super::groups::{Group, own_group, task, with_detail, with_milestone};
use crate::clashes::matching_dirs;
use crate::{DataCopy, Instance, Service, Task, Transfer, Work};

const COPY_STAGE: &str = "CopyData";
const TIMEOUT_SECONDS: u64 = 7 * 24 * 3600;

impl<'a> Scheduler<'a> {
    /// Most of the data is copied while its role is still in place, and so most faults show by then.
    /// Instances move one at a time.
    pub(super) fn copy_data(&mut self, service: &'a Service) {
        let job = Some((&service.sid, JobType::MoveRole.name()));
        for (target, transfer, source) in service.pending_transfers(self.snapshot) {
            if target.left_alone {
                continue;
            }
            self.note_flow(FlowKind::Copy, service, source, Some(target));
            let role_type = &target.role_type;
            let install = self.setup_tasks(service, &[target], Lifecycle::Install);
            let title = format!("Install {role_type}");
            let install = own_group("Install", Some(role_type), &title, install);
            self.push_stage(Lifecycle::Install.name(), job, install);

            let copy = |is_final| copy_group(service, source, target, transfer, is_final);
            let ahead = self.snapshot.report(source).and_then(|_| copy(false));
            self.push_stage(COPY_STAGE, job, ahead);
            self.remove_only(&[source.id]);
            self.push_stage(COPY_STAGE, job, copy(true));
        }
    }

    pub(super) fn note_flow(
        &mut self,
        kind: FlowKind,
        service: &Service,
        subject: &Instance,
        target: Option<&Instance>,
    ) {
        self.flows.push(Flow {
            kind,
            service: service.sid.clone(),
            role_type: subject.role_type.clone(),
            host: subject.host.clone(),
            to: target.map(|target| target.host.clone()),
        });
    }

    pub(super) fn is_source_of_move(&self, id: RoleId) -> bool {
        let services = self.state.services.iter();
        let mut moves = services.flat_map(|service| service.pending_transfers(self.snapshot));
        moves.any(|(_, _, source)| source.id == id)
    }
}

/// Why a stage of these groups cannot be skipped, if it cannot.
pub fn skip_refusal(groups: &[GroupSpec<Task>]) -> Option<String> {
    let mut tasks = groups.iter().flat_map(|group| &group.tasks);
    let copies = tasks.any(|task| matches!(task.work.work, Work::Copy(_)));
    copies.then(|| "a copy cannot be skipped, since the role would start without its data".into())
}

fn copy_group(
    service: &Service,
    source: &Instance,
    target: &Instance,
    transfer: Transfer,
    is_final: bool,
) -> Option<Group> {
    let (role_type, from) = (&target.role_type, &source.host);
    let title = match is_final {
        true => format!("Copy and verify the data of {role_type} from {from}"),
        false => format!("Copy ahead the data of {role_type} from {from}"),
    };
    let copy = DataCopy {
        source: from.clone(),
        dirs: matching_dirs(source, target)?,
        delivery: transfer.delivery,
        is_final,
    };
    let dirs = Vec::from_iter(copy.dirs.iter().map(|(dir, _)| dir.to_string_lossy())).join(", ");
    let task = task(&title, Some(&target.host), Work::Copy(copy));
    let task = with_milestone(task, is_final.then(|| transfer.milestone(service)));
    let mut group = own_group("Copy-Data", Some(role_type), &title, vec![task])?;
    group.timeout_seconds = TIMEOUT_SECONDS;
    Some(with_detail(group, "from", dirs))
}
