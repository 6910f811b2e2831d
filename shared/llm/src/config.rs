//! The operator's settings that apply to every model.

use std::collections::BTreeMap;
use std::time::Duration;

use url::Url;

use crate::{Endpoint, Provider};

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The environment's choice, which applies until a setting is saved.
    pub environment: Option<Endpoint>,
    /// A provider that is not listed has [`Tuning::of`].
    pub tuning: BTreeMap<Provider, Tuning>,
    pub limits: Limits,
    /// Only a model on this machine may be called.
    pub offline: bool,
    /// Whether a model's "not affected" becomes the verdict without a person's approval.
    pub trust_clearing: bool,
    pub research: Research,
}

/// What a model may look up beyond the project and its packages.
#[derive(Clone, Debug)]
pub struct Research {
    pub web: bool,
    /// If false, only URLs and packages from the advisory or the project are allowed, because an
    /// invented one could leak source code.
    pub any_address: bool,
    pub searxng: Option<Url>,
    /// Exempt from the address guard.
    pub trusted_origins: Vec<Url>,
    /// For one question; 0 turns cloning off.
    pub clones: usize,
    /// `*` stands for any public host.
    pub git_hosts: Vec<String>,
    pub clone_timeout: Duration,
    pub clone_bytes: u64,
    pub clone_file_bytes: u64,
    pub clone_lifetime: Duration,
}

impl Default for Research {
    fn default() -> Self {
        Self {
            web: true,
            any_address: false,
            searxng: None,
            trusted_origins: Vec::new(),
            clones: 3,
            git_hosts: ["github.com", "gitlab.com", "bitbucket.org"].map(String::from).into(),
            clone_timeout: Duration::from_secs(90),
            clone_bytes: 256 << 20,
            clone_file_bytes: 256_000,
            clone_lifetime: Duration::from_secs(3600),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Limits {
    /// For one call, with its retries.
    pub timeout: Duration,
    pub retries: u32,
    /// The pause before the first retry. It doubles with each.
    pub backoff: Duration,
    pub concurrent_calls: u32,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// For one question.
    pub tool_calls: usize,
}

/// The settings for one provider.
#[derive(Clone, Debug)]
pub struct Tuning {
    /// Between the address and the routes, like `/v1`.
    pub api_prefix: String,
    pub native_tools: bool,
    /// In tokens. If unset, it is taken from the server's first context-length error.
    pub context_window: Option<u64>,
    pub safety_margin: u64,
    pub context_retries: u32,
    pub min_completion_tokens: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(300),
            retries: 2,
            backoff: Duration::from_millis(500),
            concurrent_calls: 1,
            prompt_tokens: 12_000,
            completion_tokens: 4096,
            tool_calls: 6,
        }
    }
}

impl Tuning {
    pub fn of(provider: Provider) -> Self {
        let ollama = provider == Provider::Ollama;
        Self {
            api_prefix: match provider {
                Provider::Ollama | Provider::OpenWebUi => "/api",
                Provider::LiteLlm | Provider::Anthropic => "/v1",
                Provider::OpenAi => "",
            }
            .into(),
            // Ollama constrains the whole reply to the schema, so it cannot contain a tool call.
            native_tools: !ollama,
            // By default Ollama uses 4,096 tokens and drops the rest.
            context_window: ollama.then_some(16_384),
            safety_margin: 256,
            context_retries: 2,
            min_completion_tokens: 256,
        }
    }
}

impl Config {
    pub(crate) fn tuning(&self, provider: Provider) -> Tuning {
        self.tuning.get(&provider).cloned().unwrap_or_else(|| Tuning::of(provider))
    }
}
