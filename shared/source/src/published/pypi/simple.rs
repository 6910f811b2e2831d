//! A package's page in the simple repository API: HTML (PEP 503) or JSON (PEP 691).

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use url::Url;

use super::file::IndexFile;
use crate::decode;
use crate::published::digest::Hashes;
use crate::published::http::Http;
use crate::published::{Unavailable, listing};

const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, \
                      application/vnd.pypi.simple.v1+html; q=0.2, text/html; q=0.1";

#[derive(Deserialize)]
struct Project {
    files: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    upload_time: Option<String>,
    requires_python: Option<String>,
    url: String,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    size: Option<u64>,
    yanked: Option<Yanked>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Yanked {
    Flag(bool),
    Reason(String),
}

/// Empty if the index does not have the package.
pub(super) fn list(http: &Http, index: &Url, name: &str) -> Result<Vec<IndexFile>, Unavailable> {
    let Some(page) = http.page(index, &format!("{name}/"), ACCEPT)? else { return Ok(Vec::new()) };
    let text = decode(&page.body);
    let parse = if text.trim_start().starts_with('{') { from_json } else { from_html };
    parse(name, &page.url, &text).ok_or_else(|| http.not_a_registry(&page))
}

fn from_json(name: &str, page: &Url, text: &str) -> Option<Vec<IndexFile>> {
    let files = serde_json::from_str::<Project>(text).ok()?.files.into_iter();
    let offered = files.filter_map(|file| {
        let link = IndexFile::from_link(name, page.join(&file.url).ok()?)?;
        let hashes = Hashes::parse(file.hashes.iter().map(|(kind, hex)| format!("{kind}:{hex}")));
        let yanked = file.yanked.is_some_and(|yanked| match yanked {
            Yanked::Flag(flag) => flag,
            Yanked::Reason(reason) => !reason.is_empty(),
        });
        let day = file.upload_time.as_deref().and_then(listing::day);
        let python = file.requires_python.unwrap_or_default();
        Some(IndexFile { hashes, size: file.size, yanked, day, python, ..link })
    });
    Some(offered.collect())
}

fn from_html(name: &str, page: &Url, text: &str) -> Option<Vec<IndexFile>> {
    // Some indexes leave the `>` of `data-requires-python` unescaped, so quotes count.
    static ANCHOR: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"<[aA]\s(?:"[^"]*"|'[^']*'|[^>"'])*>"#).ok());
    static HREF: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?i)\shref\s*=\s*["']?([^"'\s>]+)"#).ok());
    let href = HREF.as_ref()?;
    let offered = ANCHOR.as_ref()?.find_iter(text).filter_map(|anchor| {
        let target = href.captures(anchor.as_str())?[1].replace("&amp;", "&");
        let link = IndexFile::from_link(name, page.join(&target).ok()?)?;
        let python = anchor.as_str().split_once("data-requires-python=\"");
        let python = python.and_then(|(_, rest)| rest.split('"').next()).unwrap_or_default();
        let python = python.replace("&gt;", ">").replace("&lt;", "<");
        Some(IndexFile { yanked: anchor.as_str().contains("data-yanked"), python, ..link })
    });
    Some(offered.collect())
}
