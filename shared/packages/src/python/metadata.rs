//! What a package says about itself: installed metadata, a wheel, or a source distribution.

use source::{Tree, paths};

use super::formats::{self, Format};
use super::manifests;
use super::requirement::{Requirement, normalise};
use crate::files::Files;
use crate::input::{Input, Unreadable};

/// The `.dist-info` or `.egg-info` that a file is the metadata of.
pub fn folder_of(path: &str) -> Option<&str> {
    let dir = paths::parent(path);
    match paths::file_name(path) {
        "METADATA" if dir.ends_with(".dist-info") => Some(dir),
        "PKG-INFO" if dir.ends_with(".egg-info") || paths::file_name(dir) == "EGG-INFO" => {
            Some(dir)
        }
        name => name.ends_with(".egg-info").then_some(path),
    }
}

/// The values of a header, which end where the description starts.
pub fn headers<'a>(input: &'a Input, name: &'a str) -> impl Iterator<Item = &'a str> {
    let fields = input
        .text
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_once(':'));
    fields.filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
}

/// The requirements in a `.dist-info` or `.egg-info`.
pub fn of_installed(files: &Files, folder: &str) -> Result<Vec<Requirement>, Unreadable> {
    let open = |name| files.open(&format!("{folder}/{name}"));
    if let Ok(requires) = open("requires.txt") {
        return requires_txt(&requires);
    }
    requires_dist(&open("METADATA").or_else(|_| open("PKG-INFO")).or_else(|_| files.open(folder))?)
}

/// The requirements of a wheel or a source distribution.
pub fn of_release(tree: &Tree) -> Result<Vec<Requirement>, Unreadable> {
    let files = Files::new(tree);
    let all = || tree.files().iter().map(|file| file.path.as_str());
    let mut folders = all().filter_map(folder_of);
    if let Some(folder) =
        folders.find(|folder| folder.ends_with(".dist-info") && !folder.contains('/'))
    {
        return of_installed(&files, folder);
    }

    let info = files.open("PKG-INFO")?;
    let listed = requires_dist(&info)?;
    // From version 2.2, a field that is not marked dynamic is final.
    let version = headers(&info, "Metadata-Version").next().unwrap_or_default();
    let is_final = crate::version::compare_semver(version, "2.2")
        .is_some_and(|order| order.is_ge())
        && !headers(&info, "Dynamic").any(|field| field.eq_ignore_ascii_case("Requires-Dist"));
    if is_final || !listed.is_empty() {
        return Ok(listed);
    }
    let name = normalise(headers(&info, "Name").next().unwrap_or_default());
    let egg = all()
        .filter_map(folder_of)
        .find(|folder| normalise(paths::file_name(folder).trim_end_matches(".egg-info")) == name);
    if let Some(folder) = egg.filter(|folder| tree.contains(&format!("{folder}/requires.txt"))) {
        return of_installed(&files, folder);
    }

    let found: Vec<_> = (all().filter(|path| !path.contains('/')))
        .filter_map(|path| Some((path, formats::recognise(path)?.1)))
        .filter(|(path, format)| {
            matches!(format, Format::Manifest(_)) && !path.eq_ignore_ascii_case("Pipfile")
        })
        .collect();
    let read = manifests::read(&files, &found);
    let is_whole = read.has_project_file
        && read.gaps.iter().all(|gap| gap.scope == domain::Scope::Development);
    // setuptools writes no `requires.txt` when there is nothing to require.
    if is_whole || egg.is_some() {
        Ok(read.declared.into_iter().map(|declared| declared.requirement).collect())
    } else {
        Err(Unreadable::new("its requirements are computed when it is built"))
    }
}

pub fn requires_dist(input: &Input) -> Result<Vec<Requirement>, Unreadable> {
    headers(input, "Requires-Dist").map(|text| parse(input, text)).collect()
}

/// Sections are headed `[extra]`, `[:marker]` or `[extra:marker]`.
fn requires_txt(input: &Input) -> Result<Vec<Requirement>, Unreadable> {
    let (mut extra, mut marker) = ("", "");
    let mut requirements = Vec::new();
    for line in
        input.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(heading) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            (extra, marker) = heading.split_once(':').unwrap_or((heading, ""));
        } else {
            let with_extra = (!extra.is_empty()).then(|| normalise(extra));
            requirements.push(Requirement {
                with_extra,
                marker: marker.to_owned(),
                ..parse(input, line)?
            });
        }
    }
    Ok(requirements)
}

fn parse(input: &Input, text: &str) -> Result<Requirement, Unreadable> {
    let named = Requirement::parse(text).filter(|requirement| !requirement.name.is_empty());
    named.ok_or_else(|| {
        Unreadable::new(format!("the requirement at {} cannot be read", input.at_slice(text)))
    })
}
