//! The script on a node that an image's `boot.sh` hands over to, for a role with a command.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use howdah_model::shell::{quoted, words};
use howdah_protocol::Bytes;
use howdah_protocol::role::{Check, Launch, Probe};
use howdah_protocol::task::{Command, Directive, Invocation};

use crate::render::context::{Context, Rendering};
use crate::render::{Content, Contents, Shown};

impl Context<'_> {
    pub(super) fn launch_script_path(&self) -> PathBuf {
        (self.paths.conf).join(format!("launch/{}.sh", self.role.name))
    }

    /// What `boot.sh` reads.
    pub(super) fn boot_env(&self) -> BTreeMap<String, String> {
        let paths = [
            ("HOWDAH_LAUNCH", &self.launch_script_path()),
            ("HOWDAH_SOFTWARE", &self.paths.software),
        ];
        BTreeMap::from(paths.map(|(name, path)| (name.into(), path.to_string_lossy().into())))
    }

    /// It takes `ROLE`, `ROLE probe` or `ROLE exec COMMAND…`. Secret variables are the pod's own.
    pub(in crate::render) fn launch_script(
        &self,
        launch: &Launch,
        contents: &mut Contents,
    ) -> Rendering<Directive> {
        // The user's home on the node is not in the pod.
        let mut env = BTreeMap::from([("HOME".to_owned(), "/tmp".to_owned())]);
        let (plain, secret) = self.env_by_secrecy()?;
        env.extend(self.user()?.map(|name| ("USER".to_owned(), name)));
        env.extend(plain);
        env.retain(|name, _| !secret.contains_key(name));
        let assignment = |(name, value)| format!("    {} \\\n", quoted(&format!("{name}={value}")));
        let env = String::from_iter(env.iter().map(assignment));
        let dir = quoted(&launch.command.dir.to_string_lossy());
        let check = (launch.probe.as_ref()).and_then(|it| probe(it, launch.address));
        let check = check.map(|check| format!("  probe)\n    {check}\n    ;;\n"));
        let text = format!(
            "#!/bin/sh\nrun() {{\n  exec env -- \\\n{env}    \"$@\"\n}}\ncd {dir} || exit\n\
             case ${{2-}} in\n  '') {} ;;\n  exec) shift 2 && run \"$@\" ;;\n{}  *) exit 2 ;;\nesac\n",
            run(&launch.command),
            check.unwrap_or_default(),
        );
        let (bytes, shown) = (Bytes::new(text), Shown::Whole);
        let file = self.write(
            self.launch_script_path(),
            Content { bytes, shown },
            0o755,
            contents,
        );
        Ok(Directive::WriteFile(file))
    }
}

fn run(command: &Command) -> String {
    match &command.invocation {
        Invocation::Argv(arguments) => format!("run {}", words(arguments)),
        Invocation::Script(script) => format!("run sh -c {}", quoted(script)),
    }
}

/// Absent where the kubelet's own probes do. They cannot look into an answer, and `nc` has no
/// TLS, so over HTTPS only the status counts.
pub(super) fn probe(probe: &Probe, address: IpAddr) -> Option<String> {
    let (port, request, pattern) = match &probe.check {
        Check::Exec(command) => return Some(run(command)),
        Check::Tcp {
            send: None,
            expect: None,
            ..
        }
        | Check::Http { expect: None, .. }
        | Check::Http { https: true, .. } => return None,
        Check::Tcp { port, send, expect } => {
            let expected = quoted(expect.as_deref().unwrap_or_default());
            (
                port,
                send.clone().unwrap_or_default(),
                format!("*{expected}*"),
            )
        }
        Check::Http {
            port,
            path,
            expect: Some(expect),
            ..
        } => {
            let host = SocketAddr::new(address, *port);
            let request = format!("GET {} HTTP/1.0\r\nHost: {host}\r\n\r\n", path.trim());
            (
                port,
                request,
                format!("HTTP/1.?' '[23]*{}*", quoted(expect)),
            )
        }
    };
    // Against a server that keeps the connection, `nc` must end before the kubelet gives up.
    let patience = (probe.timeout_seconds - 1).max(1);
    let request = (request.replace('\\', r"\\").replace('\r', r"\r")).replace('\n', r"\n");
    Some(format!(
        "answer=$(printf %b {} | nc -w {patience} {address} {port}) || \
         {{ echo 'port {port} does not answer'; exit 1; }}\n    \
         case $answer in {pattern}) ;; *) echo 'port {port} does not give the expected answer'; exit 1 ;; esac",
        quoted(&request)
    ))
}
