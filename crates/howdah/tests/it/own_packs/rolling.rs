//! Rolling restarts by a pack's rules, and what a plan says of availability.

use std::fs;

use howdah_model::Health;
use howdah_protocol::job::{Job, RunState};
use howdah_protocol::plan::Plan;

use super::support::assert_mentions;
use crate::site::{Site, kill, wait_for};

/// Files in the site say who leads, who is sick and who lags, and `events` what has happened.
const VOTER: &str = r#"
    rollingRestart: true
    env: {HOST: "${localhostname}", SITE: "${site}", CONF: "${paths.conf}"}
    roles:
    - name: VOTER
      quorum: true
      command: [sh, -c, 'echo "$HOST" >> "$SITE/events" && echo $$ > ready && exec sleep 3600']
      settleSeconds: 0
      readinessProbe:
        probe: !<exec> {command: [sh, -c, 'kill -0 "$(cat "$0")" && test ! -e "$SITE/$HOST.sick"', "${paths.data}/ready"]}
        periodSeconds: 1
        failureThreshold: 1
      operations:
      - {type: Leads, command: [sh, -c, 'test -e "$SITE/$HOST.leads"']}
      - {type: HandOver, command: [sh, -c, 'test ! -e "$SITE/$HOST.leads" || echo hand-over >> "$SITE/events"']}
      - type: InSync
        command: [sh, -c, 'echo "$HOST lags" && test ! -e "$SITE/$HOST.lags" && grep -q good "$CONF/mood"']
        timeoutMinutes: LIMIT"#;

fn voters(hosts: &str, catch_up_minutes: &str) -> Site {
    let site = Site::new();
    let pack = VOTER.replace("LIMIT", catch_up_minutes);
    site.pack("VOTE", &pack, "[{name: mood, recommendExpression: good}]");
    site.template("VOTE", "mood", "${service.mood}");
    site.cluster(
        hosts,
        &format!("vote1: {{pack: VOTE, roles: {{VOTER: [{hosts}]}}}}"),
    );
    site.up();
    site.write("events", "");
    site
}

fn events(site: &Site) -> String {
    Vec::from_iter(site.read("events").lines()).join(" ")
}

#[test]
fn the_leader_goes_last_across_a_pause_and_a_crash() {
    let site = voters("a, b, c", "10");
    site.write("a.leads", "");
    site.write("b.lags", "");
    let restart = site.background("service restart vote1");
    restart.wait_for_text("b lags");
    assert_eq!(events(&site), "b");

    let pause = site.api().send("POST /api/v1/jobs/2/pause", "");
    assert_eq!(pause.0, 200, "{pause:?}");
    fs::remove_file(site.path("b.lags")).unwrap();
    assert_mentions(
        &restart.end().expect_exit(1).stderr,
        ["job 2 is paused", "howdah job resume 2"],
    );
    assert_eq!(site.succeed("job pause"), "Job 2 is PAUSED.\n");
    assert_mentions(&site.run("status").stderr, ["howdah job resume 2"]);
    assert_mentions(&site.fail("service stop vote1"), ["howdah job resume 2"]);

    kill(
        site.json::<serde_json::Value>("status")["serverPid"]
            .as_u64()
            .unwrap()
            .try_into()
            .unwrap(),
    );
    assert_eq!(site.problem("up demo.yaml").code, "job-paused");
    assert_eq!(events(&site), "b");
    site.succeed("job resume");
    assert_eq!(events(&site), "b c hand-over a");
    let turns = &site.json::<Job>("job show").stages[0].task_groups;
    let last = turns.last().unwrap();
    assert_eq!((&*last.title, last.postponed), ("Restart VOTER on a", true));
}

#[test]
fn a_turn_waits_for_a_peer_that_has_gone_down_since_the_plan() {
    let site = voters("a, b, c", "10");
    let service = "vote1: {pack: VOTE, config: {mood: very good}}";
    site.cluster("a, b, c", service);
    site.succeed("plan demo.yaml --out saved");
    site.write("c.sick", "");
    wait_for("c to be down", || {
        (site.role("VOTER", "c").health == Health::Down).then_some(())
    });

    let apply = site.background("apply saved");
    apply.wait_for_text("no peer serves on c; after a stop, 1 of 3 serves, which is no quorum");
    assert_eq!(events(&site), "");
    fs::remove_file(site.path("c.sick")).unwrap();
    apply.end().expect_exit(0);
    assert_eq!(events(&site), "a b c");
}

#[test]
fn a_canary_that_starts_and_never_catches_up_is_put_back() {
    let site = voters("a, b, c", "0.02");
    for attempt in ["config set vote1 mood=bad", "job retry"] {
        assert_mentions(
            &site.fail(attempt),
            ["Wait for VOTER to catch up on a", "timed out"],
        );
        for host in ["a", "b", "c"] {
            assert_eq!(
                site.read(site.root_of(host).join("etc/vote1/conf/mood")),
                "good"
            );
        }
        assert!(site.roles().iter().all(|role| role.stale), "{attempt}");
    }
    assert_eq!(events(&site), "a a a a");
}

#[test]
fn a_restart_that_would_lose_the_quorum_needs_its_name() {
    let site = voters("a, b", "10");
    for command in [
        "service restart vote1",
        "service restart vote1 --dry-run",
        "config set vote1 mood=goodish",
    ] {
        let refusal = site.problem(command);
        assert_eq!(refusal.code, "outage");
        assert_mentions(&refusal.hint.unwrap(), ["--allow-outage vote1/VOTER"]);
    }
    let plan: Plan = site.json("service restart vote1 --dry-run --allow-outage vote1/VOTER");
    let effect = &plan.stages[0].task_groups[0].purpose.details["availability"];
    assert_eq!(effect, "1 of 2 serves, which is no quorum");
    assert_eq!((site.job_count(), events(&site)), (1, String::new()));

    site.succeed("config set vote1 mood=goodish --allow-outage vote1/VOTER");
    site.succeed("service restart vote1 --allow-outage vote1/VOTER");
    assert_eq!(events(&site), "a b a b");
}

#[test]
fn a_group_that_waits_is_tried_until_it_succeeds() {
    let site = Site::new();
    let pack = r#"
        roles: [{name: IDLE, command: [sleep, '3600'], settleSeconds: 0}]
        stages:
        - type: SmokeTest
          taskGroups:
          - !<Run> {roleType: IDLE, wait: true, command: [sh, -c, 'echo run >> "$0" && test "$(wc -l < "$0")" -ge 3', "${site}/gate.runs"]}"#;
    site.pack("IDLE", pack, "[]");
    site.cluster("a", "idle1: {pack: IDLE}");
    site.up();
    assert_eq!(
        (site.runs("gate"), site.tasks(RunState::Failed)),
        (3, Vec::new())
    );
}
