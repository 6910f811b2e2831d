//! Packages that a single file requests: in a script's header, LibMan's list, or a Maven plug-in's
//! settings. Python script headers are read in `python::script`.

use std::sync::LazyLock;

use domain::inventory::{Candidates, Installed};
use domain::{Ecosystem, PackageId};
use regex::Regex;
use source::paths;

use super::{Found, Reader, addresses, standalone};
use crate::input::Input;
use crate::layout::is_one_of;
use crate::lock;

/// JBang, Groovy, Kotlin scripts, Scala CLI and Ammonite.
static JVM_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?m)^[ \t]*(?://DEPS |@Grab|@file:DependsOn|//> using (?:dep|lib)|import \$ivy).*",
    )
});
static COORDINATES: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(concat!(
        r#"([\w-]+(?:\.[\w-]+)*)(?::+|["'],\s*module\s*=\s*["'])([\w.-]+)"#,
        r#"(?::+|["'],\s*version\s*=\s*["'])([\w.+${}-]+)"#,
    ))
});
static DOTNET_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"(?m)^[ \t]*#(?:r\s+"nuget:\s*|:package\s+)([\w.-]+)(?:[@, ]+(\d[\w.*-]*))?"#)
});
static GEM: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"(?m)^[ \t]*gem\s*\(?["']([\w.-]+)["'](?:\s*,\s*["']=?\s*([^"']*)["'])?"#)
});
static LIBRARY: LazyLock<Regex> = LazyLock::new(|| crate::regex(r#""library"\s*:\s*"([^"]+)""#));
static ARTIFACT_ITEM: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?s)<artifactItem>.*?</artifactItem>"));

pub(super) fn reader(path: &str) -> Option<Reader> {
    let name = paths::file_name(path).to_ascii_lowercase();
    match paths::extension(&name) {
        _ if name == "libman.json" => Some(libman),
        _ if name == "pom.xml" => Some(copied_artifacts),
        "rb" => Some(inline_gems),
        extension if is_one_of(extension, "java jsh groovy kt kts scala sc") => Some(jvm),
        extension if is_one_of(extension, "cs csx fsx") => Some(dotnet),
        _ => None,
    }
}

/// `place` is a slice of the input.
fn copy(input: &Input, place: &str, ecosystem: Ecosystem, name: &str, version: &str) -> Installed {
    let version = lock::pin_or_range(&ecosystem, version, version);
    lock::installed(PackageId::new(ecosystem, name), version, input.at_slice(place))
}

fn jvm(input: &Input) -> Found {
    let mut found = Found::default();
    for line in JVM_HEADER.find_iter(&input.text).map(|line| line.as_str()) {
        for (_, [group, artifact, version]) in
            COORDINATES.captures_iter(line).map(|it| it.extract())
        {
            found.copies.push(copy(
                input,
                line,
                Ecosystem::Maven,
                &format!("{group}:{artifact}"),
                version,
            ));
        }
    }
    found
}

fn named_by(pattern: &Regex, ecosystem: &Ecosystem, input: &Input) -> Found {
    let copies = pattern.captures_iter(&input.text).map(|header| {
        let [name, version] = [1, 2].map(|group| header.get(group).map_or("", |it| it.as_str()));
        copy(input, name, ecosystem.clone(), name, version)
    });
    Found { copies: copies.collect(), ..Found::default() }
}

fn dotnet(input: &Input) -> Found {
    named_by(&DOTNET_HEADER, &Ecosystem::NuGet, input)
}

fn inline_gems(input: &Input) -> Found {
    match input.text.contains("bundler/inline") {
        true => named_by(&GEM, &Ecosystem::RubyGems, input),
        false => Found::default(),
    }
}

fn libman(input: &Input) -> Found {
    let mut found = Found::default();
    for (_, [library]) in LIBRARY.captures_iter(&input.text).map(|it| it.extract()) {
        match addresses::release(&format!("/{library}"), input, library) {
            Some(copy) => found.copies.push(standalone(copy)),
            None => {
                let names = Candidates::Named(addresses::names_in(library));
                let cause = format!("it fetches {}, with no version", paths::file_name(library));
                found.note(Ecosystem::Npm, names, &input.at_slice(library), cause);
            }
        }
    }
    found
}

fn copied_artifacts(input: &Input) -> Found {
    let mut found = Found::default();
    for item in ARTIFACT_ITEM.find_iter(&input.text).map(|item| item.as_str()) {
        let value = |tag: &str| {
            let rest = item.split_once(&format!("<{tag}>")).map_or("", |(_, rest)| rest);
            rest.split('<').next().unwrap_or_default().trim()
        };
        let name = format!("{}:{}", value("groupId"), value("artifactId"));
        // One without a version is a dependency too, and so is listed.
        if !value("version").is_empty() && !item.contains("${project.") {
            found.copies.push(standalone(copy(
                input,
                item,
                Ecosystem::Maven,
                &name,
                value("version"),
            )));
        }
    }
    found
}
