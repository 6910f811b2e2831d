//! The npm packages that a page loads from another host, known by the shape of their address.

use std::sync::LazyLock;

use domain::inventory::Installed;
use domain::{Ecosystem, PackageId};
use regex::Regex;
use source::paths;

use crate::input::Input;
use crate::layout::is_one_of;
use crate::lock;

const PAGES: &str =
    "html htm jinja jinja2 j2 ejs hbs njk twig erb liquid tmpl gohtml jsp cshtml ftl";
/// Hosts add `.js` to these, and npm does not.
const SUFFIXED: &str =
    "angular backbone dojo ember handlebars lodash moment mustache three underscore";

/// The address without its host.
static SCRIPT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?i)<script\s[^<>]*?\bsrc\s*=\s*["']?(?:https?:)?//[^/\s"'>]+(/[^\s"'>?#]*)"#)
        .ok()
});
/// As in `/name@1.2`, `/name/1.2.3/` and `/name-1.2.3.min.js`.
static RELEASE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let name = r"/((?:@[\w.-]+/)?[A-Za-z][\w.-]*?)";
    let number = r"\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)[.\d]*\d)?";
    Regex::new(&format!(r"{name}(?:@v?([^/]+)|/v?({number})/|-({number})(?:\.\w+)*\.js$)")).ok()
});

pub fn is_page(path: &str) -> bool {
    is_one_of(paths::extension(path), PAGES)
}

pub fn read(input: &Input) -> Vec<Installed> {
    let scripts = SCRIPT.iter().flat_map(|script| script.captures_iter(&input.text));
    scripts.filter_map(|script| copy(script.get(1)?.as_str(), input)).collect()
}

fn copy(address: &str, input: &Input) -> Option<Installed> {
    let release = RELEASE.as_ref()?.captures(address)?;
    let written = release[1].to_ascii_lowercase();
    let name = match (written.as_str(), written.trim_end_matches("js").trim_end_matches('.')) {
        ("twitter-bootstrap", _) => "bootstrap",
        ("jqueryui" | "ui", _) => "jquery-ui",
        (_, bare) if is_one_of(bare, SUFFIXED) => bare,
        (name, _) => name,
    };
    let asked = release.iter().skip(2).flatten().next()?.as_str();
    let pin = if asked.split('.').count() >= 3 { asked } else { "" };
    let version = lock::pin_or_range(&Ecosystem::Npm, pin, asked);
    Some(lock::installed(PackageId::new(Ecosystem::Npm, name), version, input.at_slice(address)))
}
