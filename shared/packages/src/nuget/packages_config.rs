//! `packages.config`, which lists every package but no edges.

use domain::Ecosystem;
use domain::inventory::Installed;

use super::package;
use crate::input::{Input, Unreadable};
use crate::lock::{self, Lock, edge};
use crate::xml;

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    let mut lock = Lock::default();
    let mut member = lock::member(input.dir(), None);
    for entry in xml::parse(input, "packages")?.all("package") {
        let (name, at) = (entry.value("id"), input.at(entry.offset));
        if name.is_empty() {
            return Err(Unreadable::new(format!("the package at {at} has no id")));
        }
        let scope =
            lock::development_if(entry.value("developmentDependency").eq_ignore_ascii_case("true"));
        let version = lock::version(&Ecosystem::NuGet, entry.value("version"));
        let copy =
            lock.add_named(Installed { scope, ..lock::installed(package(name), version, at) });
        member.dependencies.push(edge(name, copy, scope));
    }
    lock.members.push(member);
    Ok(lock)
}
