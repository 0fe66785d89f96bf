//! The form of each of the wizard's steps.

use howdah_model::query::Query;
use howdah_model::{HostName, PackName};
use howdah_protocol::config::{ConfiguredItem, DependencyChoice};
use howdah_protocol::host::HostState;
use howdah_protocol::install::{Proposal, ProposedService};
use howdah_protocol::pack::CatalogueEntry;

use super::answers::{FELLOW, Step, host_patterns};
use super::filter::Filter;
use super::{NEW_CLUSTER, Wizard};
use crate::pages::catalogue::{
    by_product, dependency_label, dependency_terms, listed_emblem, title_of,
};
use crate::prelude::*;
use crate::ui::Field;

#[derive(Template)]
#[template(path = "install/services.html")]
struct Services<'a> {
    fields: &'a Fields,
    cluster: Option<Field>,
    products: Vec<(String, Vec<CatalogueEntry>)>,
}

impl Services<'_> {
    fn is_chosen(&self, pack: &PackName) -> bool {
        self.fields.all("pack").any(|name| name == pack.as_str())
    }
}

#[derive(Template)]
#[template(path = "install/hosts.html")]
struct Hosts {
    filter: Option<Filter>,
    fields: Vec<Field>,
}

/// The fields of each service, under its icon.
#[derive(Template)]
#[template(path = "install/cards.html")]
pub(super) struct Cards<'a> {
    pub advice: &'a str,
    pub cards: Vec<(&'a ProposedService, Vec<Field>)>,
    /// Whether this form is the one that keeps the services which others need.
    pub keeps_needed: bool,
}

