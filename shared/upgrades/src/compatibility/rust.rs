//! Rust: the public items of a crate, by name. Modules are not told apart, because re-exports move
//! items between them.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use domain::PackageId;
use domain::upgrade::{BrokenUse, NoUpgrade};
use packages::version::allows;
use rayon::prelude::*;
use reach::syntax::{self, Syntax};
use regex::Regex;
use source::Tree;
use tree_sitter::Node;

use super::declarations::{Interface, Uses};
use super::tokens::{Tokens, is_word, words};
use super::{Comparison, read_all};
use crate::Catalog;

/// Bounds the nesting of modules and macros.
const MAX_DEPTH: usize = 32;

static GLOB_EXPORT: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?m)^pub use (\w+)::\*;"));
/// Lifetimes and module paths, which a release can rename with no effect on its users.
static SPELLING: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"<'\w+(, '\w+)*>| \+ '\w+|'\w+,? ?|\b[a-z_][a-z0-9_]*::"));

pub fn broken_uses(comparison: &Comparison) -> Result<Vec<BrokenUse>, NoUpgrade> {
    let package = &comparison.change.package;
    let name = package.name().replace('-', "_");
    let mut files = comparison.own_files(&["rs"]);
    files.retain(|(_, text)| comparison.change.is_direct && text.contains(&name));
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let of_release = |version| release_interface(comparison.catalog, package, version, &name);
    let (old, new) = (of_release(comparison.from)?, of_release(&comparison.change.to)?);
    let broken = |(path, text): &(String, String)| {
        let mut uses = uses(text, &name);
        // Members match by name alone, and a compatible release changes only those of hidden types.
        uses.members.retain(|_| comparison.change.is_major());
        old.broken(&new, path, &uses, false)
    };
    Ok(files.par_iter().flat_map(broken).collect())
}

/// The items of a release, with those of each crate that it re-exports whole.
fn release_interface(
    catalog: &Catalog,
    package: &PackageId,
    version: &str,
    krate: &str,
) -> Result<Interface, NoUpgrade> {
    let release = catalog.files(package, version)?;
    let root = release.read_text("src/lib.rs").unwrap_or_default();
    let mut all = interface(&release, krate);
    for (_, [other]) in GLOB_EXPORT.captures_iter(&root).map(|it| it.extract()) {
        if !root.contains(&format!("mod {other}")) {
            all = all.merge(interface(&dependency(catalog, package, version, other)?, krate));
        }
    }
    Ok(all.without_members_of_other_types())
}

/// The files of the newest release that `package` allows of the crate that its code calls `name`.
fn dependency(
    catalog: &Catalog,
    package: &PackageId,
    version: &str,
    name: &str,
) -> Result<Tree, NoUpgrade> {
    let unknown = || NoUpgrade::Unknown(format!("its items are in the crate {name}"));
    let listed = catalog.listing(package)?;
    let mut required = listed.iter().filter(|it| it.version == version).flat_map(|it| &it.requires);
    let required = required.find(|it| it.name.replace('-', "_") == name).ok_or_else(unknown)?;
    let other = PackageId::new(package.ecosystem().clone(), required.package());
    let releases = catalog.listing(&other)?;
    let fits = |version: &str| allows(other.ecosystem(), &required.range, version) == Some(true);
    catalog
        .files(&other, &releases.iter().rfind(|it| fits(&it.version)).ok_or_else(unknown)?.version)
}

fn uses(text: &str, krate: &str) -> Uses {
    let tokens = Tokens::of(&tree_sitter_rust::LANGUAGE.into(), text);
    let (mut in_paths, mut imported, mut has_glob) = (HashSet::new(), HashSet::new(), false);
    for (start, _) in
        tokens.words().filter(|(at, it)| it.text == krate && tokens.near(*at, 1) == "::")
    {
        let is_import = tokens.near(start, -1) == "use";
        let continues = |at: &usize| match tokens.near(*at, 0) {
            text if is_import => !matches!(text, ";" | ""),
            text => text == "::" || (is_word(text) && tokens.near(*at, -1) == "::"),
        };
        for at in (start + 1..).take_while(continues) {
            has_glob |= tokens.near(at, 0) == "*";
            imported.extend(is_import.then(|| tokens.near(at, 0)));
            in_paths.insert(at);
        }
    }
    let is_item = |at: usize, text: &str| {
        let is_plain = !matches!(tokens.near(at, -1), "." | "::");
        let is_imported = has_glob || imported.contains(text) || tokens.near(at, 1) == "!";
        let follows_module = tokens.near(at, -1) == "::" && imported.contains(tokens.near(at, -2));
        // After a type's name comes a member, not an item of the crate.
        let follows_type = !is_plain && tokens.near(at, -2).starts_with(char::is_uppercase);
        !follows_type && (in_paths.contains(&at) || (is_plain && is_imported) || follows_module)
    };
    let items = tokens.words().filter(|(at, it)| is_item(*at, it.text));
    let top_level = items.map(|(_, it)| (krate.to_owned(), it.text.to_owned(), it.line)).collect();
    Uses { top_level, members: tokens.members() }
}

