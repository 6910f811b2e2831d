//! Turns a name into specifiers. One file cannot tell what a name means, so a specifier lists the
//! scopes to search.

use std::fmt;

use rustc_hash::FxHashMap;

use super::keys;
use super::shape::Import;

/// A name with its candidate scopes. Facts store it as text, like `?Reader.open|^a.Main|=a|*b.io`.
#[derive(Debug, PartialEq)]
pub struct Specifier<'s> {
    pub certainty: Certainty,
    /// A dotted name, whose last part may be a method's key.
    pub name: &'s str,
    /// The scopes to search, nearest first, before the name is treated as a full name.
    pub scopes: Vec<(ScopeKind, &'s str)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    /// The name refers to a definition, even if that cannot be found.
    Sure,
    /// The name may also be a member or a variable.
    Optional,
    /// The name comes from a string, which does not make a development package ship.
    Quoted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScopeKind {
    /// A class with its bases.
    Class,
    Namespace,
    Wildcard,
}

const CERTAINTIES: [(char, Certainty); 2] = [('?', Certainty::Optional), ('!', Certainty::Quoted)];
const SCOPES: [(char, ScopeKind); 3] =
    [('^', ScopeKind::Class), ('=', ScopeKind::Namespace), ('*', ScopeKind::Wildcard)];

impl<'s> Specifier<'s> {
    pub fn parse(text: &'s str) -> Self {
        let marked = CERTAINTIES
            .iter()
            .find_map(|(mark, certainty)| Some((text.strip_prefix(*mark)?, *certainty)));
        let (text, certainty) = marked.unwrap_or((text, Certainty::Sure));
        let mut parts = text.split('|');
        let name = parts.next().unwrap_or_default();
        let scope = |part: &'s str| {
            SCOPES.iter().find_map(|(mark, kind)| Some((*kind, part.strip_prefix(*mark)?)))
        };
        Self { certainty, name, scopes: parts.filter_map(scope).collect() }
    }

    pub fn quoted(name: &'s str) -> Self {
        Self { certainty: Certainty::Quoted, name, scopes: Vec::new() }
    }

    /// Whether this is a full name that must exist.
    pub fn is_exact(&self) -> bool {
        self.certainty == Certainty::Sure && self.scopes.is_empty()
    }
}

impl fmt::Display for Specifier<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (mark, _) in CERTAINTIES.iter().filter(|(_, certainty)| *certainty == self.certainty) {
            write!(f, "{mark}")?;
        }
        f.write_str(self.name)?;
        for (kind, scope) in &self.scopes {
            for (mark, _) in SCOPES.iter().filter(|(_, marked)| marked == kind) {
                write!(f, "|{mark}{scope}")?;
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Names<'t> {
    sees_outer_namespaces: bool,
    pub namespace: String,
    /// The full names of the classes around the current node, innermost last.
    pub classes: Vec<String>,
    /// The imported paths by alias. Overloads of one function can come from several paths.
    aliases: FxHashMap<&'t str, Vec<String>>,
    wildcards: Vec<String>,
}

impl<'t> Names<'t> {
    pub fn new(sees_outer_namespaces: bool) -> Self {
        Self { sees_outer_namespaces, ..Self::default() }
    }

    /// Records an import, and returns the specifier that the statement itself refers to.
    pub fn import(&mut self, Import { path, alias }: Import<'t>) -> String {
        let path = path.trim_start_matches('.').to_owned();
        match alias {
            Some(alias) => {
                self.aliases.entry(alias).or_default().push(path.clone());
                path
            }
            None => {
                let all = format!("?|*{path}");
                self.wildcards.push(path);
                all
            }
        }
    }

    pub fn is_imported(&self, name: &str) -> bool {
        self.aliases.contains_key(head(name))
    }

    /// The full name of something that is defined here.
    pub fn qualify(&self, name: &str) -> String {
        join(self.classes.last().unwrap_or(&self.namespace), name)
    }

    /// The specifiers for a name. All of them count, not only the first that resolves.
    pub fn specifiers(&self, name: &str, certainty: Certainty) -> Vec<String> {
        if let Some(full) = name.strip_prefix('.') {
            return vec![full.to_owned()];
        }
        let classes = self.classes.iter().rev().map(|class| (ScopeKind::Class, class.as_str()));
        let mut scopes: Vec<_> = classes.collect();
        let head = head(name);
        if let Some(paths) = self.aliases.get(head) {
            // A nested class hides an imported one.
            let nested = (!scopes.is_empty())
                .then(|| Specifier { certainty: Certainty::Optional, name, scopes }.to_string());
            return paths
                .iter()
                .map(|path| format!("{path}{}", &name[head.len()..]))
                .chain(nested)
                .collect();
        }
        let outer = std::iter::successors(Some(self.namespace.as_str()), |inner| {
            Some(inner.rsplit_once('.').filter(|_| self.sees_outer_namespaces)?.0)
        });
        scopes.extend(outer.map(|namespace| (ScopeKind::Namespace, namespace)));
        scopes.extend(self.wildcards.iter().map(|path| (ScopeKind::Wildcard, path.as_str())));
        vec![Specifier { certainty, name, scopes }.to_string()]
    }
}

pub fn head(name: &str) -> &str {
    keys::bare(name.split('.').next().unwrap_or(name))
}

pub fn last(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

pub fn join(scope: &str, name: &str) -> String {
    if scope.is_empty() || name.is_empty() {
        [scope, name].concat()
    } else {
        format!("{scope}.{name}")
    }
}

/// Converts a name in any language's spelling to a dotted one without type arguments. A leading dot
/// marks a full name. Returns `None` for other text, such as an array's or a function's type.
pub fn dotted(text: &str) -> Option<String> {
    let mut depth = 0_u32;
    let outside = text.chars().filter(|letter| {
        depth += u32::from(*letter == '<');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(u32::from(*letter == '>'));
        is_outside && *letter != '?' && *letter != '`'
    });
    let outside: String = outside.collect();
    // Annotations and keywords come before the name.
    let name = outside
        .split_whitespace()
        .last()?
        .replace("global::", ".")
        .replace("::", ".")
        .replace('\\', ".");
    let is_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$' | '.');
    name.chars().all(is_name).then_some(name)
}
