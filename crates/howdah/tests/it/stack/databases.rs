//! POSTGRESQL and MARIADB, each as the TXSQL of a small pack.

use std::fs;
use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Command, Stdio};

use howdah_protocol::plan::Plan;

use crate::site::{Ran, Site, kill, tdh_packs, wait_for};

const PREFIX: &str = r#"a"b'c`d\e $x;%_é"#;
const USER: &str = r#"o'neil"; --`$USER\é"#;
const PASSWORD: &str = "p$HOME'x \"y`z`;\n#é\\";
const ADMIN_PASSWORD: &str = "\\q$HOME'x \"y\";\n-- é\\";

/// It asks for its database again whenever its files change, as TDH packs do.
const APP: &str = "name: APP
version: '1'
dependencies: [{name: TXSQL, minVersion: transwarp-5.2}]
roles: [{name: APP}]
stages:
- type: Config
  taskGroups:
  - !<Create-Database> {dbPrefix: PREFIX, dbUserConfig: user, dbPasswordConfig: password}
  - !<Role> {roleType: APP, operation: Config}
";
const APP_ITEMS: &str = "- {name: user, recommendExpression: app}
- {name: password, recommendExpression: <@randomstring len=20/>, visibility: PASSWORD}
";
const APP_FILE: &str = "${dependencies.TXSQL.roles['TXSQL_SERVER'][0].hostname}:\
    ${dependencies.TXSQL['mysql.rw.port']} ${service.user} ${service.password}";

pub(crate) fn write_dependant(site: &Site) {
    let prefix = serde_json::to_string(PREFIX).unwrap();
    site.write("packs/APP/1/metainfo.yaml", APP.replace("PREFIX", &prefix));
    site.write("packs/APP/1/configuration.yaml", APP_ITEMS);
    site.write("packs/APP/1/templates/database.ftl", APP_FILE);
}

#[derive(Clone, Copy)]
enum Kind {
    Postgresql,
    Mariadb,
}

struct Database {
    site: Site,
    kind: Kind,
}

impl Database {
    fn new(kind: Kind) -> Self {
        let site = Site::new();
        write_dependant(&site);
        let database = Self { site, kind };
        database.up(&[]).expect_exit(0);
        database
    }

    fn pack(&self) -> &'static str {
        match self.kind {
            Kind::Postgresql => "POSTGRESQL",
            Kind::Mariadb => "MARIADB",
        }
    }

    /// Deploys dependants, each with its name, its user and its password.
    fn up(&self, dependants: &[(&str, &str, &str)]) -> Ran {
        self.up_with(ADMIN_PASSWORD, dependants)
    }

    fn up_with(&self, admin_password: &str, dependants: &[(&str, &str, &str)]) -> Ran {
        let mut command = self.site.command("up cluster.yaml --yes");
        command.env("ADMIN", admin_password);
        let mut file = format!(
            "name: c\npacks: [packs]\nhosts: [a]\nservices:
  db: {{pack: {}, config: {{admin.password: {{env: ADMIN}}}}}}\n",
            self.pack()
        );
        for (name, user, password) in dependants {
            command.env(name, password);
            let user = serde_json::to_string(user).unwrap();
            file += &format!(
                "  {name}: {{pack: APP, config: {{user: {user}, password: {{env: {name}}}}}}}\n"
            );
        }
        self.site.write("cluster.yaml", file);
        Ran::of(&mut command)
    }

    /// The real client, in the database of the dependant `name`.
    fn client(&self, name: &str, user: &str, password: &str) -> Command {
        let database = format!("{PREFIX}_{name}");
        let mut command = self.site.command("exec db -- env");
        match self.kind {
            Kind::Postgresql => command
                .arg(format!("PGUSER={user}"))
                .arg(format!("PGPASSWORD={password}"))
                .arg(format!("PGDATABASE={database}"))
                .args(["psql", "-XAqtw", "--set=ON_ERROR_STOP=1"]),
            Kind::Mariadb => command.arg(format!("MYSQL_PWD={password}")).args([
                "mariadb",
                "-BNn",
                "--user",
                user,
                "--database",
                &database,
            ]),
        };
        command
    }

    fn query(&self, name: &str, user: &str, password: &str, sql: &str) -> Ran {
        let option = match self.kind {
            Kind::Postgresql => "-c",
            Kind::Mariadb => "-e",
        };
        Ran::of(self.client(name, user, password).args([option, sql]))
    }

    #[track_caller]
    fn as_owner(&self, sql: &str) -> String {
        self.query("app", USER, PASSWORD, sql).expect_exit(0).stdout
    }

    fn admin(&self) -> &'static str {
        match self.kind {
            Kind::Postgresql => "postgres",
            Kind::Mariadb => "root",
        }
    }

    fn pid(&self) -> Option<u32> {
        self.site.role(&format!("{}_SERVER", self.pack()), "a").pid
    }

    fn log(&self) -> String {
        let folder = fs::read_dir(self.site.root_of("a").join("var/log/db")).unwrap();
        let read = |file: fs::DirEntry| fs::read_to_string(file.path()).unwrap();
        folder.map(Result::unwrap).map(read).collect()
    }
}