fn interface(release: &Tree, krate: &str) -> Interface {
    let dir = if release.files_in("src").is_empty() { "" } else { "src" };
    let of_file = |(_, text): (String, String)| {
        let mut reader = Reader { krate, interface: Interface::default() };
        reader.file(&text, 0);
        reader.interface
    };
    let files = read_all(release, dir, |path| path.ends_with(".rs"));
    files.into_par_iter().map(of_file).reduce(Interface::default, Interface::merge)
}

struct Reader<'a> {
    krate: &'a str,
    interface: Interface,
}

impl Reader<'_> {
    fn file(&mut self, text: &str, depth: usize) {
        if let Some(tree) = syntax::parse(&tree_sitter_rust::LANGUAGE.into(), text) {
            self.items(Some(tree.root_node()), "", false, text, depth);
        }
    }

    /// With `are_public`, the items need no `pub`, as in a trait.
    fn items(
        &mut self,
        body: Option<Node>,
        owner: &str,
        are_public: bool,
        text: &str,
        depth: usize,
    ) {
        for item in body.filter(|_| depth < MAX_DEPTH).map(Syntax::parts).unwrap_or_default() {
            let is_public = are_public
                || item.part("visibility_modifier").is_some_and(|it| it.text(text) == "pub");
            let (name, body) = (item.field_text("name", text), item.field("body"));
            let signature = match item.kind() {
                "impl_item" => {
                    let owner =
                        words(item.field_text("type", text).split('<').next().unwrap_or_default())
                            .last();
                    self.items(
                        body,
                        owner.unwrap_or("_"),
                        item.field("trait").is_some(),
                        text,
                        depth + 1,
                    );
                    continue;
                }
                // Crates wrap items in macros such as `cfg_net! { … }`.
                "macro_invocation" if owner.is_empty() => {
                    let inner = item
                        .part("token_tree")
                        .and_then(|it| it.text(text).strip_prefix('{')?.strip_suffix('}'));
                    inner.into_iter().for_each(|inner| self.file(inner, depth + 1));
                    continue;
                }
                "use_declaration" if is_public => {
                    words(item.field_text("argument", text))
                        .for_each(|it| self.interface.re_export(self.krate, it));
                    continue;
                }
                "mod_item" => {
                    self.items(body, "", false, text, depth + 1);
                    "mod".to_owned()
                }
                "function_item" | "function_signature_item" => signature(item, text),
                "field_declaration" => item.field_text("type", text).to_owned(),
                "enum_variant" => format!("{name}{}", item.field_text("body", text)),
                "struct_item" | "enum_item" | "trait_item" => {
                    self.items(body, name, item.kind() != "struct_item", text, depth + 1);
                    type_signature(item, text)
                }
                "macro_definition" | "const_item" | "static_item" | "type_item" => String::new(),
                _ => continue,
            };
            if is_public || item.kind() == "macro_definition" {
                self.interface.add(self.krate, owner, name, &SPELLING.replace_all(&signature, ""));
            }
        }
    }
}

fn signature(function: Node, text: &str) -> String {
    let parameters = function.field("parameters").map(Syntax::parts).unwrap_or_default();
    let types = parameters.iter().filter_map(|it| match it.kind() {
        "self_parameter" => Some(it.text(text).trim_start_matches("mut ")),
        "parameter" => Some(it.field_text("type", text)),
        _ => None,
    });
    let result = function.field("return_type").map(|it| format!(" -> {}", it.text(text)));
    format!("fn({}){}", types.collect::<Vec<_>>().join(", "), result.unwrap_or_default())
}

/// Names what a user must cover: the variants in a `match`, or the methods in an implementation.
fn type_signature(item: Node, text: &str) -> String {
    let mut attributes = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|it| it.kind() == "attribute_item" || it.is_extra());
    let is_open = attributes.any(|it| it.text(text).contains("non_exhaustive"));
    let members = item.field("body").filter(|_| !is_open).map(Syntax::parts).unwrap_or_default();
    let required =
        members.iter().filter(|it| matches!(it.kind(), "enum_variant" | "function_signature_item"));
    let names: BTreeSet<&str> = required.map(|it| it.field_text("name", text)).collect();
    format!("{} {{{}}}", item.kind().trim_end_matches("_item"), Vec::from_iter(names).join(", "))
}
