//! The code in templates, which reads members by name.

use std::sync::LazyLock;

use regex::Regex;
use source::paths;

use crate::index::Code;
use crate::language::syntax::listed;

const DELIMITED: &str = "html htm jinja jinja2 j2 ejs hbs handlebars njk twig liquid mustache tmpl tpl \
    gohtml gotmpl gotxt";
/// A package's files of these kinds are rarely templates.
const GENERAL: &str = "txt xml";
/// No delimiter marks their code.
const UNDELIMITED: &str = "pug jade vm vtl ftl ftlh";

/// Between delimiters, or in one of Angular's bindings.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"(?s)\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|[#$!]\{.*?\}|(?:[\])]|\*\w+)="[^"]*""#)
});
static MEMBER: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"\.[\p{L}_][\w$]*"));

pub fn is_template(extension: &str) -> bool {
    [DELIMITED, GENERAL, UNDELIMITED].iter().any(|list| listed(list, extension))
}

/// Slices of the text.
pub fn code_in<'t>(text: &'t str, extension: &str) -> Vec<&'t str> {
    match listed(UNDELIMITED, extension) {
        true => vec![text],
        false => CODE.find_iter(text).map(|code| code.as_str()).collect(),
    }
}

pub fn members_in(text: &str) -> impl Iterator<Item = &str> {
    code_in(text, "").into_iter().flat_map(members)
}

fn members(code: &str) -> impl Iterator<Item = &str> {
    MEMBER.find_iter(code).map(|member| &member.as_str()[1..])
}

/// The distinct members that a package's own templates read.
pub fn members_in_package(code: &Code) -> Vec<String> {
    let mut names = Vec::new();
    for path in code.shipped_files() {
        let extension = paths::extension(path);
        if is_template(extension) && !listed(GENERAL, extension) {
            let text = code.text(path).unwrap_or_default();
            names
                .extend(code_in(&text, extension).into_iter().flat_map(members).map(str::to_owned));
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}
