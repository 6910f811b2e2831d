//! Extracts the code in templates, and the member names that it reads.

use std::sync::LazyLock;

use regex::Regex;
use source::paths;

use crate::index::Code;
use crate::language::syntax::listed;

const DELIMITED: &str = "html htm jinja jinja2 j2 ejs hbs handlebars njk twig liquid mustache tmpl tpl \
    gohtml gotmpl gotxt";
/// Extensions that are rarely templates when they are in a package.
const GENERAL: &str = "txt xml";
/// Extensions of templates whose code has no delimiters.
const UNDELIMITED: &str = "pug jade vm vtl ftl ftlh";

/// Each opener with its closer. The last two are Angular's bindings.
const DELIMITERS: [(&str, &str); 6] = [
    (r"\{\{", "}}"),
    (r"\{%", "%}"),
    ("<%", "%>"),
    (r"[#$!]\{", "}"),
    (r#"[\])]=""#, "\""),
    (r#"\*\w+=""#, "\""),
];

static OPENERS: LazyLock<[Regex; 6]> = LazyLock::new(|| DELIMITERS.map(|it| crate::regex(it.0)));
static MEMBER: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"\.[\p{L}_][\w$]*"));

pub fn is_template(extension: &str) -> bool {
    [DELIMITED, GENERAL, UNDELIMITED].iter().any(|list| listed(list, extension))
}

/// The slices of a template that are code.
pub fn code_in<'t>(text: &'t str, extension: &str) -> Vec<&'t str> {
    if listed(UNDELIMITED, extension) {
        return vec![text];
    }
    // A single regular expression would scan to the end again at each opener that is never closed.
    let mut found = Vec::new();
    for (opener, (_, closer)) in OPENERS.iter().zip(DELIMITERS) {
        let mut rest = text;
        while let Some((code, after)) =
            opener.find(rest).and_then(|it| rest[it.end()..].split_once(closer))
        {
            found.push(code);
            rest = after;
        }
    }
    found
}

fn members(code: &str) -> impl Iterator<Item = &str> {
    MEMBER.find_iter(code).map(|member| &member.as_str()[1..])
}

/// A package's own templates.
#[derive(Default)]
pub struct Templates {
    /// The distinct members that the templates read.
    pub members: Vec<String>,
    /// The templates that cannot be read, each with the cause.
    pub unread: Vec<(String, String)>,
}

impl Templates {
    pub fn of(code: &Code) -> Self {
        let mut found = Self::default();
        for path in code.shipped_files() {
            let extension = paths::extension(path);
            if !is_template(extension) || listed(GENERAL, extension) {
                continue;
            }
            match code.text(path) {
                Ok(text) => {
                    let names = code_in(&text, extension).into_iter().flat_map(members);
                    found.members.extend(names.map(str::to_owned));
                }
                Err(error) => found.unread.push((path.to_owned(), error.to_string())),
            }
        }
        found.members.sort_unstable();
        found.members.dedup();
        found
    }
}
