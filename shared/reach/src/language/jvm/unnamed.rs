//! Classes that run although no code names them: service providers, components that a container
//! scans for, and what resources, strings and generated code refer to.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use domain::Scope;
use regex::bytes::Regex;
use source::paths;

use super::contents::{self, bytes_regex};
use super::{class_path, knowledge};
use crate::facts::{MODULE_BODY, Op, Pattern};
use crate::index::{Code, FileRef, PROJECT, UnitId, World, unit_for};
use crate::language::nominal::{Specifier, Strength, keys};
use crate::language::syntax::listed;
use crate::language::{Configured, Place, Reference};

const MANIFEST: &str = "META-INF/MANIFEST.MF";
const SERVICES: &str = "META-INF/services/";
/// No program takes the name of a class from these.
const INERT_EXTENSIONS: &str = "class java kt kts gradle md adoc rst html htm css js map png jpg jpeg gif svg ico \
    ttf woff woff2 pdf zip gz jar war so dll dylib pro lockfile iml kotlin_module kotlin_metadata kotlin_builtins sf rsa";
const INERT_NAMES: &str = "pom.xml pom.properties MANIFEST.MF INDEX.LIST LICENSE LICENSE.txt NOTICE NOTICE.txt DEPENDENCIES";
/// The project's code that a build generates from its resources, and that uses no package.
const HARMLESS_GENERATED: &str = "R BuildConfig Manifest";

static CLASS_NAME: LazyLock<Regex> =
    LazyLock::new(|| bytes_regex(r"(?-u)[A-Za-z_]\w*(?:\.[\w$]+)+"));
static WHOLE_PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| bytes_regex(r"(?-u)\bimport\s+([\w.]+)\.\*"));
/// The rest of a build file names packages, which is no sign of use.
static MAIN_CLASS: LazyLock<Regex> =
    LazyLock::new(|| bytes_regex(r"(?i-u)(?:main|start|agent)[-._]?class"));
/// How an expression in a page, or a script for the JVM, reaches a class.
static USES_A_CLASS: LazyLock<Regex> =
    LazyLock::new(|| bytes_regex(r"(?-u)\bT\(|\bJava\.type\(|\bnew (?:\w+\.){2,}[A-Z]"));

pub fn configured(world: &World, unit: UnitId) -> Vec<Configured> {
    let Some(code) = world.code(unit) else { return Vec::new() };
    if unit == PROJECT {
        let named = world.other_files().iter().flat_map(|path| {
            let found = named_by_project(world, &code, path).into_iter();
            found.map(move |(line, place)| Configured { at: Some((path.clone(), line)), place })
        });
        return named.collect();
    }
    let is_whole = is_wholly_used(world, unit, &code);
    let marked = (!is_whole).then(|| contents::marked(&code));
    let mut places = classes(&code, unit, |path| {
        path.starts_with("org/slf4j/impl/")
            || marked.as_ref().is_none_or(|it| it.components.contains(path))
    });
    for path in code.files().filter(|path| is_resource(path)) {
        // Linked code that looks for a service names it, and is followed from there.
        let service = path.strip_prefix(SERVICES).map(|service| named(world, service));
        let is_in_jar =
            |place: &Place| matches!(place, Place::Member { file, .. } if file.unit != PROJECT);
        if !service.is_some_and(|places| places.iter().any(is_in_jar)) {
            places.extend(named_in(world, &code, path).into_iter().map(|(_, place)| place));
        }
    }
    let is_started = |line: &str| {
        line.contains("Premain-Class")
            || line.contains("Agent-Class")
            || (line.contains("Main-Class") && is_launched(world, unit))
    };
    let started =
        named_on(world, &code, MANIFEST, |line| is_started(&String::from_utf8_lossy(line)));
    places.extend(started.into_iter().map(|(_, place)| place));
    places.into_iter().map(|place| Configured { at: None, place }).collect()
}

