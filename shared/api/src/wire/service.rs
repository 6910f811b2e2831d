//! The service's health, configuration and load.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::model::{ModelBackend, ModelFields};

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
    pub service_name: String,
    pub service_version: String,
    pub service_build: String,
    pub config_dir: String,
    pub repos_config_path: String,
    pub repositories: Repositories,
    pub features: BTreeMap<String, bool>,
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
    pub llm: ModelBackend,
    pub repositories: Workspace,
    pub jobs: Capacity,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Workspace {
    pub workspace_dir: String,
    pub reuse_strategy: String,
    pub update_strategy: String,
    pub parallel_safety: String,
}

/// The counts are of the caller's jobs; the free slots are shared by all owners.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Capacity {
    pub job_store: String,
    pub execution_model: String,
    pub known_jobs: u32,
    pub status_counts: BTreeMap<String, u32>,
    pub max_concurrent_jobs: u32,
    pub running_jobs: u32,
    pub queued_jobs: u32,
    pub available_slots: u32,
    pub max_queued_jobs: Option<u32>,
    pub max_active_jobs_per_owner: Option<u32>,
    pub available_queue_slots: Option<u32>,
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
