//! `Gemfile.lock`.

use std::collections::{HashMap, HashSet};

use domain::inventory::{Installed, Origin};
use domain::{Ecosystem, Scope};
use source::paths;

use super::package;
use crate::input::{Input, Unreadable};
use crate::layout::is_one_of;
use crate::lock::{self, Lock, edge};

const OTHER_SECTIONS: [&str; 4] = ["PLATFORMS", "RUBY VERSION", "BUNDLED WITH", "PLUGIN SOURCE"];

/// The first member holds the `DEPENDENCIES`. A second holds the needs of the project's own gem.
pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let mut lock = Lock::default();
    lock.members.push(lock::member(input.dir(), None));
    let mut releases: HashMap<(&str, &str), usize> = HashMap::new();
    // The dependant is a copy, or else a member.
    let mut wanted: Vec<(Result<usize, usize>, &str)> = Vec::new();
    let (mut section, mut remote, mut current) = ("", "", None);
    for line in input.text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        let content = line.trim_start();
        let (name, rest) = content.split_once(" (").unwrap_or((content, ""));
        let (version, after) = rest.split_once(')').unwrap_or_default();
        // What follows a hyphen is the platform.
        let version = version.split('-').next().unwrap_or(version);
        let is_source = is_one_of(section, "GEM GIT PATH") || section == "PLUGIN SOURCE";
        match line.len() - content.len() {
            0 if is_one_of(line, "GEM GIT PATH DEPENDENCIES CHECKSUMS")
                || OTHER_SECTIONS.contains(&line) =>
            {
                (section, current) = (line, None);
            }
            2 if is_source => remote = content.strip_prefix("remote: ").unwrap_or(remote),
            4 if is_source && !version.is_empty() => {
                let folder = paths::join(input.dir(), remote).filter(|_| section == "PATH");
                if folder.as_deref() == Some(input.dir()) {
                    current = Some(Err(lock.members.len()));
                    lock.members.push(lock::member(input.dir(), Some(name.to_owned())));
                    continue;
                }
                let origin = match section {
                    "GEM" => Origin::Registry,
                    "PATH" => Origin::Path,
                    _ => Origin::Git,
                };
                current = Some(Ok(*releases.entry((name, version)).or_insert_with(|| {
                    let copy = lock::installed(
                        package(name),
                        lock::version(&Ecosystem::RubyGems, version),
                        input.at_slice(line),
                    );
                    lock.add_named(Installed {
                        origin,
                        files_at: folder,
                        dependencies: Some(Vec::new()),
                        ..copy
                    })
                })));
            }
            6 if current.is_some() => wanted.extend(current.map(|from| (from, name))),
            2 if section == "DEPENDENCIES" => wanted.push((Err(0), name.trim_end_matches('!'))),
            2 if section == "CHECKSUMS" => {
                if let (Some(&copy), Some(digest)) =
                    (releases.get(&(name, version)), after.trim().strip_prefix("sha256="))
                {
                    lock.copies[copy].hashes.push(format!("sha256:{digest}"));
                }
            }
            1.. if OTHER_SECTIONS.contains(&section) => {}
            _ => {
                return Err(input.error_in(
                    line,
                    format!("the line at {} cannot be read", input.at_slice(line)),
                ));
            }
        }
    }
    if section.is_empty() {
        return Err(Unreadable::new("it is empty"));
    }

    let own: HashSet<String> =
        lock.members.iter().filter_map(|member| member.name.clone()).collect();
    for (from, name) in wanted {
        let mut copies = lock.matching(&name.to_ascii_lowercase(), "");
        // Bundler never lists itself, nor a direct dependency that is for another platform.
        if copies.is_empty() && from != Err(0) && name != "bundler" && !own.contains(name) {
            copies.push(lock.add_placeholder(package(name), "", input.at_slice(name)));
        }
        let edges = copies.into_iter().map(|copy| edge(name, copy, Scope::Production));
        match from {
            Ok(copy) => lock.copies[copy].dependencies.get_or_insert_default().extend(edges),
            Err(member) => lock.members[member].dependencies.extend(edges),
        }
    }
    Ok(lock)
}
