//! Selects the model: the saved setting if there is one, and otherwise the environment's.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use domain::Secret;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use reqwest::{Client, redirect};
use serde::{Deserialize, Serialize};
use store::records::{Key, Record, Revision};
use store::{Format, Records};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::model::Capabilities;
use crate::prompts::Prompts;
use crate::{BadSetting, Config, Endpoint, Model, Provider};

const FORMAT: Format = Format(1);
/// Callers choose model names, so the cache of capabilities must be bounded.
const MAX_CACHED_MODELS: u64 = 256;

/// Cheap to clone. Every model call of a process goes through one.
#[derive(Clone)]
pub struct Models(Arc<Inner>);

struct Inner {
    config: Config,
    prompts: Prompts,
    records: Arc<dyn Records>,
    /// For loopback addresses, which must bypass the environment's proxy.
    direct: Client,
    proxied: Client,
    slots: Semaphore,
    /// By address, model and the hash of the API key.
    capabilities: Cache<String, Arc<Mutex<Capabilities>>>,
    key_hasher: RandomState,
}

pub struct InForce {
    /// None when no model is to be used.
    pub endpoint: Option<Endpoint>,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Environment,
    Saved,
}

/// A change to the setting. Omitted fields keep their current values unless the provider changes.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    /// A provider's name, or `none`.
    pub provider: Option<String>,
    /// A name, or `provider:name`.
    pub model: Option<String>,
    /// Empty for the provider's usual address.
    pub base_url: Option<String>,
    /// Empty for none. Left out, the key stays only if the address does.
    pub api_key: Option<Secret>,
}

#[derive(Debug, thiserror::Error)]
pub enum SwitchError {
    #[error(transparent)]
    Bad(#[from] BadSetting),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("the saved model setting is damaged or from a newer version; delete it")]
    Unreadable,
    #[error("the model setting was changed meanwhile; try again")]
    Contended,
}

/// The stored record. Its payload field is `model`, so [`Format::encode`] cannot write it.
#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    model: Option<SavedModel>,
}

