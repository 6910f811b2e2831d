//! `yarn.lock`, of Yarn 1 and of Berry. The two differ in punctuation, so one line reader serves.

use std::collections::HashMap;

use domain::Scope;
use domain::inventory::{Dependency, Installed, Member, Origin};
use source::paths;

use super::package;
use super::spec::{self, Spec};
use crate::input::{Input, Unreadable};
use crate::lock::{self, Lock, edge};

#[derive(Default)]
struct Entry<'a> {
    /// The `name@range` requests that the entry resolves, separated by commas.
    header: &'a str,
    fields: HashMap<&'a str, &'a str>,
    /// Section, name and range.
    requirements: Vec<(&'a str, &'a str, &'a str)>,
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    if input.text.trim().is_empty() {
        return Err(Unreadable::new("it is empty"));
    }
    let entries = entries(input)?;
    let mut lock = Lock::default();
    let mut releases = HashMap::new();
    // By descriptor or bare name; None for the project's own packages.
    let mut answers: HashMap<String, Option<usize>> = HashMap::new();
    let mut places = Vec::new();
    for entry in &entries {
        let place = entry.own_folder(input).ok_or_else(|| {
            let copy = entry.copy(input);
            // Berry lists a patched package a second time.
            let key = (copy.package.clone(), copy.version.to_string());
            match copy.origin {
                Origin::Registry => *releases.entry(key).or_insert_with(|| lock.add(copy)),
                _ => lock.add(copy),
            }
        });
        let copy = place.as_ref().err().copied();
        for (name, range) in entry.descriptors() {
            answers.insert(descriptor(name, range), copy);
            match copy {
                Some(copy) => [name, &descriptor(name, range)]
                    .into_iter()
                    .for_each(|key| lock.register(key, copy)),
                None => drop(answers.insert(name.to_owned(), None)),
            }
        }
        places.push(place);
    }
    for (entry, place) in entries.iter().zip(places) {
        let edges = entry.edges(input, &answers, &mut lock);
        match place {
            Ok(dir) => lock.members.push(Member {
                name: Some(entry.source().0.to_owned()),
                dir,
                dependencies: edges,
            }),
            Err(copy) => lock.copies[copy].dependencies.get_or_insert_default().extend(edges),
        }
    }
    Ok(lock)
}

fn entries(input: &Input) -> Result<Vec<Entry<'_>>, Unreadable> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut section = "";
    let mut field_indent = None;
    for line in input.text.lines().map(str::trim_end) {
        let content = line.trim_start();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let invalid =
            |what: &str| input.error_in(line, format!("{what} at {}", input.at_slice(line)));
        let indent = line.len() - content.len();
        if indent == 0 {
            // YAML writes a very long key as `? key`, and its first field after `:`.
            if let Some(header) = content.strip_prefix("? ").or_else(|| content.strip_suffix(':')) {
                entries.push(Entry { header, ..Entry::default() });
                field_indent = None;
                continue;
            }
            if !content.starts_with(": ") {
                return Err(invalid("an entry was expected"));
            }
        }
        let entry = entries.last_mut().ok_or_else(|| invalid("a field has no entry"))?;
        let (key, value) = pair(content.trim_start_matches(": "));
        if indent == 0 || indent <= *field_indent.get_or_insert(indent) {
            entry.fields.insert(key, value);
            section = key;
        } else if matches!(section, "dependencies" | "optionalDependencies" | "peerDependencies") {
            entry.requirements.push((section, key, value));
        }
    }
    entries.retain(|entry| unquote(entry.header) != "__metadata");
    match entries.iter().find(|entry| !entry.fields.contains_key("version")) {
        Some(entry) => Err(input.error_in(
            entry.header,
            format!("the entry at {} has no version", input.at_slice(entry.header)),
        )),
        None => Ok(entries),
    }
}

/// Splits `key value` or `key: value`, either of which may be quoted.
fn pair(line: &str) -> (&str, &str) {
    let (key, value) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => line.split_once(char::is_whitespace).unwrap_or((line, "")),
    };
    (key.trim_end_matches(':'), unquote(value.trim_start_matches(':')))
}

fn unquote(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

/// Berry writes `npm:` before a plain range in some places only.
fn descriptor(name: &str, range: &str) -> String {
    let range = range.split_once("::").map_or(range, |(range, _parameters)| range);
    let plain = range.strip_prefix("npm:").filter(|_| Spec::parse(name, range).name == name);
    format!("{name}@{}", plain.unwrap_or(range))
}

impl<'a> Entry<'a> {
    fn field(&self, key: &str) -> &'a str {
        self.fields.get(key).copied().unwrap_or_default()
    }

    fn descriptors(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let requests = self.header.split(',').map(|request| spec::split_name(unquote(request)));
        requests.map(|(name, range)| (name, range.unwrap_or_default()))
    }

    /// The name and the reference that it was resolved from.
    fn source(&self) -> (&'a str, &'a str) {
        match spec::split_name(self.field("resolution")) {
            (name, Some(reference)) => (name, reference.split("::").next().unwrap_or(reference)),
            _ => self.descriptors().next().unwrap_or_default(),
        }
    }

    fn own_folder(&self, input: &Input) -> Option<String> {
        paths::join(input.dir(), self.source().1.strip_prefix("workspace:")?)
    }

    fn copy(&self, input: &Input) -> Installed {
        let (name, reference) = self.source();
        let spec = Spec::parse(name, reference);
        let origin = match spec.origin {
            Origin::Registry | Origin::Url if !self.field("resolved").is_empty() => {
                spec::origin(self.field("resolved"))
            }
            origin => origin,
        };
        let version = match self.field("version") {
            "0.0.0-use.local" => lock::unresolved(""),
            version => spec::locked_version(version),
        };
        let path = spec.path.split('#').next().filter(|path| !path.is_empty());
        Installed {
            origin,
            files_at: path.and_then(|path| paths::join(input.dir(), path)),
            hashes: spec::hashes(self.field("integrity")),
            ..lock::installed(package(spec.name), version, input.at_slice(self.header))
        }
    }

    fn edges(
        &self,
        input: &Input,
        answers: &HashMap<String, Option<usize>>,
        lock: &mut Lock,
    ) -> Vec<Dependency> {
        let mut edges = Vec::new();
        for &(section, name, range) in &self.requirements {
            let spec = Spec::parse(name, range);
            // A peer is whichever copy the dependant provides, so it makes nothing ship.
            let is_peer = section == "peerDependencies";
            let mut copies = match answers.get(&descriptor(name, range)).filter(|_| !is_peer) {
                Some(answer) => answer.iter().copied().collect(),
                None => lock.matching(name, spec.range),
            };
            if copies.is_empty() && section == "dependencies" && !answers.contains_key(name) {
                let copy =
                    lock.add_placeholder(package(spec.name), spec.range, input.at_slice(name));
                lock.copies[copy].origin = spec.origin;
                copies.push(copy);
            }
            let scope = if is_peer { Scope::Development } else { Scope::Production };
            let asked = super::asked(name, range);
            edges.extend(
                copies.into_iter().map(|copy| edge(name, copy, scope).asking(asked.clone())),
            );
        }
        edges
    }
}
