//! The tools of a retest session. It sees the project's files, and nothing outside them.

use std::sync::Arc;

use async_trait::async_trait;
use domain::evidence::Snapshot;
use domain::review::Claim;
use findings::Code;
use llm::tools::{Arguments, Tool, Tools};

use super::answers::Citation;
use super::library::Library;
use super::research::run;
use crate::stages::{Stages, blocking};
use crate::workspace::Workspace;

const MAX_LISTED: usize = 150;
const TOOLS: [Tool; 3] = [
    Tool::new("list_files", &["text"], "The files whose path has this text, or * for all"),
    Tool::new("search_code", &["text"], "Lines with this text, in any case"),
    Tool::new("read_file", &["path", "line"], "80 lines of a file"),
];

pub(crate) struct Reader {
    library: Arc<Library>,
    snapshot: Snapshot,
}

impl Reader {
    pub fn new(stages: Stages, workspace: &Workspace) -> Self {
        let library = Arc::new(Library::of_project(stages, workspace.tree().clone()));
        Self { library, snapshot: workspace.snapshot.clone() }
    }
}

#[async_trait]
impl Tools for Reader {
    fn list(&self) -> Vec<Tool> {
        TOOLS.to_vec()
    }

    async fn call(&self, name: &str, arguments: &Arguments) -> Result<String, String> {
        let (library, name, arguments) = (self.library.clone(), name.to_owned(), arguments.clone());
        blocking(move || match &*name {
            "list_files" => Ok(listing(&library, arguments.required("text"))),
            _ => run(&library, &name, &arguments, None),
        })
        .await
    }
}

#[async_trait]
impl Code for Reader {
    fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    async fn check(&self, claims: Vec<Claim>) -> Vec<Claim> {
        let library = self.library.clone();
        let check = move |Claim { statement, package, file, line, quote, .. }| {
            library.check(Citation { statement, package, file, line: line.into(), quote }, true)
        };
        blocking(move || claims.into_iter().map(check).collect()).await
    }
}

fn listing(library: &Library, text: &str) -> String {
    let (shelf, text) =
        (library.project(), text.trim_start_matches("./").replace('*', "").to_lowercase());
    let mut files = shelf.files();
    files.retain(|path| text == "." || path.to_lowercase().contains(&text));
    format!("{} files:\n{}", files.len(), files[..files.len().min(MAX_LISTED)].join("\n"))
}
