//! Where advisories and source code come from.

use advisories::OnlineSettings;
use anyhow::Result;
use domain::Secret;
use source::archives::Limits;
use source::published::DownloadSettings;
use source::repos::Repos;

use crate::Env;

pub fn online_sources(env: &Env) -> Result<OnlineSettings> {
    // Unlike the server's own tokens, these may be set together with `_FILE`, and take precedence.
    let token = |name| match env.text(name)? {
        Some(token) => Ok(Some(Secret::new(token))),
        None => env.secret(name),
    };
    Ok(OnlineSettings {
        github_token: token("AGENTYZER_GITHUB_TOKEN")?,
        nvd_key: token("AGENTYZER_NVD_API_KEY")?,
        ..OnlineSettings::read(|name| Some(env.text(name).ok()??.into()))
    })
}

pub fn archive_limits(env: &Env) -> Result<Limits> {
    Limits::read(|name| env.parsed(name, "a whole number", |text| text.parse().ok()))
}

/// `repos.yaml` as the API shows it.
pub fn repositories(
    repos: &Repos,
    workspace_dir: &str,
    downloads: &DownloadSettings,
) -> api::Repositories {
    let summary = repos.summary();
    api::Repositories {
        workspace_dir: workspace_dir.to_owned(),
        component_count: summary.components.len(),
        components: summary.components,
        aliases: summary.aliases,
        default_template_configured: summary.has_defaults,
        hot_reload: true,
        missing_registries: downloads.missing(),
        problem: repos.problem(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_wins_over_its_file() {
        let pairs = [("AGENTYZER_NVD_API_KEY", "typed"), ("AGENTYZER_NVD_API_KEY_FILE", "missing")];
        assert_eq!(online_sources(&Env::of(&pairs)).unwrap().nvd_key.unwrap().expose(), "typed");
    }
}
