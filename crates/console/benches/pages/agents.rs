//! Agents that report success for every task, and do nothing.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use howdah_access::Principal;
use howdah_console::ui::now;
use howdah_control::Control;
use howdah_model::{Digest, HostFacts, HostName, RoleId};
use howdah_protocol::data::Premises;
use howdah_protocol::dialect::Dialect;
use howdah_protocol::host::{Build, JoinRequest, JoinToken, NewJoinToken};
use howdah_protocol::link::{
    self, Answer, FromAgent, Hello, Inventory, Machine, Outcome, Question, RoleLog, ToAgent,
};
use howdah_protocol::measure::{BuiltIn, Measurements, Reading, RoleReadings};
use howdah_protocol::preflight::Survey;
use howdah_protocol::role::{RoleReport, RoleState};
use howdah_protocol::task::Directive;
use rcgen::{CertificateParams, KeyPair};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

type Roles = BTreeMap<RoleId, RoleReport>;

pub(crate) async fn join(control: &Control, admin: &Principal, number: u32) -> Result<()> {
    let host: HostName = format!("node{number:04}").parse()?;
    let address = Ipv4Addr::from_bits(Ipv4Addr::new(127, 200, 0, 0).to_bits() + number).into();
    let token = control
        .create_join_token(admin, NewJoinToken::default())
        .await?
        .token;
    let request = JoinRequest {
        secret: token.expose().parse::<JoinToken>()?.secret,
        host: host.clone(),
        address,
        signing_request: CertificateParams::default()
            .serialize_request(&KeyPair::generate()?)?
            .pem()?,
    };
    let pem = control.join(request, address).await?.pem;
    let der = BASE64_STANDARD.decode(String::from_iter(
        pem.lines().filter(|line| !line.starts_with('-')),
    ))?;
    let agent = control.recognize_agent(Digest::of(der)).await?;

    let ((to_server, mut from_agent), (to_agent, from_server)) =
        (unbounded_channel(), unbounded_channel());
    let build = Build {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        architecture: "simulated".to_owned(),
        sha256: Digest::of(""),
        size: 0,
    };
    to_server.send(FromAgent::Hello(Hello {
        version: link::VERSION,
        dialect: Dialect::CURRENT,
        host,
        pid: number,
        roles: Vec::new(),
        attempts: Vec::new(),
        ledger: None,
        facts: None,
        machine: Some(Machine {
            address,
            root: "/".into(),
            build,
        }),
    }))?;
    let control = control.clone();
    let inbox = futures_util::stream::poll_fn(move |context| from_agent.poll_recv(context));
    tokio::spawn(async move { control.serve_agent(agent, inbox, to_agent).await });
    tokio::spawn(obey(from_server, to_server));
    Ok(())
}

async fn obey(
    mut inbox: UnboundedReceiver<ToAgent>,
    outbox: UnboundedSender<FromAgent>,
) -> Result<()> {
    let mut roles = Roles::new();
    while let Some(message) = inbox.recv().await {
        match message {
            ToAgent::Run(order) => {
                (order.task.steps.into_iter()).for_each(|step| take(step.directive, &mut roles));
                outbox.send(FromAgent::Roles(roles.values().cloned().collect()))?;
                outbox.send(FromAgent::Log {
                    attempt: order.attempt.clone(),
                    first: 0,
                    lines: vec!["It is as good as done".to_owned()],
                })?;
                outbox.send(FromAgent::Finished {
                    attempt: order.attempt,
                    outcome: Outcome::Succeeded,
                })?;
            }
            ToAgent::Ask { id, question } => {
                let answer = answer(question, &roles);
                outbox.send(FromAgent::Answer { id, answer })?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn take(directive: Directive, roles: &mut Roles) {
    match directive {
        Directive::MarkInstalled { role, revision, .. } => {
            let report = RoleReport {
                key: role,
                state: RoleState::Installed,
                ready: false,
                pid: None,
                restarts: 0,
                reason: None,
                last_crash: None,
                limits_gap: None,
                installed: revision,
                configured: None,
                launched: None,
                mounts: Vec::new(),
            };
            roles.insert(report.key.id, report);
        }
        Directive::MarkConfigured { role, revision } => {
            roles
                .entry(role)
                .and_modify(|report| report.configured = Some(revision));
        }
        Directive::StartRole { role, launch } => {
            roles.entry(role).and_modify(|report| {
                (report.state, report.ready) = (RoleState::Running, true);
                (report.pid, report.launched) = (Some(1000), Some(launch.revision));
            });
        }
        _ => {}
    }
}

fn answer(question: Question, roles: &Roles) -> Result<Answer, String> {
    Ok(match question {
        Question::Inventory => Answer::Inventory(Inventory {
            facts: HostFacts {
                num_cores: 16,
                mem_bytes: 64 << 30,
                ..HostFacts::default()
            },
            roles: roles.values().cloned().collect(),
            ..Inventory::default()
        }),
        Question::Occupied(_) => Answer::Occupied(Vec::new()),
        Question::Premises(paths) => {
            Answer::Premises(Vec::from_iter(paths.into_iter().map(|real| {
                let tenants = Vec::new();
                Premises { real, tenants }
            })))
        }
        Question::Measure(_) => Answer::Measurements(Measurements {
            host: readings(false),
            roles: Vec::from_iter(roles.keys().map(|role| RoleReadings {
                role: *role,
                readings: readings(true),
                trouble: None,
            })),
        }),
        Question::Survey(_) => Answer::Survey(Survey {
            names: Vec::new(),
            hosts_file_fault: None,
            strangers: BTreeMap::new(),
            file_systems: Vec::new(),
            open_files: None,
            processes: None,
            glibc: Some("2.36".to_owned()),
            java: None,
        }),
        Question::RoleLog { request, .. } => Answer::RoleLog(RoleLog {
            lines: Vec::from_iter((0..request.tail).map(log_line)),
            cursor: String::new(),
        }),
        Question::Ledger => Answer::Ledger(None),
        Question::KeepLedger(_) => Answer::Kept,
        Question::Time => Answer::Time(now()),
        _ => return Err("this agent is simulated".to_owned()),
    })
}

fn log_line(number: usize) -> String {
    format!("2026-01-31 12:00:00,{number:03} INFO Block {number} is as good as stored")
}

fn readings(of_processes: bool) -> Vec<Reading> {
    let metrics = BuiltIn::ALL
        .iter()
        .filter(|metric| metric.is_of_processes() == of_processes);
    metrics.map(|metric| metric.reading(50.0)).collect()
}