#[derive(Serialize, Deserialize)]
struct SavedModel {
    provider: Provider,
    address: String,
    name: String,
    key: SavedKey,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedKey {
    Given(String),
    /// Uses the environment's key without storing it, so it can be rotated. Valid only for the same
    /// address.
    Environment,
}

impl Models {
    pub fn new(
        config: Config,
        prompts: Prompts,
        records: Arc<dyn Records>,
    ) -> reqwest::Result<Self> {
        // A redirect would send the key and the source code to another host.
        let client = || http_client::builder().redirect(redirect::Policy::none());
        Ok(Self(Arc::new(Inner {
            direct: client().no_proxy().build()?,
            proxied: client().build()?,
            slots: Semaphore::new(config.limits.concurrent_calls as usize),
            capabilities: Cache::builder()
                .max_capacity(MAX_CACHED_MODELS)
                .eviction_policy(EvictionPolicy::lru())
                .build(),
            key_hasher: RandomState::new(),
            config,
            prompts,
            records,
        })))
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn prompts(&self) -> &Prompts {
        &self.0.prompts
    }

    pub async fn in_force(&self) -> Result<InForce, SwitchError> {
        Ok(match self.load().await? {
            None => {
                InForce { endpoint: self.config().environment.clone(), source: Source::Environment }
            }
            Some((saved, _)) => {
                let endpoint = saved.map(|saved| self.endpoint(&saved)).transpose()?;
                InForce { endpoint, source: Source::Saved }
            }
        })
    }

    /// The model to use now. A request may name another model, but never another server.
    pub async fn model(&self, name: Option<&str>) -> Result<Option<Model>, SwitchError> {
        let Some(mut endpoint) = self.in_force().await?.endpoint else { return Ok(None) };
        if let Some(name) = name.filter(|name| !name.trim().is_empty()) {
            let own = Provider::split(name).filter(|(provider, _)| *provider == endpoint.provider);
            endpoint.model = Endpoint::model_name(own.map_or(name, |(_, name)| name))?;
        }
        Ok(Some(self.at(endpoint)))
    }

    /// Checks the current model, and logs the result.
    pub async fn log_health(&self) {
        let model = match self.model(None).await {
            Ok(Some(model)) => model,
            Ok(None) => return tracing::info!("no model is in use"),
            Err(error) => return tracing::warn!("no model is in use: {error}"),
        };
        let (name, address) = (model.endpoint.label(), &model.endpoint.address);
        match model.ready().await {
            Ok(()) => tracing::info!("the model {name} at {address} is ready"),
            Err(error) => tracing::warn!("the model {name} is not ready: {error}"),
        }
    }

    pub fn at(&self, endpoint: Endpoint) -> Model {
        let key = self.0.key_hasher.hash_one(endpoint.key.as_ref().map(Secret::expose));
        let id = format!("{} {} {key}", endpoint.address, endpoint.label());
        let capabilities = self.0.capabilities.get_with(id, Arc::default);
        let tuning = self.config().tuning(endpoint.provider);
        Model { models: self.clone(), endpoint, tuning, capabilities, listener: None }
    }

    pub async fn save(&self, change: Change) -> Result<(), SwitchError> {
        let (model, revision) = self.changed(change, None).await?;
        let value = serde_json::to_vec(&Saved { format: FORMAT.0, model });
        let record = Record::new(key(), None, value.map_err(|_| SwitchError::Unreadable)?);
        let written = match revision {
            Some(revision) => self.0.records.replace(record, revision).await?,
            None => self.0.records.create(record).await?,
        };
        self.erase_old_key(written).await
    }

    /// Deletes the saved setting, so that the environment applies again.
    pub async fn forget(&self) -> Result<(), SwitchError> {
        let Some(record) = self.0.records.get(&key()).await? else { return Ok(()) };
        let deleted = self.0.records.delete(key(), record.revision).await?;
        self.erase_old_key(deleted).await
    }

    /// Erases the replaced record from storage, since it may contain a key.
    async fn erase_old_key(&self, was_written: bool) -> Result<(), SwitchError> {
        was_written.then_some(()).ok_or(SwitchError::Contended)?;
        Ok(self.0.records.erase_leftovers().await?)
    }

    /// A client for the setting that a change would produce, for listing the server's models. The
    /// change need not name a model, and nothing is cached.
    pub async fn preview(&self, change: Change) -> Result<Option<Model>, SwitchError> {
        let (model, _) = self.changed(change, Some("any")).await?;
        let endpoint = model.map(|model| self.endpoint(&model)).transpose()?;
        Ok(endpoint.map(|endpoint| Model { capabilities: Arc::default(), ..self.at(endpoint) }))
    }

    async fn changed(
        &self,
        change: Change,
        fallback_name: Option<&str>,
    ) -> Result<(Option<SavedModel>, Option<Revision>), SwitchError> {
        let (now, revision) = match self.load().await? {
            Some((saved, revision)) => (saved, Some(revision)),
            None => {
                (self.config().environment.as_ref().map(|e| saved(e, SavedKey::Environment)), None)
            }
        };
        let is_none = |text: &String| text.trim().eq_ignore_ascii_case("none");
        if change.provider.as_ref().or(change.model.as_ref()).is_some_and(is_none) {
            return Ok((None, revision));
        }
        let given: Option<Provider> = change.provider.as_deref().map(str::parse).transpose()?;
        let split = change.model.as_deref().and_then(Provider::split);
        let split = split.filter(|(named, _)| given.is_none_or(|given| given == *named));
        let provider = (given.or(split.map(|(provider, _)| provider)))
            .or(now.as_ref().map(|now| now.provider))
            .ok_or_else(|| {
                BadSetting("name a provider, or write the model as provider:name".into())
            })?;
        let now = now.filter(|now| now.provider == provider);
        let name = (split.map(|(_, name)| name).or(change.model.as_deref()))
            .or(now.as_ref().map(|now| now.name.as_str()))
            .or(fallback_name);
        let address = change.base_url.as_deref().or(now.as_ref().map(|now| now.address.as_str()));
        let address = address.filter(|address| !address.trim().is_empty());
        let new =
            Endpoint::new(provider, address, name.unwrap_or_default(), change.api_key.clone())?;
        if new.address.has_credentials() {
            Err(BadSetting("the address holds a password; give it as api_key".into()))?;
        }
        let key = match now.filter(|now| now.address == new.address.to_string()) {
            Some(now) if change.api_key.is_none() => now.key,
            _ => SavedKey::Given(new.key.as_ref().map_or("", Secret::expose).to_owned()),
        };
        Ok((Some(saved(&new, key)), revision))
    }

    fn endpoint(&self, saved: &SavedModel) -> Result<Endpoint, BadSetting> {
        let keyed = |key| Endpoint::new(saved.provider, Some(&saved.address), &saved.name, key);
        match (&saved.key, &self.config().environment) {
            (SavedKey::Given(key), _) => keyed(Some(Secret::new(key))),
            (SavedKey::Environment, Some(theirs))
                if theirs.provider == saved.provider
                    && theirs.address.to_string() == saved.address =>
            {
                Ok(Endpoint { model: saved.name.clone(), ..theirs.clone() })
            }
            (SavedKey::Environment, _) => keyed(None),
        }
    }

    async fn load(&self) -> Result<Option<(Option<SavedModel>, Revision)>, SwitchError> {
        let Some(record) = self.0.records.get(&key()).await? else { return Ok(None) };
        let saved =
            serde_json::from_slice::<Saved>(&record.value).ok().filter(|s| FORMAT.reads(s.format));
        Ok(Some((saved.ok_or(SwitchError::Unreadable)?.model, record.revision)))
    }

    pub(crate) fn http(&self, endpoint: &Endpoint) -> &Client {
        if endpoint.address.is_loopback() { &self.0.direct } else { &self.0.proxied }
    }

    pub(crate) async fn slot(&self) -> Option<SemaphorePermit<'_>> {
        self.0.slots.acquire().await.ok()
    }
}

fn key() -> Key {
    Key::new("settings", "model")
}

fn saved(endpoint: &Endpoint, key: SavedKey) -> SavedModel {
    let (address, name) = (endpoint.address.to_string(), endpoint.model.clone());
    SavedModel { provider: endpoint.provider, address, name, key }
}