fn serves_a_dependant(kind: Kind, port: u16, signs_of_recovery: &str) {
    let database = Database::new(kind);
    let site = &database.site;
    database.up(&[("app", USER, PASSWORD)]).expect_exit(0);
    let file = fs::read_to_string(site.root_of("a").join("etc/app/conf/database")).unwrap();
    assert_eq!(file, format!("a:{port} {USER} {PASSWORD}"));
    database.as_owner("CREATE TABLE kept (n INT); INSERT INTO kept VALUES (1)");
    site.await_all_metrics(site.status().services[0].name.as_str());
    for (user, password) in [(USER, "p"), (USER, ""), (database.admin(), "")] {
        let refused = database.query("app", user, password, "SELECT 1");
        assert!(
            refused.exit != Some(0) && refused.stderr.contains("password"),
            "{refused:?}"
        );
    }

    // A session in the middle of a transaction neither delays a restart nor makes it a crash.
    let mut session = database.client("app", USER, PASSWORD);
    let session = session.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut session = session.stderr(Stdio::null()).spawn().unwrap();
    let statements = b"BEGIN;\nINSERT INTO kept VALUES (100);\nSELECT 'begun';\n";
    session
        .stdin
        .as_ref()
        .unwrap()
        .write_all(statements)
        .unwrap();
    let mut answers = BufReader::new(session.stdout.take().unwrap()).lines();
    assert_eq!(answers.next().unwrap().unwrap(), "begun");
    site.succeed("service restart db");
    session.wait().unwrap();
    assert!(!database.log().contains(signs_of_recovery));

    database.as_owner("INSERT INTO kept VALUES (2)");
    let killed = database.pid().unwrap();
    kill(killed);
    wait_for("the server to return", || {
        let is_new = database.pid().is_some_and(|pid| pid != killed);
        (is_new && site.run("status --check").exit == Some(0)).then_some(())
    });
    assert!(
        database.log().contains(signs_of_recovery),
        "{}",
        database.log()
    );
    assert_eq!(database.as_owner("SELECT n FROM kept ORDER BY n"), "1\n2\n");
}

fn keeps_dependants_apart(kind: Kind) {
    let database = Database::new(kind);
    let app = ("app", USER, PASSWORD);
    // In a pattern, the first name would match the second.
    let neighbours = [("a_p", "other", "its own password"), app];
    database.up(&neighbours).expect_exit(0);
    database.as_owner("CREATE TABLE kept (n INT); INSERT INTO kept VALUES (1)");
    let can_use =
        |name, user, password| database.query(name, user, password, "SELECT 1").exit == Some(0);
    assert!(can_use("a_p", "other", "its own password"));
    assert!(!can_use("app", "other", "its own password"));

    for (user, reason) in [
        (USER, "another password"),
        (database.admin(), "an administrator"),
    ] {
        let refused = database
            .up(&[app, ("late", user, "a third secret")])
            .expect_exit(1);
        assert!(refused.stderr.contains(reason), "{}", refused.stderr);
        assert!(!refused.stderr.contains("a third secret"));
    }
    database.up(&[app, ("late", USER, PASSWORD)]).expect_exit(0);
    assert!(can_use("late", USER, PASSWORD));

    let renewed = [app, ("a_p", "other", "a new password")];
    database.up_with("a new one", &renewed).expect_exit(0);
    assert!(can_use("a_p", "other", "a new password"));
    assert!(!can_use("a_p", "other", "its own password"));
    assert!(can_use("app", database.admin(), "a new one"));
    assert!(!can_use("app", database.admin(), ADMIN_PASSWORD));
    assert_eq!(database.as_owner("SELECT n FROM kept"), "1\n");
    assert!(!database.log().contains("$HOME"), "{}", database.log());
}

#[test]
fn postgresql_serves_a_dependant_through_a_restart_and_a_kill() {
    serves_a_dependant(Kind::Postgresql, 5432, "automatic recovery");
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn mariadb_serves_a_dependant_through_a_restart_and_a_kill() {
    serves_a_dependant(Kind::Mariadb, 3306, "crash recovery");
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn postgresql_keeps_dependants_apart_and_takes_new_passwords() {
    keeps_dependants_apart(Kind::Postgresql);
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn mariadb_keeps_dependants_apart_and_takes_new_passwords() {
    keeps_dependants_apart(Kind::Mariadb);
}

#[test]
fn an_unchanged_tdh_pack_takes_either_database_for_txsql() {
    let Some(packs) = tdh_packs() else { return };
    let site = Site::new();
    for (database, address) in [("my", "b:3306"), ("pg", "c:5432")] {
        let file = format!(
            "name: c
packs: [{packs:?}]
hosts:
  - {{name: a, address: 192.0.2.1, facts: &facts {{numCores: 8, memBytes: 34359738368}}}}
  - {{name: b, address: 192.0.2.2, facts: *facts}}
  - {{name: c, address: 192.0.2.3, facts: *facts}}
services:
  my: {{pack: MARIADB, roles: {{MARIADB_SERVER: b}}}}
  pg: {{pack: POSTGRESQL, roles: {{POSTGRESQL_SERVER: c}}}}
  kms:
    pack: KMS
    version: transwarp-6.0.2-final
    roles: {{KMS_SERVER: a}}
    dependencies: {{TXSQL: {database}}}
",
            packs = packs.join("KMS")
        );
        site.write("cluster.yaml", file);
        let plan: Plan = site.json("plan cluster.yaml --offline");
        let plan = serde_json::to_string(&plan).unwrap();
        assert!(
            plan.contains(&format!(r#""database":"kms_kms","in":"{database}""#)),
            "{plan}"
        );
        site.succeed(&format!("render cluster.yaml --out {database}"));
        let settings = site.path(&format!("{database}/a/etc/kms/conf/dbks-site.xml"));
        assert!(fs::read_to_string(settings).unwrap().contains(address));
    }
}
