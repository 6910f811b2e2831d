//! The npm packages that pages, scripts and import maps load by URL, recognised by the URL's
//! pattern.

use std::sync::LazyLock;

use domain::inventory::{Candidates, Installed};
use domain::{Ecosystem, PackageId};
use regex::Regex;
use source::paths;

use super::{Found, Reader, standalone};
use crate::input::Input;
use crate::layout::is_one_of;
use crate::lock;

const PAGES: &str = "html htm xhtml jinja jinja2 j2 ejs hbs handlebars mustache njk twig erb haml \
    slim liquid tmpl tpl gohtml templ jsp cshtml razor aspx ftl ftlh vm pug jade php phtml heex \
    vue svelte astro mako";
const SCRIPTS: &str = "js jsx mjs cjs ts tsx mts cts";
/// Server code can write a script's address into a page.
const SERVER_CODE: &str = "py rb";
/// Hosts add `.js` to these, and npm does not.
const SUFFIXED: &str =
    "angular backbone dojo ember handlebars lodash moment mustache three underscore";
/// How far before an address its tag or keyword is looked for.
const CONTEXT_BYTES: usize = 300;

/// A quoted address on another host, or a specifier of Deno: its origin, and its path.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"["'`=]((?:https?:)?//[A-Za-z0-9.-]+(?::\d+)?/|npm:/?|jsr:/?)([^\s"'`<>?#]*)"#)
});
/// Matches the text that precedes a script's URL.
static LOADS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(concat!(
        r"(?i-u)(?:\b(?:from|import|require|importScripts|javascript_include_tag)\s*\(?",
        r"|(?u:<script\s[^<>]*|\n\s*%?script[ ({][^\n]*)\bsrc\s*[=:]?)\s*$",
    ))
});
static IMPORT_MAP: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?is)<script[^<>]*importmap.*?</script"));
/// As in `/name@1.2`, `/name/1.2.3/` and `/name-1.2.3.min.js`.
static RELEASE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[/:*]((?:@[\w.-]+/)?[A-Za-z][\w.-]*?)";
    let number = r"\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)[.\d]*\d)?";
    crate::regex(&format!(r"{name}(?:@v?([^/]+)|/v?({number})/|-({number})(?:\.\w+)*\.js$)"))
});
/// A line of Rails' import map for a file that it has downloaded.
static PINNED: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"(?m)^\s*pin\s+["']((?:@[\w.-]+/)?[\w.-]+).*#.*?(@\d\S*)"#));

pub(super) fn reader(path: &str) -> Option<Reader> {
    let extension = paths::extension(path).to_ascii_lowercase();
    let is_read = [PAGES, SCRIPTS, SERVER_CODE].iter().any(|list| is_one_of(&extension, list));
    (is_read || is_import_map(path)).then_some(read)
}

fn is_import_map(path: &str) -> bool {
    let name = paths::file_name(path).to_ascii_lowercase().replace(['-', '_'], "");
    let is_json = is_one_of(paths::extension(&name), "json jsonc importmap");
    (is_json && (name.starts_with("deno.") || name.contains("importmap"))) || name == "importmap.rb"
}

fn read(input: &Input) -> Found {
    let (text, is_map, mut found) = (&input.text, is_import_map(&input.path), Found::default());
    let maps =
        LazyLock::new(|| IMPORT_MAP.find_iter(text).map(|it| it.range()).collect::<Vec<_>>());
    for address in ADDRESS.captures_iter(text) {
        let (Some(origin), Some(path)) = (address.get(1), address.get(2)) else { continue };
        let quote = origin.start() - 1;
        let before = &text[text.floor_char_boundary(quote.saturating_sub(CONTEXT_BYTES))..quote];
        let is_loaded =
            is_map || LOADS.is_match(before) || maps.iter().any(|map| map.contains(&quote));
        let is_script = is_one_of(paths::extension(path.as_str()), "js mjs");
        let is_schema = before.trim_end_matches([' ', ':', '"']).ends_with("$schema");
        if (is_loaded || (is_script && origin.as_str().contains("//"))) && !is_schema {
            add(&mut found, input, (origin.as_str(), path.as_str()), is_loaded);
        }
    }
    if is_map {
        for (_, [name, version]) in PINNED.captures_iter(text).map(|pin| pin.extract()) {
            found.copies.extend(release(&format!("/{name}{version}"), input, name).map(standalone));
        }
    }
    found
}

fn add(found: &mut Found, input: &Input, (origin, path): (&str, &str), is_loaded: bool) {
    let at = input.at_slice(origin);
    let is_module = !path.ends_with(".js") || path.contains("npm:");
    match (origin.trim_end_matches('/'), release(&format!("/{path}"), input, origin)) {
        ("jsr:", _) => {
            let cause = format!("it imports {path} from JSR, which may bring npm packages");
            found.note(Ecosystem::Npm, Candidates::Unshipped, &at, cause);
        }
        ("npm:", Some(copy)) => found.copies.push(copy),
        ("npm:", None) => {
            let parts = path.split('/').take(1 + usize::from(path.starts_with('@')));
            let package = PackageId::new(Ecosystem::Npm, &parts.collect::<Vec<_>>().join("/"));
            found.copies.push(lock::installed(package, lock::unresolved(""), at));
        }
        (_, Some(copy)) => {
            if is_module {
                let cause = format!("the host chooses the dependencies of {}", copy.label());
                found.note(Ecosystem::Npm, Candidates::Unshipped, &at, cause);
            }
            found.copies.push(standalone(copy));
        }
        (_, None) if is_loaded && !path.is_empty() => {
            let cause = format!("it loads /{path} from another host, with no version");
            found.note(Ecosystem::Npm, Candidates::Named(names_in(path)), &at, cause);
        }
        _ => {}
    }
}

/// The names that a package at this path could have.
pub fn names_in(path: &str) -> Vec<String> {
    let parts: Vec<&str> = path.split('/').collect();
    let scoped =
        parts.windows(2).filter(|pair| pair[0].starts_with('@')).map(|pair| pair.join("/"));
    let stems = parts.iter().flat_map(|part| {
        let cuts = part.match_indices(['.', '-']).map(|(at, _)| &part[..at]);
        cuts.chain([*part]).map(npm_name)
    });
    scoped.chain(stems).collect()
}

/// The npm name of a library that another CDN lists under a different name.
pub fn npm_name(written: &str) -> String {
    let written = written.to_ascii_lowercase();
    match (written.as_str(), written.trim_end_matches("js").trim_end_matches('.')) {
        ("twitter-bootstrap", _) => "bootstrap",
        ("jqueryui" | "ui", _) => "jquery-ui",
        (_, bare) if is_one_of(bare, SUFFIXED) => bare,
        (name, _) => name,
    }
    .to_owned()
}

/// `place` is a slice of the input.
pub fn release(address: &str, input: &Input, place: &str) -> Option<Installed> {
    let release = RELEASE.captures(address)?;
    let asked = release.iter().skip(2).flatten().next()?.as_str();
    let pin = if asked.split('.').count() >= 3 { asked } else { "" };
    let version = lock::pin_or_range(&Ecosystem::Npm, pin, asked);
    let package = PackageId::new(Ecosystem::Npm, &npm_name(&release[1]));
    Some(lock::installed(package, version, input.at_slice(place)))
}