impl Wizard<'_> {
    pub(super) async fn body(&self, step: Step, proposal: Option<&Proposal>) -> Reply<Html> {
        Ok(match (step, proposal) {
            (Step::Options, Some(proposal)) => self.options(proposal).await?,
            (Step::Placement, Some(proposal)) => self.placement(proposal).await?,
            (Step::Settings, Some(proposal)) => self.settings(proposal),
            (Step::Hosts, _) => self.hosts().await?,
            _ => self.services().await?,
        })
    }

    async fn services(&self) -> Reply<Html> {
        let Visit { control, user, .. } = self.visit;
        let cluster = (!self.clusters.is_empty()).then(|| {
            Field::select("cluster", t("Add them to", "添加到"))
                .options(self.clusters.iter().map(|cluster| &cluster.name))
                .option(NEW_CLUSTER, t("A new cluster", "新集群"))
                .value(self.fields.get("cluster").unwrap_or_default())
        });
        Ok(Html::of(&Services {
            fields: self.fields,
            cluster,
            products: by_product(control.catalogue(user, language().of_packs()).await?),
        }))
    }

    pub(super) async fn free_hosts(&self) -> Reply<Vec<HostName>> {
        let Visit { control, user, .. } = self.visit;
        let known = control.hosts(user).await?.into_iter();
        let free =
            known.filter(|host| host.cluster.is_none() && host.state == HostState::Connected);
        Ok(free.map(|host| host.name).collect())
    }

    async fn hosts(&self) -> Reply<Html> {
        let Visit { control, user, .. } = self.visit;
        let free = self.free_hosts().await?;
        let (proposed, hint) = match free.is_empty() {
            true => (
                match self.clusters.len() {
                    0 => "node[1-3]".to_owned(),
                    others => format!("c{}-node[1-3]", others + 1),
                },
                t(
                    "No free machine has joined, so these become local hosts on the server's own machine. Ranges such as node[01-20] work.",
                    "目前没有空闲的已加入机器，因此这些将成为服务器本机上的本地主机。可使用 node[01-20] 这样的范围。",
                ),
            ),
            false => (
                host_patterns(&free),
                t(
                    "The machines that have joined and are free. Any other name makes a local host, and a cluster cannot have both kinds.",
                    "已加入且空闲的机器。其他名称将成为本地主机，同一集群不能混用两者。",
                ),
            ),
        };
        let name = if self.clusters.is_empty() { "main" } else { "" };
        let mut fields = vec![
            Field::text("newCluster", t("Name of the cluster", "集群名称"))
                .value(self.fields.raw("newCluster").unwrap_or(name))
                .required(),
            Field::area("hosts", t("Hosts", "主机"))
                .value(self.fields.raw("hosts").unwrap_or(&proposed))
                .hint(hint)
                .required(),
        ];
        let mut projects = Vec::from_iter(
            control
                .access()
                .projects(user)
                .await?
                .into_iter()
                .map(|it| it.name),
        );
        projects.retain(|name| {
            self.visit
                .may(Action::Change, &Resource::Project(name.clone()))
        });
        if projects.iter().any(|name| name.as_str() != "default") {
            let project = Field::select("project", t("Project", "项目")).options(projects);
            fields.insert(
                1,
                project.value(self.fields.get("project").unwrap_or("default")),
            );
        }
        let target = ("hosts".to_owned(), t("The cluster", "集群").to_owned());
        let in_no_cluster = Query::Has("cluster".to_owned()).negated();
        let filter = (self.filter(Step::Hosts, in_no_cluster, &free, vec![target])).await?;
        Ok(Html::of(&Hosts { filter, fields }))
    }

    async fn options(&self, proposal: &Proposal) -> Reply<Html> {
        let listed = self.visit.control.packs(&self.visit.user).await?;
        let fields_of = |service: &ProposedService| {
            let (details, pack) = (&service.pack, &service.pack.id.name);
            let versions = listed.iter().rev().filter(|it| it.id.name == *pack);
            let name = format!("name.{pack}");
            let mut fields = vec![
                Field::text(&name, t("Name", "名称"))
                    .value(self.fields.get(&name).unwrap_or(service.name.as_str()))
                    .required(),
                Field::select(format!("version.{pack}"), t("Version", "版本"))
                    .options(versions.map(|it| &it.id.version))
                    .value(&details.id.version),
            ];
            let choices = service.dependencies.iter();
            fields.extend(choices.filter_map(|choice| dependency(pack, choice, proposal)));
            for (module, editions) in &details.modules {
                let name = format!("module.{pack}.{module}");
                let field =
                    Field::select(&name, module).value(self.fields.get(&name).unwrap_or_default());
                fields.push(editions.iter().fold(
                    field,
                    |field, edition| match &edition.description {
                        Some(text) => {
                            field.option(&edition.name, format!("{}: {text}", edition.name))
                        }
                        None => field.option(&edition.name, &edition.name),
                    },
                ));
            }
            if details.supports_kerberos {
                let name = format!("kerberos.{pack}");
                let field = Field::checkbox(&name, t("Protect it with Kerberos", "启用 Kerberos"));
                fields.push(field.checked(self.fields.get(&name).is_some()));
            }
            fields
        };
        Ok(Html::of(&Cards {
            advice: t(
                "Name each service, and choose what it depends on.",
                "为每个服务命名，并选择其依赖。",
            ),
            cards: cards(proposal, fields_of),
            keeps_needed: true,
        }))
    }

    fn settings(&self, proposal: &Proposal) -> Html {
        let fields_of = |service: &ProposedService| {
            let items = service.items.iter();
            (items.map(|item| self.setting(&service.pack.id.name, item))).collect()
        };
        Html::of(&Cards {
            advice: t(
                "A field that you leave empty gets the recommended value, shown in grey. The service's other settings can be changed once it is added.",
                "留空的字段将使用推荐值（灰色显示）。其他配置项可在添加服务后修改。",
            ),
            cards: cards(proposal, fields_of),
            keeps_needed: false,
        })
    }

    fn setting(&self, pack: &PackName, ConfiguredItem { item, values }: &ConfiguredItem) -> Field {
        let field = if item.visibility.is_secret() {
            Field::password(format!("secret.{pack}.{}", item.name), &item.name)
                .placeholder(t("Left to the pack", "由服务包决定"))
        } else {
            let name = format!("set.{pack}.{}", item.name);
            let recommended = values.iter().find_map(|value| value.recommended.as_deref());
            let field = match recommended.is_some_and(|text| text.contains('\n')) {
                true => Field::area(&name, &item.name),
                false => Field::text(&name, &item.name),
            };
            (field.value(self.fields.raw(&name).unwrap_or_default()))
                .placeholder(recommended.unwrap_or_default())
        };
        field.hint(item.description.as_deref().unwrap_or_default())
    }
}

pub(super) fn cards(
    proposal: &Proposal,
    fields_of: impl Fn(&ProposedService) -> Vec<Field>,
) -> Vec<(&ProposedService, Vec<Field>)> {
    (proposal.services.iter().map(|it| (it, fields_of(it)))).collect()
}

/// Absent if there is nothing to choose from.
fn dependency(pack: &PackName, choice: &DependencyChoice, proposal: &Proposal) -> Option<Field> {
    let DependencyChoice {
        dependency,
        chosen,
        candidates,
    } = choice;
    // A service that is being added may be renamed in this very form.
    let option =
        |name: &String| match (proposal.services.iter()).find(|it| it.name.as_str() == name) {
            Some(fellow) => format!("{FELLOW}{}", fellow.pack.id.name),
            None => name.clone(),
        };
    let name = format!("dependency.{pack}.{}", dependency.name);
    let mut field = Field::select(name, dependency_label(dependency))
        .hint(dependency_terms(dependency))
        .value(chosen.as_ref().map(option).unwrap_or_default());
    if dependency.optional {
        field = field.option("", t("None", "无"));
    }
    let field = (candidates.iter()).fold(field, |field, name| field.option(option(name), name));
    (!candidates.is_empty()).then_some(field)
}
