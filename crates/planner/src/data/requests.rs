//! Plans to delete, restore and purge the data of one service.

use howdah_model::cluster_file::{DEFAULT_QUARANTINE_SECONDS, QUARANTINE_SECONDS};
use howdah_model::{Diagnostic, Diagnostics, HostName, Sid, UserName};
use howdah_protocol::data::{DataAction, DataRequest};

use super::warn_out_of_reach;
use crate::edit::Change;
use crate::plan::plan_changes;
use crate::{ClusterState, Instance, Operation, Plan, Snapshot, plan_operation};

pub fn plan_data(
    state: &ClusterState,
    sid: &Sid,
    request: &DataRequest,
    user: &UserName,
    snapshot: &Snapshot,
) -> Result<Plan, Vec<Diagnostic>> {
    let mut diagnostics = Diagnostics::default();
    let place = state.place();
    if let Err((code, message, hint)) = check(state, sid, request) {
        diagnostics.error(&place, code, message).hint(hint);
        return Err(diagnostics.into_sorted());
    }
    let (mut state, host) = (state.clone(), request.host.clone());
    let operation = match request.action {
        DataAction::Restore => {
            let changes = Vec::from_iter(Change::restoring(&state, sid));
            return plan_changes(Some(sid), changes, user, snapshot, diagnostics);
        }
        DataAction::Delete => {
            let seconds = request.seconds.unwrap_or(DEFAULT_QUARANTINE_SECONDS);
            let named = (sid, &place);
            let is_renewed = |one: &_, _| request.seconds.is_some() || snapshot.has_spared(one);
            state.dispose(
                named,
                host.as_ref(),
                seconds,
                is_renewed,
                snapshot,
                &mut diagnostics,
            );
            let mut leavers = snapshot.leavers_of(sid);
            leavers.retain(|it| {
                host.iter()
                    .all(|host| host.matches(it.instance.host.as_str()))
            });
            for leaver in leavers {
                let message = format!("{leaver}, so its data there goes only after that");
                diagnostics
                    .warning(&place, "leaving", message)
                    .hint(leaver.ways_on());
            }
            match request.forget_missing {
                true => Operation::ForgetMissingData(sid.clone(), host),
                false => Operation::DeleteData,
            }
        }
        DataAction::Purge => {
            let held = removed(&state, sid, host.as_ref())
                .filter(|one| one.disposal.is_some_and(|it| !it.erased));
            for instance in held.filter(|one| !snapshot.can_reach(&one.host)) {
                warn_out_of_reach(instance, &place, &mut diagnostics);
            }
            Operation::PurgeData(sid.clone(), host)
        }
    };
    let mut plan = plan_operation(&state, &operation, snapshot)?;
    plan.warnings.extend(diagnostics.into_sorted());
    Ok(plan)
}

fn removed<'a>(
    state: &'a ClusterState,
    sid: &'a Sid,
    host: Option<&'a HostName>,
) -> impl Iterator<Item = &'a Instance> {
    let of_service = (state.former_instances()).filter(move |(service, _)| service.sid == *sid);
    let instances = of_service.map(|(_, instance)| instance);
    instances.filter(move |one| host.is_none_or(|host| host.matches(one.host.as_str())))
}

fn check(
    state: &ClusterState,
    sid: &Sid,
    request: &DataRequest,
) -> Result<(), (&'static str, String, String)> {
    let DataRequest {
        action,
        host,
        seconds,
        forget_missing,
    } = request;
    let refuse = |code, message: &str, hint: &str| Err((code, message.into(), hint.into()));
    if seconds.is_some() && *action != DataAction::Delete {
        return refuse(
            "invalid-value",
            "only a deletion takes a time",
            "leave it out",
        );
    }
    if *forget_missing && *action != DataAction::Delete {
        let message = "only a deletion can forget what is missing";
        return refuse("invalid-value", message, "leave it out");
    }
    if seconds.is_some_and(|seconds| !QUARANTINE_SECONDS.contains(&seconds)) {
        let message = "a quarantine lasts from 1 second to 365 days";
        return refuse(
            "invalid-value",
            message,
            "`howdah data purge` ends one early",
        );
    }
    if *action == DataAction::Restore {
        let mut former = state.former_services.iter();
        let role_hint = "a removed role returns with its data when it is placed on its host again";
        return match former.find(|former| former.sid == *sid) {
            _ if host.is_some() => {
                refuse("invalid-value", "a service is restored whole", role_hint)
            }
            None => refuse(
                "not-removed",
                &format!("{sid} has not been removed"),
                role_hint,
            ),
            Some(former) if former.is_erased() => refuse(
                "erased",
                &format!("the data of {sid} has been erased"),
                "put it in the cluster file to begin anew",
            ),
            Some(former) if former.origin.is_none() => refuse(
                "not-found",
                &format!("this server has no file that says how {sid} was set up"),
                "put it back in the cluster file, which restores its data too",
            ),
            Some(_) => Ok(()),
        };
    }
    let removed = Vec::from_iter(removed(state, sid, host.as_ref()));
    let place = host.as_ref().map(|host| format!(" on `{host}`"));
    let place = place.unwrap_or_default();
    if removed.is_empty() {
        let hint = "only the data of removed roles can go: take them out of the cluster file first";
        refuse(
            "not-removed",
            &format!("{sid} has no removed role{place}"),
            hint,
        )
    } else if *action == DataAction::Purge && removed.iter().all(|one| one.disposal.is_none()) {
        let hint = format!("`howdah data delete {sid}` puts it there");
        refuse(
            "not-deleted",
            &format!("no data of {sid}{place} is in quarantine"),
            &hint,
        )
    } else {
        Ok(())
    }
}
