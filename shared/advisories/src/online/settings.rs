//! The URLs, credentials and timeouts of the online sources.

use std::time::Duration;

use domain::Secret;

pub const OSV_EXPORT_URL: &str = "https://osv-vulnerabilities.storage.googleapis.com";

#[derive(Clone, Debug)]
pub struct OnlineSettings {
    pub osv_url: String,
    /// The URL of OSV's exports. None if `osv_url` is customised and this is not.
    pub export_url: Option<String>,
    pub github_url: String,
    pub nvd_url: String,
    pub github_token: Option<Secret>,
    pub nvd_key: Option<Secret>,
    /// For one request, with its reply.
    pub timeout: Duration,
    /// Before the first retry; it doubles with each further one.
    pub backoff: Duration,
}

impl OnlineSettings {
    pub fn from_env() -> Self {
        Self::read(|name| std::env::var(name).ok())
    }

    /// `setting` gives a variable's value.
    pub fn read(setting: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| {
            let value = setting(name)?;
            Some(value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let url = |name, default: &str| variable(name).unwrap_or_else(|| default.to_owned());
        Self {
            osv_url: url("AGENTYZER_OSV_URL", "https://api.osv.dev"),
            export_url: variable("AGENTYZER_OSV_EXPORT_URL").or_else(|| {
                variable("AGENTYZER_OSV_URL").is_none().then(|| OSV_EXPORT_URL.to_owned())
            }),
            github_url: url("AGENTYZER_GITHUB_API_URL", "https://api.github.com"),
            nvd_url: url("AGENTYZER_NVD_URL", "https://services.nvd.nist.gov"),
            github_token: variable("AGENTYZER_GITHUB_TOKEN").map(Secret::new),
            nvd_key: variable("AGENTYZER_NVD_API_KEY").map(Secret::new),
            timeout: Duration::from_secs(20),
            backoff: Duration::from_millis(250),
        }
    }
}