fn named_by_project(world: &World, code: &Code, path: &str) -> Vec<(u32, Place)> {
    let (name, extension) = (paths::file_name(path), paths::extension(path));
    if is_resource(path) {
        named_in(world, code, path)
    } else if listed("pom.xml MANIFEST.MF", name) || listed("gradle kts", extension) {
        named_on(world, code, path, |line| MAIN_CLASS.is_match(line))
    } else if listed("html htm js", extension) {
        named_on(world, code, path, |line| USES_A_CLASS.is_match(line))
    } else {
        Vec::new()
    }
}

/// Whether a script, a container or a setting names the package's jar.
fn is_launched(world: &World, unit: UnitId) -> bool {
    let artifact = world.installed(unit).package.name().rsplit(':').next().unwrap_or_default();
    let jar = bytes_regex(&format!(r"{}[^\s/]*\.jar", regex::escape(artifact)));
    let mut resources = world.other_files().iter().filter(|path| is_resource(path));
    resources.any(|path| world.tree().read(path).is_ok_and(|bytes| jar.is_match(&bytes)))
}

fn is_resource(path: &str) -> bool {
    let is_listing = ["META-INF/native-image/", "META-INF/proguard/", "META-INF/maven/"]
        .iter()
        .any(|folder| path.contains(folder));
    !is_listing
        && !listed(INERT_NAMES, paths::file_name(path))
        && (path.contains(SERVICES)
            || !listed(INERT_EXTENSIONS, &paths::extension(path).to_ascii_lowercase()))
}

fn classes(code: &Code, unit: UnitId, keep: impl Fn(&str) -> bool) -> Vec<Place> {
    let all = contents::class_files(code).filter(|path| keep(path));
    all.map(|path| class_path::class(FileRef::new(unit, path))).collect()
}

fn is_wholly_used(world: &World, unit: UnitId, code: &Code) -> bool {
    let copy = world.installed(unit);
    let name = copy.package.name();
    // An application that was packed together with its libraries.
    let is_application = copy.files_at.is_some()
        && (code
            .files_starting("META-INF/maven/")
            .filter(|path| path.ends_with("/pom.properties"))
            .count()
            > 1
            || code.text(MANIFEST).is_ok_and(|text| text.contains("Main-Class:")));
    let files = world.shipped_files().iter().chain(world.other_files());
    let extensions: HashSet<&str> = files.map(|path| paths::extension(path)).collect();
    is_application
        || knowledge::is_server(name.rsplit(':').next().unwrap_or(name))
        || extensions.iter().any(|extension| knowledge::is_used_by_generated_code(name, extension))
        || (world.is_direct(unit) && imports_generated_code(world))
}

/// Whether the project imports a class of its own namespace that neither it nor a package has.
fn imports_generated_code(world: &World) -> bool {
    let directory = class_path::directory(world);
    let top = |name: &'_ str| name.match_indices('.').nth(1).map(|(at, _)| name[..at].to_owned());
    let own: HashSet<String> = directory.names().filter_map(top).collect();
    // A jar that cannot lead to the flaw is not linked, but may share the project's namespace.
    let is_in_a_jar = |name: &str| {
        let file = format!("{}.class", name.replace('.', "/"));
        (0..world.project().copies.len())
            .filter_map(|it| world.code(unit_for(it)))
            .any(|it| it.has(&file))
    };
    let mut sources = directory.files.iter().filter(|path| !path.ends_with(".class"));
    sources.any(|path| {
        let file = FileRef::new(PROJECT, path);
        let Some(facts) = world.facts(&file) else { return false };
        facts.function(MODULE_BODY).steps.iter().any(|step| {
            let Op::Import { specifier, .. } = step.op else { return false };
            let name = facts.name(specifier);
            Specifier::parse(name).is_exact()
                && top(name).is_some_and(|top| own.contains(&top))
                && !name.split('.').any(|part| listed(HARMLESS_GENERATED, part))
                && *world.resolve(&file, name) == [Place::Foreign]
                && directory.owners(world, name).is_empty()
                && !is_in_a_jar(name)
        })
    })
}

/// The classes that a resource names, each with its line. It may be binary, as Log4j's list of
/// plug-ins is, where a length can read as a first letter.
fn named_in(world: &World, code: &Code, path: &str) -> Vec<(u32, Place)> {
    named_on(world, code, path, |_| true)
}

