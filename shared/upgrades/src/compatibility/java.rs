//! Java: the public classes of a jar, with their fields and methods.

use std::collections::{BTreeSet, HashMap};

use cafebabe::descriptors::{FieldDescriptor, FieldType, ReturnDescriptor};
use cafebabe::{ClassAccessFlags, ClassFile, FieldAccessFlags, MethodAccessFlags};
use domain::upgrade::{BrokenUse, NoUpgrade};
use rayon::prelude::*;
use source::{Tree, paths};

use super::Comparison;
use super::declarations::{Interface, Uses};
use super::tokens::Tokens;

pub fn broken_uses(comparison: &Comparison) -> Result<Vec<BrokenUse>, NoUpgrade> {
    let files = comparison.own_files(&["java"]);
    let uses: Vec<(&String, Uses)> =
        files.par_iter().map(|(path, text)| (path, uses(text))).collect();
    let imported: BTreeSet<&str> =
        uses.iter().flat_map(|it| &it.1.top_level).map(|it| &*it.0).collect();
    let jar = |version| comparison.catalog.files(&comparison.change.package, version);
    let old = interface(&jar(comparison.from)?, &imported);
    if old.is_empty() {
        return Ok(Vec::new());
    }
    let new = interface(&jar(&comparison.change.to)?, &imported);
    Ok(uses.iter().flat_map(|(path, uses)| old.broken(&new, path, uses, true)).collect())
}

fn uses(text: &str) -> Uses {
    let tokens = Tokens::of(&tree_sitter_java::LANGUAGE.into(), text);
    let (mut by_class, mut whole) = (HashMap::new(), Vec::new());
    for (start, _) in tokens.words().filter(|(_, it)| it.text == "import") {
        let path = (1..)
            .map(|offset| tokens.near(start, offset))
            .take_while(|it| !matches!(*it, ";" | ""));
        let path: Vec<&str> = path.filter(|it| !matches!(*it, "." | "static")).collect();
        let class = path.iter().position(|it| it.starts_with(char::is_uppercase));
        match class {
            Some(class) => drop(by_class.insert(path[class], path[..class].join("."))),
            None => whole.push(path[..path.len().saturating_sub(1)].join(".")),
        }
    }
    let classes = tokens.words().filter(|(_, it)| it.text.starts_with(char::is_uppercase));
    let top_level = classes.flat_map(|(_, it)| {
        let packages = by_class.get(it.text).map_or(&whole[..], std::slice::from_ref);
        packages.iter().map(move |package| (package.clone(), it.text.to_owned(), it.line))
    });
    // A call without a receiver may be of an inherited or a statically imported method.
    let calls = tokens.words().filter(|(at, _)| tokens.near(*at, 1) == "(");
    let calls = calls.map(|(_, it)| (it.text.to_owned(), it.line));
    Uses {
        top_level: top_level.collect(),
        members: tokens.members().into_iter().chain(calls).collect(),
    }
}

fn interface(jar: &Tree, packages: &BTreeSet<&str>) -> Interface {
    let of_class = |path: &String| {
        let package = paths::parent(path).replace('/', ".");
        (path.ends_with(".class") && packages.contains(&*package)).then_some(())?;
        let bytes = jar.read(path).ok()?;
        let class = std::panic::catch_unwind(|| cafebabe::parse_class(&bytes).ok()).ok()??;
        class.access_flags.contains(ClassAccessFlags::PUBLIC).then(|| declared(&class, &package))
    };
    let classes = jar.files().par_iter().filter_map(|file| of_class(&file.path));
    classes.reduce(Interface::default, Interface::merge)
}

fn declared(class: &ClassFile, package: &str) -> Interface {
    let mut interface = Interface::default();
    let file_name = paths::file_name(&class.this_class);
    let (outer, name) = file_name.rsplit_once('$').unwrap_or(("", file_name));
    interface.add(package, outer, name, "class");
    let visible = FieldAccessFlags::PUBLIC | FieldAccessFlags::PROTECTED;
    for field in class.fields.iter().filter(|it| it.access_flags.intersects(visible)) {
        interface.add(package, name, &field.name, &type_name(&field.descriptor));
    }
    let visible = MethodAccessFlags::PUBLIC | MethodAccessFlags::PROTECTED;
    let is_written = |flags: MethodAccessFlags| {
        flags.intersects(visible) && !flags.contains(MethodAccessFlags::SYNTHETIC)
    };
    for method in class.methods.iter().filter(|it| is_written(it.access_flags)) {
        let parameters: Vec<String> = method.descriptor.parameters.iter().map(type_name).collect();
        let result = match &method.descriptor.return_type {
            ReturnDescriptor::Return(result) => type_name(result),
            ReturnDescriptor::Void => "void".to_owned(),
        };
        let member = if method.name == "<init>" { name } else { &method.name };
        interface.add(package, name, member, &format!("{result} ({})", parameters.join(", ")));
    }
    interface
}

fn type_name(descriptor: &FieldDescriptor) -> String {
    let name = match &descriptor.field_type {
        FieldType::Object(class) => paths::file_name(class).replace('$', "."),
        FieldType::Integer => "int".to_owned(),
        primitive => format!("{primitive:?}").to_lowercase(),
    };
    name + &"[]".repeat(descriptor.dimensions.into())
}
