//! Alerts on their way to a real Alertmanager and a real mail server, both on loopback.

use std::net::{SocketAddr, TcpListener};
use std::process::Command;

use serde_json::Value;

use crate::own_packs::support::{Background, IDLE, assert_mentions, http};
use crate::site::{Ran, Site, kill, wait_for};

fn free_address() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap()
}

fn get(address: SocketAddr, path: &str) -> Option<Value> {
    let answer = http().get(format!("http://{address}{path}")).send();
    answer.ok()?.json().ok()
}

/// Debian's build reads its templates from `/usr/share`, wherever it was unpacked.
fn alertmanager() -> Command {
    let script = r#"program=$(command -v "$0") &&
        mount --bind "${program%/*}/../share" /usr/share && exec "$program" "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script]);
    command.arg("prometheus-alertmanager");
    command
}

/// Its server trusts only the certificate in `mail.pem`.
fn site_with_dead_host() -> Site {
    let site = Site::new();
    let mail = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    site.write("mail.pem", mail.cert.pem());
    site.write("mail.key", mail.signing_key.serialize_pem());
    site.pack("IDLE", IDLE, "[]");
    site.write(
        "demo.yaml",
        "{name: demo, packs: [packs], hosts: [a], services: {idle1: {pack: IDLE}}}",
    );
    let mut up = site.command("up demo.yaml");
    Ran::of(
        up.env("SSL_CERT_FILE", site.path("mail.pem"))
            .env_remove("SSL_CERT_DIR"),
    )
    .expect_exit(0);
    site.ignore_the_machine();
    site.succeed("alert rule set host-down --for 0s --advice 请检查");
    kill(site.status().hosts[0].agent_pid.unwrap());
    site.wait_for_alert("host-down");
    site
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn alertmanager_has_an_alert_while_it_is_open_even_after_losing_it() {
    let (site, address) = (site_with_dead_host(), free_address());
    site.write(
        "am.yaml",
        "{route: {receiver: none}, receivers: [{name: none}]}",
    );
    let start = || {
        Background::of(
            alertmanager()
                .current_dir(site.path(""))
                .args(["--config.file=am.yaml", "--storage.path=am"])
                .arg("--cluster.listen-address=")
                .arg(format!("--web.listen-address={address}")),
        )
    };
    let wait_until_it_has = |count: usize| {
        wait_for("Alertmanager's alerts", || {
            let alerts = get(address, "/api/v2/alerts")?.as_array()?.clone();
            (alerts.len() == count).then_some(alerts)
        })
    };
    site.succeed(&format!(
        "alert receiver set alertmanager am http://{address}/"
    ));
    let mut running = start();
    let alert = wait_until_it_has(1).remove(0);
    assert_eq!(
        alert["labels"].to_string(),
        r#"{"alertname":"host-down","cluster":"demo","host":"a","severity":"critical"}"#
    );
    assert_mentions(
        &alert["annotations"]["summary"].to_string(),
        ["host a is not connected"],
    );

    // It keeps alerts only in memory. The first reminder may come at once, but the second cannot.
    for _ in 0..2 {
        drop(running);
        running = start();
        assert_eq!(wait_until_it_has(1)[0]["startsAt"], alert["startsAt"]);
    }

    site.succeed("plan demo.yaml");
    wait_for("the end to be delivered", || {
        let is_told = site.json::<Value>("alert receiver list")[0]["waiting"] == 0;
        (site.alerts("alert list").is_empty() && is_told).then_some(())
    });
    wait_until_it_has(0);
    site.succeed("alert receiver test am");
    assert_eq!(wait_until_it_has(1)[0]["labels"]["alertname"], "test");
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn mail_goes_out_with_a_login_over_tls_and_never_without() {
    let site = site_with_dead_host();
    site.write("logins", "howdah:sesame\n");
    site.write("right", "sesame\n");
    site.write("wrong", "walrus\n");
    let start = |options: &str| {
        let (smtp, web) = (free_address(), free_address());
        let server = Background::of(
            Command::new("mailpit")
                .current_dir(site.path(""))
                .args(["--disable-version-check", "--smtp-disable-rdns"])
                .args([format!("--smtp={smtp}"), format!("--listen={web}")])
                .arg(format!("--database=mail{}.db", smtp.port()))
                .args(
                    ["--smtp-auth-file=logins"]
                        .into_iter()
                        .chain(options.split(' ')),
                ),
        );
        wait_for("the mail server", || get(web, "/api/v1/messages"));
        (server, smtp.port(), web)
    };
    let set = |port: u16, options: &str| {
        site.succeed(&format!(
            "alert receiver set email ops ops@example.org --from howdah@example.org \
             --server 127.0.0.1 --port {port} --user howdah {options}"
        ))
    };
    let certificate = "--smtp-tls-cert=mail.pem --smtp-tls-key=mail.key";

    let (_plain, port, web) = start("--smtp-auth-allow-insecure");
    set(port, "--password-file right");
    assert_mentions(&site.fail("alert receiver test ops"), ["STARTTLS"]);
    assert_eq!(get(web, "/api/v1/messages").unwrap()["total"], 0);

    let (_upgrading, port, web) = start(&format!("{certificate} --smtp-require-starttls"));
    set(port, "--password-file wrong");
    let refusal = site.fail("alert receiver test ops");
    assert!(
        refusal.contains("535") && !refusal.contains("walrus"),
        "{refusal}"
    );
    set(port, "--password-file right");
    let mail = wait_for("the mail that has waited", || {
        get(web, "/api/v1/message/latest")
    });
    assert_eq!(mail["To"][0]["Address"], "ops@example.org");
    for part in ["Subject", "Text"] {
        let text = mail[part].as_str().unwrap();
        assert_mentions(text, ["[CRITICAL] demo: host a is not connected", "请检查"]);
    }

    let (_encrypted, port, web) = start(&format!("{certificate} --smtp-require-tls"));
    set(port, "--password-file right --encryption tls");
    site.succeed("plan demo.yaml");
    wait_for("the mail of its end", || {
        let mail = get(web, "/api/v1/message/latest")?;
        mail["Text"].as_str()?.contains("[RESOLVED]").then_some(())
    });
}