fn named_on(
    world: &World,
    code: &Code,
    path: &str,
    counts: impl Fn(&[u8]) -> bool,
) -> Vec<(u32, Place)> {
    let Ok(bytes) = code.bytes(path) else { return Vec::new() };
    let is_utf16 = bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]);
    let bytes = if is_utf16 { source::decode(&bytes).into_bytes() } else { bytes };
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    let lines = (1..).zip(bytes.split(|byte| *byte == b'\n'));
    for (line, text) in lines.filter(|(_, text)| counts(text)) {
        for import in WHOLE_PACKAGE.captures_iter(text) {
            let package = String::from_utf8_lossy(&import[1]);
            let classes = class_path::resolve(world, &FileRef::new(PROJECT, ""), &package);
            found.extend(only_classes(classes).into_iter().map(|place| (line, place)));
        }
        for name in
            CLASS_NAME.find_iter(text).filter_map(|name| str::from_utf8(name.as_bytes()).ok())
        {
            if seen.insert(name) {
                let places = [name, &name[1..]].into_iter().flat_map(|name| named(world, name));
                found.extend(places.map(|place| (line, place)));
            }
        }
    }
    found
}

/// The shipped classes that a full name starts with.
fn named(world: &World, name: &str) -> Vec<Place> {
    let specifier = Specifier::quoted(name).to_string();
    only_classes(class_path::resolve(world, &FileRef::new(PROJECT, ""), &specifier))
}

fn only_classes(places: Vec<Place>) -> Vec<Place> {
    let class = |place| match place {
        Place::Member { file, mut path } => {
            path.truncate(1);
            Some(Place::Member { file, path })
        }
        _ => None,
    };
    places.into_iter().filter_map(class).collect()
}

fn shipped_jars(world: &World) -> impl Iterator<Item = (UnitId, Arc<Code>)> {
    let shipped =
        world.package_units().filter(|unit| world.installed(*unit).scope == Scope::Production);
    shipped.filter_map(|unit| Some((unit, world.code(unit)?)))
}

/// The class that a string or a class literal names, with its providers if it is a service.
pub fn reference(world: &World, from: &FileRef, word: &str) -> Option<Reference> {
    let word = word.trim_start_matches('/').trim_start_matches(SERVICES);
    let mut places = match Specifier::parse(word).strength {
        Strength::Optional => only_classes(world.resolve(from, word).to_vec()),
        Strength::Quoted => named(world, &word[1..]),
        Strength::Sure if word.contains(['.', '/']) => named(world, &word.replace('/', ".")),
        Strength::Sure => return None,
    };
    let Place::Member { file, path } = places.first()?.clone() else { return None };
    if Specifier::parse(word).strength == Strength::Optional {
        // Source hands a class to a mapper, which makes a value for each field.
        let path = [path, vec![keys::field(keys::FILL)]].concat();
        places.push(Place::Member { file: file.clone(), path });
    }
    if let Some(class) = file.path.strip_suffix(".class") {
        let list = format!("{SERVICES}{}", class.replace('/', "."));
        for (_, code) in shipped_jars(world).filter(|(_, code)| code.has(&list)) {
            places.extend(named_in(world, &code, &list).into_iter().map(|(_, place)| place));
        }
    }
    Some(Reference { module: places.remove(0), member: None, companions: places })
}

/// The project's own classes need no match, since all of them count anyway.
pub fn matching(world: &World, pattern: &Pattern) -> Vec<Place> {
    let in_jar = |(unit, code): (UnitId, Arc<Code>)| {
        if pattern.constant() == Some(keys::SERIALIZABLE) {
            let marked = contents::marked(&code);
            return classes(&code, unit, |path| marked.serializable.contains(path));
        }
        let names = contents::class_names(&code);
        let found = names.iter().filter(|(name, _)| pattern.matches(name));
        found.map(|(_, path)| class_path::class(FileRef::new(unit, path))).collect()
    };
    shipped_jars(world).flat_map(in_jar).collect()
}
