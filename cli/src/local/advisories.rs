//! The options that choose advisories. Each overrides its variable.

use std::path::PathBuf;

use crate::settings::Settings;

#[derive(Clone, clap::Args)]
pub struct AdvisoryOptions {
    /// OSV records to use in place of the online sources; may be repeated
    #[arg(long, value_name = "DIR|ZIP")]
    advisories: Vec<PathBuf>,
    /// Use the copy that `db update` keeps in place of the online sources
    #[arg(long, conflicts_with = "advisories")]
    local_db: bool,
    /// A YAML file that states the vulnerable functions of advisories
    #[arg(long, value_name = "FILE")]
    functions: Option<PathBuf>,
}

impl AdvisoryOptions {
    pub fn apply(&self, settings: &mut Settings) {
        if self.local_db || !self.advisories.is_empty() {
            settings.advisories = self.advisories.clone();
        }
        settings.local_db |= self.local_db;
        settings.functions = self.functions.clone().or(settings.functions.take());
    }
}
