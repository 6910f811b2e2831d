//! The model's status and settings. The API key never appears here.

use jobs::Job;
use llm::{InForce, Model, Source};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const NO_MODEL: &str = "none";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ModelFields {
    pub model: Option<String>,
    /// The model server's address; `none` when no model is in use.
    pub llm_backend: String,
    pub llm_provider: Option<String>,
    pub llm: ModelBackend,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ModelBackend {
    pub provider: Option<String>,
    pub backend: String,
    pub host: Option<String>,
    pub model: Option<String>,
    /// As of the last check or call; null before the first.
    pub healthy: Option<bool>,
    pub last_error: Option<String>,
    pub supports_model_override: bool,
}

/// The current model setting.
#[derive(Serialize, ToSchema)]
pub struct ModelSettings {
    /// `environment` or `saved`.
    #[schema(value_type = String)]
    source: Source,
    /// `ollama`, `openwebui`, `litellm`, `openai`, `anthropic` or `none`.
    provider: &'static str,
    model: Option<String>,
    base_url: Option<String>,
    api_key_set: bool,
}

/// An omitted field keeps its value, unless the provider changes.
#[derive(ToSchema)]
#[expect(dead_code, reason = "describes the body, which is read as `llm::Change`")]
pub struct SettingsChange {
    /// A provider's name, or `none`.
    provider: Option<String>,
    /// A name, or `provider:name`.
    #[schema(example = "ollama:mistral")]
    model: Option<String>,
    /// Empty for the provider's usual address.
    base_url: Option<String>,
    /// Empty for no key. If omitted, the key is kept only if the address is unchanged.
    #[schema(write_only)]
    api_key: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ModelStatus {
    #[serde(flatten)]
    pub settings: ModelSettings,
    #[serde(flatten)]
    pub probe: Probe,
}

#[derive(Serialize, ToSchema)]
pub struct Probe {
    /// Whether the server gave its list of models.
    reachable: bool,
    models: Vec<String>,
    pub error: Option<String>,
}

impl ModelFields {
    /// With the model that the job's request names.
    pub fn asked_by(&self, job: &Job) -> Self {
        let asked =
            job.brief_request().get("model").and_then(|model| model.as_str()).map(str::trim);
        let asked = asked.filter(|name| !name.is_empty() && self.model.is_some());
        let model = asked.map(str::to_owned).or(self.model.clone());
        Self {
            model: model.clone(),
            llm: ModelBackend { model, ..self.llm.clone() },
            ..self.clone()
        }
    }
}

impl From<InForce> for ModelSettings {
    fn from(InForce { endpoint, source }: InForce) -> Self {
        Self {
            source,
            provider: endpoint.as_ref().map_or(NO_MODEL, |endpoint| endpoint.provider.name()),
            base_url: endpoint.as_ref().map(|endpoint| endpoint.address.to_string()),
            api_key_set: endpoint.as_ref().is_some_and(|endpoint| endpoint.key.is_some()),
            model: endpoint.map(|endpoint| endpoint.model),
        }
    }
}

impl Probe {
    pub async fn of(model: Option<&Model>) -> Self {
        let listed = match model {
            Some(model) => model.check().await.map_err(|error| error.to_string()),
            None => Err("no model is in use".into()),
        };
        Self {
            reachable: listed.is_ok(),
            error: listed.clone().err(),
            models: listed.unwrap_or_default(),
        }
    }
}
