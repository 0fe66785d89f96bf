//! `howdah service add`: new services, without a cluster file.

use howdah_client::Client;
use howdah_model::cluster_file::{Auth, host_list};
use howdah_model::{ClusterName, HostName, ProjectName, Sid, Version, suggestion};
use howdah_protocol::error::Problem;
use howdah_protocol::install::{InstallRequest, NewService};

use super::edit::Applying;
use crate::terminal::Terminal;
use crate::{Exit, Result};

#[derive(clap::Args)]
pub(super) struct Add {
    /// Any service that these need and the cluster lacks is added too
    #[arg(value_name = "[NAME=]PACK[/VERSION]", required = true, value_parser = parse_service)]
    services: Vec<NewService>,
    /// Make a new cluster of these hosts, such as node[1-3], named by --cluster
    #[arg(long, value_name = "HOST,…", requires = "cluster")]
    hosts: Option<String>,
    /// The project of a new cluster [default: default]
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// Place a role [default: where its pack advises]
    #[arg(long, value_name = "[NAME/]ROLE=HOST,…", value_parser = parse_wish)]
    role: Vec<Wish>,
    /// Choose a dependency; `none` declines an optional one
    #[arg(long, value_name = "[NAME/]TYPE=SERVICE", value_parser = parse_wish)]
    dependency: Vec<Wish>,
    /// Choose the edition of a module
    #[arg(long, value_name = "[NAME/]MODULE=EDITION", value_parser = parse_wish)]
    module: Vec<Wish>,
    /// Set an item
    #[arg(long, value_name = "[NAME/]ITEM=VALUE", value_parser = parse_wish)]
    set: Vec<Wish>,
    /// Set an item from an environment variable, as for a password
    #[arg(long, value_name = "[NAME/]ITEM=VARIABLE", value_parser = parse_wish)]
    set_from_env: Vec<Wish>,
    /// Protect the named services with Kerberos
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    kerberos: Vec<Sid>,
    #[command(flatten)]
    applying: Applying,
}

#[derive(Clone)]
struct Wish {
    /// Needed where several services are added.
    service: Option<Sid>,
    key: String,
    value: String,
}

fn parse_service(text: &str) -> std::result::Result<NewService, String> {
    let (name, pack) = text
        .split_once('=')
        .map_or((None, text), |(name, pack)| (Some(name), pack));
    let (pack, version) = pack
        .split_once('/')
        .map_or((pack, None), |(pack, it)| (pack, Some(it)));
    Ok(NewService {
        name: name.map(parsed).transpose().map_err(|it| it.message)?,
        version: version.map(Version::new),
        ..NewService::of(parsed(pack).map_err(|it| it.message)?)
    })
}

fn parse_wish(text: &str) -> std::result::Result<Wish, String> {
    let (target, value) = text.split_once('=').ok_or("it has no `=`")?;
    let (service, key) = target
        .split_once('/')
        .map_or((None, target), |(it, key)| (Some(it), key));
    Ok(Wish {
        service: service.map(parsed).transpose().map_err(|it| it.message)?,
        key: key.to_owned(),
        value: value.to_owned(),
    })
}

impl Add {
    pub(super) fn run(
        &self,
        client: &Client,
        terminal: &Terminal,
        cluster: Option<&ClusterName>,
    ) -> Result<Exit> {
        let request = InstallRequest {
            cluster: cluster.cloned(),
            project: self.project.clone(),
            hosts: hosts_in(self.hosts.as_deref().unwrap_or_default())?,
            services: self.wished_services()?,
        };
        let plan = client.plan_install(&request)?;
        (self.applying).carry_out(client, terminal, &plan.cluster.clone(), plan)
    }

    pub(super) fn secret_variables(&self) -> Vec<&str> {
        (self.set_from_env.iter().map(|wish| wish.value.as_str())).collect()
    }

    fn wished_services(&self) -> Result<Vec<NewService>> {
        let mut services = self.services.clone();
        for Wish {
            service,
            key,
            value,
        } in &self.role
        {
            (named(&mut services, service.as_ref())?.roles).insert(parsed(key)?, hosts_in(value)?);
        }
        for Wish {
            service,
            key,
            value,
        } in &self.dependency
        {
            let chosen = (value != "none").then(|| value.clone());
            (named(&mut services, service.as_ref())?.dependencies).insert(parsed(key)?, chosen);
        }
        for Wish {
            service,
            key,
            value,
        } in &self.module
        {
            (named(&mut services, service.as_ref())?.modules).insert(key.clone(), value.clone());
        }
        for Wish {
            service,
            key,
            value,
        } in &self.set
        {
            (named(&mut services, service.as_ref())?.config).insert(key.clone(), value.clone());
        }
        for Wish {
            service,
            key,
            value,
        } in &self.set_from_env
        {
            let unset = |_| Problem::new("invalid-request", format!("${value} holds no text"));
            let secret = std::env::var(value).map_err(unset)?;
            (named(&mut services, service.as_ref())?.secrets).insert(key.clone(), secret);
        }
        for service in &self.kerberos {
            named(&mut services, Some(service))?.auth = Some(Auth::Kerberos);
        }
        Ok(services)
    }
}

fn named<'a>(services: &'a mut [NewService], name: Option<&Sid>) -> Result<&'a mut NewService> {
    let Some(name) = name else {
        let [only] = services else {
            let message = "several services are added, so each option must name its own";
            let hint = "write the service as NAME=PACK, and the option as NAME/…".to_owned();
            return Err(Problem::new("invalid-request", message).with_hint(hint));
        };
        return Ok(only);
    };
    let hint = suggestion(name.as_str(), services.iter().flat_map(|it| &it.name));
    let hint = hint.unwrap_or_else(|| format!("write the service as {name}=PACK"));
    let found = (services.iter_mut()).find(|it| it.name.as_ref() == Some(name));
    found.ok_or_else(|| {
        Problem::new("invalid-request", format!("no service {name} is added")).with_hint(hint)
    })
}

fn hosts_in(list: &str) -> Result<Vec<HostName>> {
    host_list(list).map_err(|why| Problem::new("invalid-request", why))
}

fn parsed<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<T> {
    (text.parse()).map_err(|why: T::Err| Problem::new("invalid-request", why.to_string()))
}
