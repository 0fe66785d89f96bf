//! Plans and diagnostics as the lines of a case.

use howdah_model::Diagnostic;
use howdah_planner::{Plan, Task, Work};
use howdah_protocol::data::DataChange;
use howdah_protocol::job::TaskSpec;
use howdah_protocol::kubernetes::PodStep;
use howdah_protocol::plan as public;
use howdah_protocol::task::Directive;
use howdah_protocol::upgrade::PlannedUpgrade;

pub(crate) fn diagnostics(diagnostics: &[Diagnostic]) -> Vec<String> {
    diagnostics.iter().map(ToString::to_string).collect()
}

pub(crate) fn summary(outline: &public::Plan) -> Vec<String> {
    let mut lines = diagnostics(&outline.warnings);
    for upgrade in &outline.upgrades {
        let PlannedUpgrade {
            service,
            action,
            from,
            to,
            ..
        } = upgrade;
        let mut line = format!("{action:?} {service}: {from} -> {to}");
        line.extend((!upgrade.rolling).then_some(", stopped"));
        line.extend(upgrade.loss.iter().map(|loss| format!("; loses {loss}")));
        lines.push(line);
    }
    for setting in &outline.settings {
        let [old, new] =
            [&setting.old, &setting.new].map(|value| value.as_deref().unwrap_or("(none)"));
        let host = setting.host.iter().map(|host| format!(" on {host}"));
        let group = setting.role_group.iter().map(|name| format!(" in {name}"));
        let host: String = host.chain(group).collect();
        lines.push(format!(
            "Set {} {}{host}: {old} -> {new}",
            setting.service, setting.item
        ));
    }
    let kind = |role: &public::RoleChange| {
        format!("{:?} {} {}", role.action, role.service, role.role_type)
    };
    for alike in outline
        .roles
        .chunk_by(|left, right| kind(left) == kind(right))
    {
        let instances = Vec::from_iter(
            alike
                .iter()
                .map(|role| format!("{}#{}", role.host, role.id)),
        );
        lines.push(format!("{}: {}", kind(&alike[0]), instances.join(" ")));
    }
    for DataChange {
        action,
        remains,
        seconds,
    } in &outline.data
    {
        let time = String::from_iter(seconds.map(|seconds| format!(" after {seconds} s")));
        let (host, directories) = (&remains.host, remains.directories.join(" "));
        lines.push(format!("{action:?} data on {host}{time}: {directories}"));
    }
    let put_off =
        Vec::from_iter((outline.postponed.iter()).map(|role| format!("{}#{}", role.host, role.id)));
    lines.extend((!put_off.is_empty()).then(|| format!("Put off: {}", put_off.join(" "))));
    if !outline.changed {
        lines.push("No change".to_owned());
    } else if outline.roles.is_empty() {
        lines.push("No role starts or stops".to_owned());
    }
    lines
}

/// Each change, with the lines of its diff that differ.
pub(crate) fn files(outline: &public::Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for file in &outline.files {
        let note = file
            .note
            .as_ref()
            .map(|note| format!(" ({note})"))
            .unwrap_or_default();
        lines.push(format!("{:?} {}{note}", file.change, file.path));
        lines.extend(changed_lines(&file.diff));
    }
    lines
}

/// Like [`files`], with no text for those that come or go.
pub(crate) fn manifests(outline: &public::Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for manifest in &outline.manifests {
        let note = String::from_iter(manifest.note.iter().map(|note| format!(" ({note})")));
        let public::ManifestChange {
            change, kind, name, ..
        } = manifest;
        lines.push(format!("{change:?} {kind} {name}{note}"));
        lines.extend(changed_lines(&manifest.diff).filter(|_| *change == public::Change::Update));
    }
    lines
}

fn changed_lines(diff: &str) -> impl Iterator<Item = String> {
    let changed = (diff.lines().skip(2)).filter(|line| line.starts_with(['+', '-']));
    changed.map(|line| format!("  {line}"))
}

