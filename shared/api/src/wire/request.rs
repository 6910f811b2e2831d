//! Submitted requests, and their conversion to a [`Question`].

use domain::question::{AssessmentScope, Location};
use domain::{CommitId, Question};
use jobs::{Input, RequestFields};
use serde::Deserialize;
use serde::de::IgnoredAny;
use utoipa::ToSchema;

use super::proof::{Bound, Correlation, FollowUpBinding, take_binding};
use crate::FocusPaths;
use crate::error::{Error, Result};
use crate::json::typed;

const MAX_LABEL: usize = 1_024;
const MAX_PATH: usize = 4_096;
const MAX_PROSE: usize = 100_000;
const MAX_LIST: usize = 2_000;

/// Unknown fields are ignored, and every optional one may be null.
#[derive(Deserialize, ToSchema)]
pub struct AssessRequest {
    /// A repository of `repos.yaml`, or any label when `focus_path` is given.
    #[schema(example = "shop")]
    component_name: String,
    /// Without it, the most severe advisory that applies is assessed.
    #[schema(example = "CVE-2024-49766")]
    vuln_id: Option<String>,
    /// Rescored in place of the advisory's vector.
    cvss_vector: Option<String>,
    /// Context for a reviewer, never evidence.
    user_guidance: Option<String>,
    /// The absolute path of a checkout on the server.
    focus_path: Option<String>,
    /// Known chains, each with the top-level dependency first.
    dependency_paths: Option<Vec<Vec<String>>>,
    /// Releases of the product, not of the dependency.
    project_versions: Option<Vec<String>>,
    /// The old name of `project_versions`.
    #[schema(deprecated)]
    affected_product_versions: Option<Vec<String>>,
    project_name: Option<String>,
    assessment_scope: Option<Scope>,
    /// Assess exactly this commit.
    #[schema(value_type = Option<String>, pattern = "^[0-9a-f]{40}$")]
    source_commit: Option<CommitId>,
    /// In place of the configured model, at the same server.
    model: Option<String>,
    llm_backend: Option<String>,
    llm_provider: Option<String>,
    /// Adds each step's inputs and the version comparison's trace.
    debug: Option<bool>,
    /// Secret: only the proof routes give it back.
    #[schema(value_type = Option<Correlation>, write_only)]
    #[expect(dead_code, reason = "taken out of the body before this is read")]
    dtvp_binding: Option<IgnoredAny>,
}

/// Which of the advisory's packages are looked for: the one named like the component, or all.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Scope {
    Auto,
    Component,
    Repository,
}

/// May also carry `vuln_id`, `component_name`, `cvss_vector`, `focus_path`, `dependency_paths`,
/// `model`, `llm_backend`, `llm_provider` and `debug`, which default to the parent's.
#[derive(Deserialize, ToSchema)]
pub struct FollowUpRequest {
    pub question: String,
    pub user_guidance: Option<String>,
    /// Secret: only the proof routes give it back.
    #[schema(value_type = Option<FollowUpBinding>, write_only)]
    #[expect(dead_code, reason = "taken out of the body before this is read")]
    dtvp_follow_up: Option<IgnoredAny>,
}

const FOLLOW_UP_FIELDS: [&str; 11] = [
    "question",
    "user_guidance",
    "vuln_id",
    "component_name",
    "cvss_vector",
    "focus_path",
    "dependency_paths",
    "model",
    "llm_backend",
    "llm_provider",
    "debug",
];

/// Reads the body of `/assess`.
pub async fn read_assessment(
    mut request: RequestFields,
    focus_paths: &FocusPaths,
) -> Result<Input> {
    let bound = take_binding(&mut request)?.map(|binding| Bound { binding, submission: None });
    let question = typed::<AssessRequest>(&request)?.into_question(focus_paths).await?;
    Ok(Input { question, request, binding: bound.as_ref().map(Bound::seal).transpose()? })
}

