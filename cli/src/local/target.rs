//! The code that a command looks at.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use domain::Question;
use domain::cvss::Environment;
use domain::question::{AssessmentScope, Location};
use packages::sbom::{self, Sbom};
use pipeline::Services;
use source::repos::{Remote, Repos};

use crate::settings::Settings;
use crate::wiring;

#[derive(Clone, clap::Args)]
pub struct Target {
    /// A folder, or the address of a Git repository
    #[arg(value_name = "PATH|GIT-URL", default_value = ".")]
    pub source: PathBuf,
    /// Use no network: only local advisories, mirrors and caches
    #[arg(long)]
    pub offline: bool,
    /// Also count what this SBOM lists: CycloneDX in JSON or XML, or SPDX in JSON; may be repeated
    #[arg(long = "sbom", value_name = "FILE")]
    sboms: Vec<PathBuf>,
    /// Take these files or folders not to be there, like static/js or '*.min.js'; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// The release of Go that builds the project, like 1.22.3 [default: what its files say]
    #[arg(long, value_name = "V")]
    go_version: Option<String>,
    /// Rescore CVSS for this deployment, like network=internal,login=user,confidentiality=high
    #[arg(long, value_name = "NAME=VALUE,…")]
    environment: Option<Environment>,
}

impl Target {
    pub fn sboms(&self) -> Result<Vec<Sbom>> {
        self.sboms.iter().map(|path| read_sbom(path)).collect()
    }

    /// A plain file at the top of the scanned folder. A link could lead out of it.
    pub fn file(&self, name: &str) -> Option<PathBuf> {
        Some(self.source.join(name)).filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_file()))
    }

    /// The services, and a question that names this code and no advisory.
    pub async fn prepare(&self, mut settings: Settings) -> Result<(Services, Question)> {
        settings.offline |= self.offline;
        let url = self.source.to_str().filter(|text| Remote::looks_like_url(text));
        let remote = url.filter(|_| !self.source.is_dir()).map(Remote::parse).transpose()?;
        let mut services = wiring::services_without_records(&settings).await?;
        let mut question = Question {
            component_is_label: true,
            scope: AssessmentScope::Repository,
            exclude: self.exclude.clone(),
            go_version: self.go_version.clone(),
            environment: self.environment.clone(),
            ..Question::default()
        };
        let remote = match remote {
            Some(remote) => {
                question.component = remote.name().to_owned();
                remote
            }
            None => {
                let absolute = self.source.canonicalize().unwrap_or_default();
                let name = absolute.file_name().unwrap_or(self.source.as_os_str());
                question.component = name.to_string_lossy().into_owned();
                question.location = Some(Location::Folder(self.source.clone()));
                Remote::local(&self.source)
            }
        };
        // A `config/repos.yaml` in the current folder may be part of the code that is scanned.
        services.repos = Arc::new(Repos::with_component(&question.component, remote));
        Ok((services, question))
    }
}

fn read_sbom(path: &Path) -> Result<Sbom> {
    let label = path.display().to_string();
    let text = source::read_text(path, sbom::MAX_BYTES);
    let text = text.with_context(|| format!("cannot read the SBOM {label}"))?;
    Ok(Sbom::parse(&label, text.as_bytes())?)
}
