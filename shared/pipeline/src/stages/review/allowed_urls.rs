//! The URLs that a model may request. An invented URL could leak source code in its path.

use std::sync::LazyLock;

use domain::Ecosystem;
use regex::Regex;
use url::Url;

use super::citable_files::CitableFiles;

const METADATA: [&str; 4] = ["package.json", "Cargo.toml", "PKG-INFO", "composer.json"];
const MAX_SHOWN: usize = 20;

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"https?://[^\s"'`<>()\[\]]*[^\s"'`<>()\[\].,;:]"#).expect("a valid pattern")
});

/// The URLs in the advisory and in the metadata of the package under review.
#[derive(Default)]
pub(super) struct AllowedUrls(Vec<Url>);

impl AllowedUrls {
    /// Blocks, and may download the package.
    pub fn collect(citable: &CitableFiles) -> Self {
        let mut texts = Vec::new();
        if let Some(advisory) = citable.advisory() {
            texts.extend(advisory.references.iter().chain([&advisory.details]).cloned());
        }
        if let Some(copy) = citable.subject() {
            if *copy.package.ecosystem() == Ecosystem::Go {
                texts.push(format!("https://{}", copy.package.name()));
            }
            let own = copy.files_at.as_deref().map(source::paths::file_name);
            let is_metadata = |path: &str| {
                let folder = path.strip_suffix("/METADATA");
                METADATA.contains(&path) || folder.is_some_and(|it| own.is_none_or(|own| own == it))
            };
            if let Ok(file_set) = citable.file_set(Some(&copy.label())) {
                texts.extend(file_set.texts(is_metadata).map(|(_, text)| text));
            }
        }
        Self::in_texts(&texts)
    }

    fn in_texts(texts: &[String]) -> Self {
        let found = texts.iter().flat_map(|text| ADDRESS.find_iter(text));
        Self(found.filter_map(|address| Url::parse(address.as_str()).ok()).collect())
    }

    /// A fragment is never sent, so it may differ.
    pub fn has_page(&self, asked: &Url) -> bool {
        let sent = |url: &Url| url[..url::Position::AfterQuery].trim_end_matches('/').to_owned();
        self.0.iter().any(|url| sent(url) == sent(asked))
    }

    /// A link to a commit or an issue also allows its repository.
    pub fn has_repository(&self, asked: &Url) -> bool {
        let folder = |url: &Url| {
            format!("{}/", url.path().trim_end_matches('/').trim_end_matches(".git")).to_lowercase()
        };
        self.0.iter().any(|allowed| {
            allowed.origin() == asked.origin() && folder(allowed).starts_with(&folder(asked))
        })
    }

    /// The error message that the model is shown.
    pub fn refusal(&self) -> String {
        let shown: Vec<&str> = self.0.iter().map(Url::as_str).take(MAX_SHOWN).collect();
        format!(
            "only an address that the advisory or the package gives is allowed: {}",
            shown.join(" ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_can_be_added_to_a_given_address() {
        let allowed =
            AllowedUrls::in_texts(&["See https://git.example/acme/kit/commit/4d7a.".to_owned()]);
        let allows = |address: &str| {
            let url = Url::parse(&format!("https://{address}")).unwrap();
            (allowed.has_page(&url), allowed.has_repository(&url))
        };
        assert_eq!(allows("git.example/acme/kit/commit/4d7a#diff"), (true, true));
        assert_eq!(allows("git.example/Acme/kit.git"), (false, true));
        for address in [
            "git.example/acme/kit/commit/4d7a/more",
            "git.example/acme/ki",
            "more.git.example/acme/kit",
        ] {
            assert_eq!(allows(address), (false, false), "{address}");
        }
        assert!(!allows("git.example/acme/kit/commit/4d7a?more").0);
    }
}
