//! The provider, address, model name and key that identify a model.

use std::fmt;
use std::str::FromStr;

use domain::Secret;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

const MAX_MODEL_BYTES: usize = 256;
const MAX_ADDRESS_BYTES: usize = 2048;
const MAX_KEY_BYTES: usize = 8192;

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub provider: Provider,
    pub address: Address,
    pub model: String,
    pub key: Option<Secret>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Ollama,
    OpenWebUi,
    LiteLlm,
    /// OpenAI, or any host that speaks its protocol.
    OpenAi,
    Anthropic,
}

/// A server's base address. It may hold a password, which it never prints.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(Url);

/// An invalid model setting. The message never contains an address or a key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(pub(crate) String);

impl Endpoint {
    pub fn new(
        provider: Provider,
        address: Option<&str>,
        model: &str,
        key: Option<Secret>,
    ) -> Result<Self, BadSetting> {
        let address = Address::parse(provider, address.unwrap_or(provider.default_address()))?;
        let key = key.map(|key| Secret::new(key.expose().trim()));
        let key = key.filter(|key| !key.expose().is_empty());
        let sendable =
            |key: &str| key.len() <= MAX_KEY_BYTES && key.bytes().all(|b| b.is_ascii_graphic());
        if key.as_ref().is_some_and(|key| !sendable(key.expose())) {
            return Err(BadSetting("the key has characters that no key has; copy it again".into()));
        }
        Ok(Self { provider, address, model: Self::model_name(model)?, key })
    }

    pub(crate) fn model_name(typed: &str) -> Result<String, BadSetting> {
        let name = typed.trim();
        if name.is_empty() || name.len() > MAX_MODEL_BYTES || name.contains(char::is_control) {
            let rule =
                format!("give the model's name, on one line of up to {MAX_MODEL_BYTES} bytes");
            return Err(BadSetting(rule));
        }
        Ok(name.to_owned())
    }

    /// Like `ollama:mistral`.
    pub fn label(&self) -> String {
        format!("{}:{}", self.provider, self.model)
    }
}

impl Provider {
    pub const ALL: [Self; 5] =
        [Self::Ollama, Self::OpenWebUi, Self::LiteLlm, Self::OpenAi, Self::Anthropic];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ollama => "ollama",
            Self::OpenWebUi => "openwebui",
            Self::LiteLlm => "litellm",
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }

    /// Splits `provider:model`. The model's own name may have a colon too.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let (provider, model) = text.split_once(':')?;
        Some((provider.parse().ok()?, model))
    }

    fn default_address(self) -> &'static str {
        match self {
            Self::Ollama => "http://localhost:11434",
            Self::OpenWebUi => "http://localhost:3000",
            Self::LiteLlm => "http://localhost:4000",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }
}

impl FromStr for Provider {
    type Err = BadSetting;

    fn from_str(typed: &str) -> Result<Self, BadSetting> {
        let known = Self::ALL.into_iter().find(|p| p.name().eq_ignore_ascii_case(typed.trim()));
        let names = || Self::ALL.map(Self::name).join(", ");
        known.ok_or_else(|| BadSetting(format!("the provider is unknown; use one of {}", names())))
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Address {
    fn parse(provider: Provider, typed: &str) -> Result<Self, BadSetting> {
        let malformed = || {
            let example = provider.default_address();
            BadSetting(format!("the model server's address is malformed; write it like {example}"))
        };
        let typed = typed.trim();
        let bare = !typed.contains("://");
        let text = if bare { format!("http://{typed}") } else { typed.to_owned() };
        let mut url = Url::parse(&text).map_err(|_| malformed())?;
        // An unencoded /, ? or # in a password moves the rest of it into the path, query or
        // fragment.
        let has_stray_password =
            url.path().contains('@') || url.query().is_some() || url.fragment().is_some();
        if has_stray_password
            || text.len() > MAX_ADDRESS_BYTES
            || !matches!(url.scheme(), "http" | "https")
        {
            return Err(malformed());
        }
        let mut path = url.path().trim_end_matches('/').to_owned();
        match provider {
            Provider::Ollama => {
                // As Ollama itself reads `OLLAMA_HOST`.
                if bare && url.port().is_none() && !typed.ends_with(":80") {
                    url.set_port(Some(11434)).map_err(|()| malformed())?;
                }
                // `OLLAMA_BASE_URL` commonly names its OpenAI routes.
                path = path.trim_end_matches("/v1").to_owned();
            }
            Provider::OpenAi if path.is_empty() => path = "/v1".into(),
            _ => {}
        }
        url.set_path(&path);
        Ok(Self(url))
    }

    /// The URL of a route. The prefix is not repeated if the address already ends with it.
    pub(crate) fn route(&self, prefix: &str, route: &str) -> Url {
        let base = self.0.path().trim_end_matches('/');
        let prefix = format!("/{}", prefix.trim_matches('/'));
        let prefix = prefix.trim_end_matches('/');
        let mut url = self.0.clone();
        url.set_path(&format!("{}{prefix}/{route}", base.strip_suffix(prefix).unwrap_or(base)));
        url
    }

    pub(crate) fn has_credentials(&self) -> bool {
        !self.0.username().is_empty() || self.0.password().is_some()
    }

    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
            Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unspecified(),
            host => host == Some(Host::Domain("localhost")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = self.0.origin().ascii_serialization();
        write!(f, "{origin}{}", self.0.path().trim_end_matches('/'))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
