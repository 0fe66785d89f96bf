//! `howdah adopt` of processes that were started by hand, on hosts that have no agent yet.

use super::small_packs::Demo;
use crate::own_packs::support::assert_mentions;
use crate::site::wait_for;

const PACK: &str = r#"
user: www-data
rollingRestart: true
roles:
- name: FILES
  command: [python3, -m, http.server, "${service.port}", --directory, "${service.dir}"]
  ports: {http: port}
  dataDirs: ["${service.dir}"]
  readinessProbe: {probe: !<httpGet> {port: "${service.port}", path: /precious}}
  settleSeconds: 0
adoption:
  FILES:
    marks: [http.server]
    reading: "config: {port: ${process.ports[0]}, dir: ${process.args?last?yaml}}""#;

const ITEMS: &str = "
- {name: port, recommendExpression: 1, valueType: PORT}
- {name: dir, recommendExpression: /srv/new, valueType: ABSOLUTE_PATH}";

const SERVER: &str = "/usr/bin/python3 -m http.server 8123 --directory /srv/old";
const FETCH: &str = "python3 -c 'from urllib.request import *; print(urlopen(\"http://127.0.0.1:8123/precious\").read())'";

#[test]
#[ignore = "needs root: run by cargo xtask lab"]
fn a_daemon_and_a_systemd_service_are_adopted_over_ssh() {
    let lab = Demo::on_hosts(&["node1", "node2"]);
    lab.switch_to_systemd("node2");
    let hosts = ["node1", "node2"];
    for host in hosts {
        lab.on(host, "mkdir -p /srv/old; printf mine >/srv/old/precious");
    }
    lab.there(&format!(
        "cd /; setsid sudo -u www-data {SERVER} </dev/null >/dev/null 2>&1 &"
    ));
    lab.on(
        "node2",
        &format!(
            "printf '%s\\n' [Service] 'ExecStart={SERVER}' User=www-data Restart=always \
             [Install] WantedBy=multi-user.target >/etc/systemd/system/old.service
             systemctl daemon-reload; systemctl enable --now old"
        ),
    );
    let serves = |host| lab.shell(host, FETCH).output().unwrap().stdout == b"b'mine'\n";
    wait_for("the old servers", || {
        hosts.into_iter().all(serves).then_some(())
    });

    lab.pack("FILES", PACK, ITEMS);
    lab.write(
        "demo.yaml",
        "name: demo\npacks: [packs]\nhosts: [{name: 'node[1-2]', ssh: 'admin@{name}'}]\n\
         services: {files1: {pack: FILES}}",
    );
    // The data is root's, so the role could not write to it.
    assert_mentions(&lab.fail("adopt demo.yaml --yes"), ["/srv/old", "www-data"]);
    assert!(hosts.into_iter().all(serves));
    for host in hosts {
        lab.on(host, "chown -R www-data /srv/old");
    }

    assert_mentions(
        &lab.run("up adopted.yaml --yes").expect_exit(0).stderr,
        ["old.service"],
    );
    lab.succeed("status --check");
    lab.succeed("plan adopted.yaml --check");
    for host in hosts {
        assert!(serves(host));
        let servers = lab.on(host, "grep -l 'http.serve[r]' /proc/[0-9]*/cmdline || :");
        let role = lab.role("FILES", host).pid.unwrap();
        assert_eq!(servers, format!("/proc/{role}/cmdline\n"));
    }
    let unit = lab.on(
        "node2",
        "systemctl show old -p ActiveState -p UnitFileState",
    );
    assert_mentions(&unit, ["=inactive", "=disabled"]);
}
