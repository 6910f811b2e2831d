//! The research tools that reach the internet.

use std::path::PathBuf;

use llm::guard::Guard;
use llm::tools::{Arguments, Tool};
use llm::web::Web;
use llm::{Config, Research};
use source::git::{ADVERTISEMENT, ShallowClones};
use url::Url;

use super::allowed_urls::AllowedUrls;
use super::file_set::{FileSet, call_sites, overview};
use crate::fix_commits;
use crate::stages::blocking;

pub(super) const CLONE: &str = "clone_repository";

pub(super) struct WebTools {
    /// None when offline.
    web: Option<Web>,
    clones: ShallowClones,
    settings: Research,
}

impl WebTools {
    pub fn new(config: &Config, clones_dir: PathBuf) -> reqwest::Result<Self> {
        let settings = config.research.clone();
        let guard = Guard::new(settings.trusted_origins.clone());
        let web = (!config.offline).then(|| Web::new(guard.clone(), settings.searxng.clone()));
        let clones = fix_commits::clones(&settings, &guard, clones_dir);
        Ok(Self { web: web.transpose()?, clones, settings })
    }

    pub fn takes_any_address(&self) -> bool {
        self.settings.any_address
    }

    /// Refuses a URL that the model invented, unless the operator trusts its origin or allows any.
    fn require(
        &self,
        web: &Web,
        url: &Url,
        allowed_urls: &AllowedUrls,
        is_given: bool,
    ) -> Result<(), String> {
        let is_open = is_given || self.settings.any_address || web.guard().exempts(url);
        is_open.then_some(()).ok_or_else(|| allowed_urls.refusal())
    }

    async fn fetch(
        &self,
        web: &Web,
        address: &str,
        allowed_urls: &AllowedUrls,
    ) -> Result<String, String> {
        let url = web.guard().parse(address).map_err(|refusal| refusal.to_string())?;
        self.require(web, &url, allowed_urls, allowed_urls.has_page(&url))?;
        web.fetch(address).await
    }

    async fn clone_repository(
        &self,
        web: &Web,
        arguments: &Arguments,
        allowed_urls: &AllowedUrls,
    ) -> Result<String, String> {
        let asked = self.allowed(web, arguments.required("repository_url"))?;
        self.require(web, &asked, allowed_urls, allowed_urls.has_repository(&asked))?;
        // The clone follows no redirect, so those for a rename or for `.git` are followed here.
        let moved = web
            .destination(&format!("{}{ADVERTISEMENT}", asked.as_str().trim_end_matches('/')))
            .await?;
        let url = self.allowed(
            web,
            moved.as_str().strip_suffix(ADVERTISEMENT).ok_or("that is no repository")?,
        )?;
        let (clones, arguments, file_bytes) =
            (self.clones.clone(), arguments.clone(), self.settings.clone_file_bytes);
        blocking(move || {
            let (commit, tree) = clones.open(&url, arguments.get("revision"))?;
            let file_set = FileSet::new(tree, file_bytes);
            let found = arguments
                .get("focus")
                .map_or_else(|| overview(&file_set), |focus| call_sites(&file_set, focus));
            Ok(format!("{url} at commit {commit}.\n{found}"))
        })
        .await
    }

    fn allowed(&self, web: &Web, address: &str) -> Result<Url, String> {
        let url = web.guard().parse(address).map_err(|refusal| refusal.to_string())?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err("a repository's address has no ? or #".into());
        }
        fix_commits::check_repository(&self.settings, web.guard(), &url).map(|()| url)
    }

    /// The limit on clones holds for a whole assessment.
    pub fn list(&self, earlier_clones: usize) -> Vec<Tool> {
        let Some(web) = &self.web else { return Vec::new() };
        let clones = self.settings.clones.saturating_sub(earlier_clones);
        let clone = Tool {
            max_calls: Some(clones),
            ..Tool::new(
                CLONE,
                &["repository_url", "focus", "revision"],
                "The definitions, calls and imports of these names in a public Git repository, at a branch or tag",
            )
        };
        let tools = [
            (
                self.settings.web,
                Tool::new("fetch_url", &["url"], "The text of a public https page"),
            ),
            (
                self.settings.web && web.can_search(),
                Tool::new("search_web", &["query"], "A web search"),
            ),
            (clones > 0, clone),
        ];
        tools.into_iter().filter_map(|(is_on, tool)| is_on.then_some(tool)).collect()
    }

    pub async fn call(
        &self,
        name: &str,
        arguments: &Arguments,
        allowed_urls: &AllowedUrls,
    ) -> Result<String, String> {
        let web = self.web.as_ref().ok_or("offline mode forbids it")?;
        match name {
            "fetch_url" => self.fetch(web, arguments.required("url"), allowed_urls).await,
            "search_web" => web.search(arguments.required("query")).await,
            _ => self.clone_repository(web, arguments, allowed_urls).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn web_tools(offline: bool, git_hosts: &str) -> WebTools {
        let research = Research { git_hosts: vec![git_hosts.into()], ..Research::default() };
        WebTools::new(&Config { offline, research, ..Config::default() }, PathBuf::new()).unwrap()
    }

    /// This test opens no connection.
    #[test]
    fn a_clone_needs_a_listed_public_https_host() {
        for (hosts, address, allowed) in [
            ("git.example", "https://GIT.example/a/b.git", true),
            ("git.example", "https://git.example.other.example/a/b", false),
            ("git.example", "https://u:p@git.example/a/b", false),
            ("git.example", "https://git.example/a/b?x", false),
            ("git.example", "ssh://git.example/a/b", false),
            ("*", "https://other.example/a", true),
            ("*", "https://10.0.0.1/a", false),
            ("*", "file:///a", false),
        ] {
            let web_tools = web_tools(false, hosts);
            assert_eq!(
                web_tools.allowed(web_tools.web.as_ref().unwrap(), address).is_ok(),
                allowed,
                "{address}"
            );
        }
        assert!(web_tools(true, "*").list(0).is_empty());
    }

    #[test]
    fn the_clones_of_earlier_questions_count_against_the_limit() {
        let left = |earlier| {
            let mut tools = web_tools(false, "*").list(earlier).into_iter();
            tools.find(|it| it.name == CLONE).and_then(|it| it.max_calls)
        };
        assert_eq!([0, 2, 3, 4].map(left), [Some(3), Some(1), None, None]);
    }

    /// The refusal comes before any name is resolved.
    #[tokio::test]
    async fn an_address_that_nothing_gives_is_refused() {
        let arguments = Arguments::parse(
            r#"{"url": "https://a.example/b", "repository_url": "https://a.example/b"}"#,
        );
        for tool in ["fetch_url", "clone_repository"] {
            let refusal = web_tools(false, "*")
                .call(tool, &arguments, &AllowedUrls::default())
                .await
                .unwrap_err();
            assert!(refusal.starts_with("only an address that the advisory"), "{refusal}");
        }
    }
}