pub(crate) fn stages(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for stage in &plan.stages {
        let service = stage
            .service
            .as_ref()
            .map(|sid| format!(" {sid}"))
            .unwrap_or_default();
        for group in &stage.groups {
            lines.push(format!(
                "[{}{service}] {}",
                stage.name,
                side_by_side(&group.tasks)
            ));
            if !group.compensation.is_empty() {
                lines.push(format!(
                    "  if it fails: {}",
                    side_by_side(&group.compensation)
                ));
            }
        }
        lines.extend(stage.skip_refusal.iter().map(|_| "  no skip".to_owned()));
    }
    lines
}

/// `|` parts the tasks of a step, and `;` the steps.
fn side_by_side(tasks: &[TaskSpec<Task>]) -> String {
    let steps = tasks.chunk_by(|one, next| one.step == next.step);
    let steps = steps.map(|step| Vec::from_iter(step.iter().map(name)).join(" | "));
    Vec::from_iter(steps).join("; ")
}

pub(crate) fn name(task: &TaskSpec<Task>) -> String {
    let title = match &task.host {
        Some(host) => format!("{} on {host}", task.title),
        None => task.title.clone(),
    };
    match &task.work.work {
        Work::Unsupported(reason) => format!("{title} (unsupported: {reason})"),
        Work::Skip(reason) => format!("{title} (skipped: {reason})"),
        _ => title,
    }
}

/// Each group in the words of the pack format. `!` marks an unsupported task, and `-` a skipped one.
pub(crate) fn tree(outline: &public::Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for stage in &outline.stages {
        let place = [
            stage.service.as_ref().map(|sid| sid.as_str()),
            stage.job.as_deref(),
            Some(&stage.name),
        ];
        let place = Vec::from_iter(place.into_iter().flatten()).join(" ");
        lines.extend(
            (stage.task_groups.iter()).map(|group| format!("[{place}] {}", group_line(group))),
        );
    }
    lines
}

fn group_line(group: &public::PlannedGroup) -> String {
    let purpose = &group.purpose;
    let mut words = vec![purpose.tag.clone()];
    words.extend(purpose.role_type.iter().map(ToString::to_string));
    words.extend(purpose.operation.iter().chain(&purpose.action).cloned());
    words.extend((purpose.details.iter()).map(|(name, value)| format!("{name}={value}")));
    let tasks = group.tasks.iter().map(|task| {
        let mark = if task.unsupported {
            "!"
        } else if task.skipped {
            "-"
        } else {
            ""
        };
        format!(
            "{mark}{}",
            task.host.as_ref().map_or("*", |host| host.as_str())
        )
    });
    format!("{}: {}", words.join(" "), Vec::from_iter(tasks).join(" "))
}

/// What each task runs, with the variables that Howdah adds.
pub(crate) fn commands(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for task in crate::lab::tasks(plan) {
        if let Work::OnPods(work) = &task.work.work {
            for step in &work.steps {
                if let PodStep::Run { pod, .. } = step {
                    let command = &pod["spec"]["containers"][0]["command"];
                    lines.push(format!("{}: {command}", name(task)));
                }
            }
        }
        let Work::OnHost(work) = &task.work.work else {
            continue;
        };
        for step in &work.steps {
            if let Directive::BindMounts { mounts, .. } = &step.directive {
                lines.extend(mounts.iter().map(|mount| {
                    let (source, target) = (mount.source.display(), mount.target.display());
                    format!("{}: bind {source} on {target}", name(task))
                }));
            }
            if let Directive::UnbindMounts { mounts, .. } = &step.directive {
                let sources = mounts.iter().map(|mount| mount.source.display());
                lines.extend(sources.map(|source| format!("{}: unbind {source}", name(task))));
            }
            if let Directive::Run(command) = &step.directive {
                let env = command
                    .env
                    .iter()
                    .filter(|(name, _)| name.starts_with("HOWDAH_"));
                let env = String::from_iter(env.map(|(name, value)| format!(" {name}={value}")));
                let line = format!("{}: {:?}{env}", name(task), command.invocation);
                lines.push(work.secrets.redact(&line));
            }
        }
    }
    lines
}
