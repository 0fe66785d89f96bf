//! Puts an instance back as it was, if its restart fails or never comes.

use howdah_pack::Lifecycle;
use howdah_protocol::job::TaskSpec;
use howdah_protocol::kubernetes::PodStep;
use howdah_protocol::task::{Directive, Step};

use super::Scheduler;
use crate::{Instance, Task};

/// The steps that write a role's changed files, and those that write them back.
#[derive(Default)]
pub(super) struct FileSwap {
    pub forward: Vec<Step>,
    back: Vec<Step>,
}

impl<'a> Scheduler<'a> {
    /// An instance that still runs as it did needs this too, or a crash would start it on the new files.
    pub(super) fn put_files_back(&self, instance: &'a Instance) -> Option<TaskSpec<Task>> {
        let steps = self.way_back(instance).filter(|steps| !steps.is_empty())?;
        let title = format!("Put back the files of {}", instance.role_type);
        Some(self.host_task(&title, instance, steps))
    }

    pub(super) fn start_as_before(&self, instance: &'a Instance) -> Option<TaskSpec<Task>> {
        self.way_back(instance)?;
        let title = format!("Start {} as it was", instance.role_type);
        let (role, except) = (instance.id, instance.revision);
        if instance.pod.is_none() {
            let start = Directive::StartLastGood { role, except };
            return Some(self.host_task(&title, instance, vec![start.into()]));
        }
        // The Deployment that it has left has forgotten it.
        let start = vec![PodStep::StartLastGood { role, except }];
        (!self.changes_deployment(instance))
            .then(|| self.member_task(&title, instance, Vec::new(), start))
    }

    fn way_back(&self, instance: &'a Instance) -> Option<Vec<Step>> {
        let swap = self
            .file_swap(instance)
            .filter(|_| self.is_stale(instance))?;
        Some(swap.back)
    }

    /// Absent if the role's Config runs a script, whose effect cannot be undone.
    pub(super) fn file_swap(&self, instance: &'a Instance) -> Option<FileSwap> {
        let mut swap = FileSwap::default();
        for step in self.role(instance).steps(Lifecycle::Config) {
            let undo = match &step.directive {
                Directive::Run(_) => return None,
                Directive::WriteFile(file) => {
                    self.files.undo(instance, file).map(Directive::WriteFile)
                }
                chmod @ Directive::Chmod { .. } => Some(chmod.clone()),
                _ => None,
            };
            if let Some(directive) = undo {
                swap.forward.push(step.clone());
                swap.back.push(Step {
                    directive,
                    ..step.clone()
                });
            }
        }
        // A mode needs setting only on a file that is written anew.
        let writes = |step: &Step| matches!(step.directive, Directive::WriteFile(_));
        Some(if swap.back.iter().any(writes) {
            swap
        } else {
            FileSwap::default()
        })
    }
}
