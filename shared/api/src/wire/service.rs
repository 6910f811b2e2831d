//! The service's health, configuration and load.

use std::collections::BTreeMap;

use jobs::Status;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::model::{ModelBackend, ModelFields};
use crate::Service;
use crate::access::Principal;
use crate::error::Result;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub status: String,
    #[serde(flatten)]
    pub about: About,
    /// The stored records that could not be read, and were quarantined.
    pub damaged_records: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Readiness {
    /// `ready` or `not_ready`.
    pub status: &'static str,
    /// How many stored records are quarantined. Omitted if there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damaged_records: Option<usize>,
}

/// The model fields come first: DTVP takes the first key named `llm_backend` or `backend` as the
/// model server's label.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct About {
    #[serde(flatten)]
    pub model: ModelFields,
    pub configuration: Configuration,
    pub backend: Backend,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Configuration {
    service_name: String,
    pub service_version: String,
    service_build: String,
    config_dir: String,
    repos_config_path: String,
    pub repositories: Repositories,
    features: BTreeMap<String, bool>,
}

/// What `repos.yaml` holds, without addresses or credentials.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Repositories {
    pub workspace_dir: String,
    pub component_count: usize,
    pub components: Vec<String>,
    pub aliases: Vec<String>,
    pub default_template_configured: bool,
    pub hot_reload: bool,
    /// The variables to set before the dependencies of those ecosystems can be downloaded.
    #[serde(default)]
    pub missing_registries: Vec<String>,
    /// Why the current file could not be loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Backend {
    llm: ModelBackend,
    repositories: Workspace,
    pub jobs: Capacity,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct Workspace {
    workspace_dir: String,
    reuse_strategy: String,
    update_strategy: String,
    parallel_safety: String,
}

/// The counts are of the caller's jobs; the free slots are shared by all owners.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Capacity {
    job_store: String,
    execution_model: String,
    known_jobs: u32,
    status_counts: BTreeMap<String, u32>,
    max_concurrent_jobs: u32,
    pub running_jobs: u32,
    pub queued_jobs: u32,
    available_slots: u32,
    max_queued_jobs: Option<u32>,
    max_active_jobs_per_owner: Option<u32>,
    available_queue_slots: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct Prompts {
    pub schema_version: &'static str,
    pub config_dir: String,
    pub system_only: bool,
    pub include_values: bool,
    pub bundles: Vec<PromptBundle>,
}

#[derive(Serialize, ToSchema)]
pub struct PromptBundle {
    pub bundle: &'static str,
    pub required_keys: Vec<&'static str>,
    pub keys: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<BTreeMap<&'static str, String>>,
}

impl Service {
    pub async fn about(&self, caller: &Principal) -> Result<About> {
        let config = &self.config;
        let repositories = (config.repositories)();
        let workspace = Workspace {
            workspace_dir: repositories.workspace_dir.clone(),
            reuse_strategy: "one cached mirror for each repository".into(),
            update_strategy: "fetched before an assessment, and on a timer".into(),
            parallel_safety: "each job reads the objects of one commit, with no checkout".into(),
        };
        let jobs = self.capacity(caller).await?;
        let model = self.model_fields().await;
        let llm = model.llm.clone();
        Ok(About {
            model,
            configuration: Configuration {
                service_name: "agentyzer".into(),
                service_version: crate::VERSION.into(),
                service_build: crate::BUILD.into(),
                config_dir: config.config_dir.clone(),
                repos_config_path: config.repos_config_path.clone(),
                repositories,
                features: self
                    .features()
                    .into_iter()
                    .map(|(name, is_on)| (name.into(), is_on))
                    .collect(),
            },
            backend: Backend { llm, repositories: workspace, jobs },
        })
    }

    fn features(&self) -> BTreeMap<&'static str, bool> {
        let (access, policy) = (&self.config.access, self.jobs.policy());
        BTreeMap::from([
            ("async_assessments", true),
            ("sync_assessments", true),
            ("bounded_async_execution", policy.max_running.is_some()),
            ("request_model_override", true),
            ("debug_responses", true),
            ("job_cancellation", true),
            ("job_logs", true),
            ("focus_path", access.focus_paths.are_enabled()),
            ("repos_config_hot_reload", true),
            ("context_compaction", true),
            ("follow_up_assessments", true),
            ("benchmark_comparisons", true),
            ("bounded_job_admission", policy.max_pending.is_some()),
            ("durable_job_store", true),
            ("service_bearer_authentication", access.tokens.are_required()),
            ("owner_scoped_jobs", access.tokens.are_required()),
        ])
    }

    async fn capacity(&self, caller: &Principal) -> Result<Capacity> {
        let all = self.jobs.counts(None).await?;
        let own = match caller.scope() {
            None => all.clone(),
            owner => self.jobs.counts(owner).await?,
        };
        let policy = self.jobs.policy();
        let max_running = policy.max_running.unwrap_or(self.config.workers);
        let free = |max: u32, status| max.saturating_sub(all.of(status));
        Ok(Capacity {
            job_store: self.config.job_store.clone(),
            execution_model: "durable queue of stages".into(),
            known_jobs: own.total(),
            status_counts: own
                .iter()
                .map(|(status, count)| (status.name().into(), count))
                .collect(),
            max_concurrent_jobs: max_running,
            running_jobs: own.of(Status::Running),
            queued_jobs: own.of(Status::Pending),
            available_slots: free(max_running, Status::Running),
            max_queued_jobs: policy.max_pending,
            max_active_jobs_per_owner: policy.max_unfinished_per_owner,
            available_queue_slots: policy.max_pending.map(|max| free(max, Status::Pending)),
        })
    }
}
