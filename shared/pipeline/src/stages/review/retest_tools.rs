//! The tools of a retest session. It sees the project's files, and nothing outside them.

use std::sync::Arc;

use async_trait::async_trait;
use domain::evidence::Snapshot;
use domain::review::Claim;
use findings::SourceReader;
use llm::tools::{Arguments, Tool, Tools};

use super::answers::Citation;
use super::citable_files::CitableFiles;
use super::tools::run;
use crate::codebase::Codebase;
use crate::stages::{Stages, blocking};

const MAX_LISTED: usize = 150;
const TOOLS: [Tool; 3] = [
    Tool::new("list_files", &["text"], "The files whose path has this text, or * for all"),
    Tool::new("search_code", &["text"], "Lines with this text, in any case"),
    Tool::new("read_file", &["path", "line"], "80 lines of a file"),
];

pub(crate) struct RetestTools {
    citable: Arc<CitableFiles>,
    snapshot: Snapshot,
}

impl RetestTools {
    pub fn new(stages: Stages, codebase: &Codebase) -> Self {
        let citable = Arc::new(CitableFiles::of_project(stages, codebase.tree().clone()));
        Self { citable, snapshot: codebase.snapshot.clone() }
    }
}

#[async_trait]
impl Tools for RetestTools {
    fn list(&self) -> Vec<Tool> {
        TOOLS.to_vec()
    }

    async fn call(&self, name: &str, arguments: &Arguments) -> Result<String, String> {
        let (citable, name, arguments) = (self.citable.clone(), name.to_owned(), arguments.clone());
        blocking(move || match &*name {
            "list_files" => Ok(listing(&citable, arguments.required("text"))),
            _ => run(&citable, &name, &arguments, None),
        })
        .await
    }
}

#[async_trait]
impl SourceReader for RetestTools {
    fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    async fn check(&self, claims: Vec<Claim>) -> Vec<Claim> {
        let citable = self.citable.clone();
        let check = move |Claim { statement, package, file, line, quote, .. }| {
            citable.check(Citation { statement, package, file, line: line.into(), quote }, true)
        };
        blocking(move || claims.into_iter().map(check).collect()).await
    }
}

fn listing(citable: &CitableFiles, text: &str) -> String {
    let (file_set, text) =
        (citable.project(), text.trim_start_matches("./").replace('*', "").to_lowercase());
    let mut files = file_set.files();
    files.retain(|path| text == "." || path.to_lowercase().contains(&text));
    format!("{} files:\n{}", files.len(), files[..files.len().min(MAX_LISTED)].join("\n"))
}
