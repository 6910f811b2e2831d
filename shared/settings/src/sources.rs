//! Where advisories and source code come from.

use advisories::OnlineSettings;
use anyhow::Result;
use source::archives::Limits;
use source::repos::Repos;

use crate::Env;

pub fn online_sources(env: &Env) -> Result<OnlineSettings> {
    Ok(OnlineSettings {
        github_token: env.secret("AGENTYZER_GITHUB_TOKEN")?,
        nvd_key: env.secret("AGENTYZER_NVD_API_KEY")?,
        ..OnlineSettings::read(|name| Some(env.text(name).ok()??.into()))
    })
}

pub fn archive_limits(env: &Env) -> Result<Limits> {
    Limits::read(|name| env.parsed(name, "a whole number", |text| text.parse().ok()))
}

/// `repos.yaml` as the API shows it.
pub fn repositories(repos: &Repos, workspace_dir: &str) -> api::Repositories {
    let summary = repos.summary();
    api::Repositories {
        workspace_dir: workspace_dir.to_owned(),
        component_count: summary.components.len(),
        components: summary.components,
        aliases: summary.aliases,
        default_template_configured: summary.has_defaults,
        hot_reload: true,
        problem: repos.problem(),
    }
}