impl AssessRequest {
    pub async fn into_question(self, focus_paths: &FocusPaths) -> Result<Question> {
        self.check_sizes()?;
        let component = self.component_name.trim().to_owned();
        if component.is_empty() {
            let place = ["body", "component_name"];
            return Err(Error::invalid(&place, "string_too_short", "component_name is blank"));
        }
        let location = match filled(self.focus_path) {
            Some(path) => Some(Location::Folder(focus_paths.resolve(path.trim()).await?)),
            None => None,
        };
        let versions = self.project_versions.filter(|versions| !versions.is_empty());
        Ok(Question {
            component,
            location,
            commit: self.source_commit,
            vuln_id: filled(self.vuln_id),
            cvss_vector: filled(self.cvss_vector),
            scope: match self.assessment_scope {
                None | Some(Scope::Auto) => AssessmentScope::Auto,
                Some(Scope::Component) => AssessmentScope::Component,
                Some(Scope::Repository) => AssessmentScope::Repository,
            },
            project_versions: versions.or(self.affected_product_versions).unwrap_or_default(),
            dependency_paths: self.dependency_paths.unwrap_or_default(),
            guidance: filled(self.user_guidance),
            model: filled(self.model),
            follow_up: None,
            debug: self.debug.unwrap_or(false),
            ..Question::default()
        })
    }

    fn check_sizes(&self) -> Result<()> {
        check_text("component_name", &self.component_name, MAX_LABEL)?;
        for (field, text, limit) in [
            ("vuln_id", &self.vuln_id, MAX_LABEL),
            ("cvss_vector", &self.cvss_vector, MAX_LABEL),
            ("project_name", &self.project_name, MAX_LABEL),
            ("model", &self.model, MAX_LABEL),
            ("llm_backend", &self.llm_backend, MAX_LABEL),
            ("llm_provider", &self.llm_provider, MAX_LABEL),
            ("focus_path", &self.focus_path, MAX_PATH),
            ("user_guidance", &self.user_guidance, MAX_PROSE),
        ] {
            check_text(field, text.as_deref().unwrap_or_default(), limit)?;
        }
        let chains = self.dependency_paths.as_deref().unwrap_or_default();
        check_size("dependency_paths", chains.len(), MAX_LIST, "items")?;
        let lists = (chains.iter().map(|chain| ("dependency_paths", chain)))
            .chain(self.project_versions.iter().map(|list| ("project_versions", list)))
            .chain(self.affected_product_versions.iter().map(|l| ("affected_product_versions", l)));
        for (field, list) in lists {
            check_size(field, list.len(), MAX_LIST, "items")?;
            list.iter().try_for_each(|item| check_text(field, item, MAX_LABEL))?;
        }
        Ok(())
    }
}

impl FollowUpRequest {
    pub fn check(&self) -> Result<()> {
        if self.question.trim().is_empty() {
            return Err(Error::bad_request("The follow-up's question is blank; ask something"));
        }
        check_text("question", &self.question, MAX_PROSE)
    }
}

/// A follow-up's effective request: the parent's fields, overridden by its own.
pub fn inherit(input: &Input, own: &RequestFields) -> RequestFields {
    let mut parent = input.request.clone();
    // Triage and retest jobs from an earlier release lack these fields in their stored request.
    for (field, value) in report::dtvp::request(&input.question) {
        if ["focus_path", "source_commit", "assessment_scope"].contains(&&*field) {
            parent.entry(field).or_insert(value);
        }
    }
    parent.shift_remove("user_guidance");
    for field in FOLLOW_UP_FIELDS {
        if let Some(value) = own.get(field).filter(|value| !value.is_null()) {
            parent.insert(field.into(), value.clone());
        }
    }
    parent
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

fn check_text(field: &str, text: &str, limit: usize) -> Result<()> {
    check_size(field, text.chars().count(), limit, "characters")
}

fn check_size(field: &str, size: usize, limit: usize, unit: &str) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    let message = format!("{field} has {size} {unit} where the limit is {limit}");
    Err(Error::invalid(&["body", field], "too_long", message))
}
