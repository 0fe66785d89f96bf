//! The wizard that adds services, to a cluster or as a new one.

mod answers;
mod filter;
mod placement;
mod steps;

use axum::response::{IntoResponse as _, Response};
use howdah_model::Diagnostic;
use howdah_protocol::error::Problem;
use howdah_protocol::install::Proposal;
use howdah_protocol::status::ClusterSummary;

use self::answers::{Answers, Step};
use super::outage;
use crate::prelude::*;

const PATH: &str = "/console/install";
/// As the value of `cluster`. No cluster can have this name.
const NEW_CLUSTER: &str = "(new)";

pub(super) fn routes() -> Routes {
    Routes::new().route(PATH, get(show).post(plan))
}

struct Wizard<'a> {
    visit: &'a Visit,
    fields: &'a Fields,
    /// Those that the user may change.
    clusters: Vec<ClusterSummary>,
    is_new_cluster: bool,
}

#[derive(Template)]
#[template(path = "install/frame.html")]
struct Frame<'a> {
    may_install: bool,
    step: Step,
    steps: ui::Steps,
    problems: Vec<Problem>,
    diagnostics: Vec<Diagnostic>,
    earlier: Vec<(&'a str, &'a str)>,
    body: Html,
    back: Option<String>,
    next: Option<&'static str>,
}

async fn show(visit: Visit, query: Fields) -> Reply<Response> {
    let wizard = Wizard::new(&visit, &query).await?;
    if let Some(url) = wizard.assigned().await? {
        return Ok(Redirect::to(&url).into_response());
    }
    // The filter's buttons name no step, and stay at their own.
    let asked = query.get("step").or(query.get("at"));
    let step = (Step::ALL.into_iter()).find(|step| asked == Some(step.name()));
    Ok(wizard.page(step, None).await?.into_response())
}

async fn plan(visit: Visit, form: Fields) -> Reply<Response> {
    let wizard = Wizard::new(&visit, &form).await?;
    let Answers { request, mistakes } = Answers::read(&form, wizard.is_new_cluster);
    let command = answers::command(&request);
    let problem = match mistakes.into_iter().next() {
        Some((_, problem)) => problem,
        None => match visit.control.plan_install(&visit.user, request).await {
            Ok(plan) => return Ok(visit.review(&plan, command).into_response()),
            Err(error) => error.into(),
        },
    };
    let page = wizard.page(Some(Step::Settings), Some(problem.clone()));
    Ok(outage::refused(&problem, page.await?))
}

impl<'a> Wizard<'a> {
    async fn new(visit: &'a Visit, fields: &'a Fields) -> Reply<Self> {
        let clusters = visit.changeable_clusters().await?;
        let is_new_cluster = match fields.get("cluster") {
            Some(name) => name == NEW_CLUSTER,
            None => clusters.is_empty(),
        };
        Ok(Self {
            visit,
            fields,
            clusters,
            is_new_cluster,
        })
    }

    /// In any project, even one that has no cluster yet.
    fn may_install(&self) -> bool {
        let user = &self.visit.user;
        let mut projects = user.roles.keys().cloned().map(Resource::Project);
        user.administrator || projects.any(|it| self.visit.may(Action::Change, &it))
    }

    fn has(&self, step: Step) -> bool {
        step != Step::Hosts || self.is_new_cluster
    }

    /// The step that was asked for, unless an earlier one has a mistake.
    async fn page(&self, asked: Option<Step>, refusal: Option<Problem>) -> Reply<Page> {
        let mut step = match asked.unwrap_or(Step::Services) {
            step if self.has(step) => step,
            _ => Step::Options,
        };
        let Answers {
            request,
            mut mistakes,
        } = Answers::read(self.fields, self.is_new_cluster);
        mistakes.retain(|(at, _)| *at < step || *at == step && step == Step::Placement);
        step = mistakes.iter().map(|(at, _)| *at).fold(step, Step::min);

        let (mut proposal, mut diagnostics) = (None, Vec::new());
        if step >= Step::Options {
            let Visit { control, user, .. } = self.visit;
            match (control.propose_install(user, request, language().of_packs())).await {
                Ok(mut found) => {
                    diagnostics = std::mem::take(&mut found.diagnostics);
                    proposal = Some(found);
                }
                Err(error) => {
                    step = self.before(Step::Options).unwrap_or(Step::Services);
                    mistakes.push((step, error.into()));
                }
            }
        }
        let errors = diagnostics.iter().filter(|found| found.is_error());
        let at_fault = errors.map(Step::of_mistake).filter(|at| self.has(*at));
        step = at_fault.fold(step, Step::min);
        // A suggestion that was passed over follows the user to the next step.
        diagnostics.retain(|found| Step::of_mistake(found) <= step);
        mistakes.retain(|(at, _)| *at == step);
        let mut problems = Vec::from_iter(mistakes.into_iter().map(|(_, problem)| problem));
        if let Some(refusal) = refusal.filter(|_| step == Step::Settings) {
            (problems, diagnostics) = (vec![refusal], Vec::new());
        }
        self.frame(step, proposal.as_ref(), problems, diagnostics)
            .await
    }

    fn before(&self, step: Step) -> Option<Step> {
        (Step::ALL.into_iter()).rfind(|other| *other < step && self.has(*other))
    }

    async fn frame(
        &self,
        step: Step,
        proposal: Option<&Proposal>,
        problems: Vec<Problem>,
        diagnostics: Vec<Diagnostic>,
    ) -> Reply<Page> {
        let fields_before = |end: Step| {
            let pairs = self.fields.pairs();
            pairs.filter(move |(name, _)| Step::of_field(name).is_some_and(|at| at < end))
        };
        // An empty field means something here, so `ui::url` would not do.
        let back = self.before(step).map(|previous| {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(fields_before(step).chain([("step", previous.name())]));
            format!("{PATH}?{}", query.finish())
        });
        let own = Vec::from_iter(Step::ALL.into_iter().filter(|step| self.has(*step)));
        let labels = (own.iter().map(|step| step.label())).chain([t("Plan", "变更计划")]);
        let steps = ui::Steps::new(labels, own.partition_point(|other| *other < step));
        let body = self.body(step, proposal).await?;
        let frame = Frame {
            may_install: self.may_install(),
            step,
            steps,
            problems,
            diagnostics,
            earlier: fields_before(step).collect(),
            body,
            back,
            next: Step::ALL.get(step as usize + 1).map(|next| next.name()),
        };
        let title = match self.is_new_cluster {
            true => t("Install a cluster", "安装集群"),
            false => t("Add services", "添加服务"),
        };
        Ok(Page::new(Section::Catalogue, title, &frame)
            .crumb(t("Catalogue", "服务目录"), "/console/catalogue"))
    }
}
