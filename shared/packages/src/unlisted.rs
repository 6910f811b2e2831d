//! Copies that no manifest lists: the project's own code, and files that were copied in.

use std::collections::HashSet;

use domain::inventory::{Inventory, InventoryGap, Project};
use domain::{Ecosystem, Gap, GapKind, PackageId, Scope};
use source::tree::File;
use source::{Tree, paths};

use crate::layout::{self, is_one_of};
use crate::lock;

const VENDOR_FOLDERS: &str = "vendor _vendor vendors vendored _vendored third_party third-party \
    thirdparty 3rdparty extern external externals deps bundled";
/// These also hold a project's own wrappers, which are often named after what they wrap.
const LIBRARY_FOLDERS: &str = "lib libs packages static public assets";
const BUILD_SUFFIXES: &str =
    "min slim bundle umd esm global prod production development all full pack";
/// A file of this size is too large to be the project's own wrapper around a library.
const LIBRARY_BYTES: u64 = 16 << 10;

pub fn own_copies<'a>(
    tree: &'a Tree,
    project: &'a Project,
    package: &'a PackageId,
) -> impl Iterator<Item = InventoryGap> + 'a {
    let named = |name: &String| package.is_named(name);
    let members =
        project.members.iter().filter(move |member| member.name.as_ref().is_some_and(named));
    // A member that is never published only shares its name with the registry's package.
    let members =
        members.filter(move |it| it.dir == project.dir || !crate::npm::is_private(tree, &it.dir));
    members.map(move |member| {
        let aside = member.dir != project.dir && layout::is_development_path(&member.dir);
        let gap = Gap::new(
            GapKind::UnlistedCopy,
            if member.dir.is_empty() { "." } else { &member.dir },
            format!("this folder is the source of {package} itself"),
            "compare its version and its code with the advisory",
        );
        InventoryGap { scope: project.scope.min(lock::development_if(aside)), gap }
    })
}

/// The first shipped file that looks like part of a copy that is not listed.
pub fn vendored_copy(
    inventory: &Inventory,
    tree: &Tree,
    package: &PackageId,
) -> Option<InventoryGap> {
    let by_folder = !matches!(package.ecosystem(), Ecosystem::Npm | Ecosystem::PyPI);
    let copies = inventory.projects.iter().flat_map(|project| &project.copies);
    let listed: HashSet<&str> = copies
        .filter(|copy| {
            copy.package == *package
                || (by_folder && copy.package.ecosystem() == package.ecosystem())
        })
        .filter_map(|copy| copy.files_at.as_deref())
        .map(|at| if *package.ecosystem() == Ecosystem::PyPI { paths::parent(at) } else { at })
        .collect();
    let locked: HashSet<&str> = (inventory.projects.iter())
        .filter(|project| project.ecosystem == Ecosystem::Npm && !project.lock_files.is_empty())
        .map(|project| project.dir.as_str())
        .collect();
    let name = package.name().to_ascii_lowercase();
    let installed = format!("node_modules/{}/package.json", package.name());
    let file = outside(tree, &listed).find(|file| {
        let within =
            |dirs: &HashSet<&str>| paths::ancestors(&file.path).any(|dir| dirs.contains(dir));
        let resembles = match package.ecosystem() {
            Ecosystem::PyPI => resembles_python(&file.path, &name),
            Ecosystem::Npm => resembles_script(&file.path, file.size, &name),
            ecosystem => resembles_folder(ecosystem, &file.path, &name),
        };
        let committed = *package.ecosystem() == Ecosystem::Npm && file.path.ends_with(&installed);
        ((resembles && !layout::is_installed_path(&file.path)) || (committed && !within(&locked)))
            && !layout::is_development_path(&file.path)
    })?;
    let gap = Gap::new(
        GapKind::UnlistedCopy,
        &file.path,
        format!("this looks like a copy of {package} that no manifest lists"),
        "check its version against the advisory, or install it with the package manager",
    );
    Some(InventoryGap { scope: Scope::Production, gap })
}

/// The files outside the `listed` files and folders, which often make up most of the tree.
fn outside<'t>(tree: &'t Tree, listed: &HashSet<&str>) -> impl Iterator<Item = &'t File> + use<'t> {
    let mut is_outside = vec![true; tree.files().len()];
    for path in listed {
        let inside = tree.file(path).map_or_else(|| tree.files_in(path), std::slice::from_ref);
        let first =
            inside.first().map(|first| tree.files().partition_point(|it| it.path < first.path));
        is_outside[first.unwrap_or_default()..][..inside.len()].fill(false);
    }
    tree.files().iter().zip(is_outside).filter_map(|(file, is_outside)| is_outside.then_some(file))
}

/// Source of that ecosystem's language, in a vendor folder, under the package's name.
fn resembles_folder(ecosystem: &Ecosystem, path: &str, name: &str) -> bool {
    let extensions = match ecosystem {
        Ecosystem::Go => "go",
        Ecosystem::RubyGems => "rb",
        Ecosystem::Packagist => "php",
        Ecosystem::Conan => "c cc cpp cxx h hpp",
        _ => return false,
    };
    if !is_one_of(paths::extension(path), extensions) {
        return false;
    }
    let path = path.to_ascii_lowercase();
    let mut in_vendor = path.split('/').skip_while(|dir| !is_one_of(dir, VENDOR_FOLDERS)).skip(1);
    match ecosystem {
        Ecosystem::Go => in_vendor.next().is_some() && path.contains(&format!("/{name}/")),
        _ => in_vendor.take(2).any(|part| decoration(part, paths::file_name(name)).is_some()),
    }
}

fn resembles_python(path: &str, name: &str) -> bool {
    let Some(module) = path.strip_suffix("/__init__.py").or_else(|| path.strip_suffix(".py"))
    else {
        return false;
    };
    let module = module.to_ascii_lowercase();
    let found = paths::file_name(&module).replace('_', "-");
    // `PyYAML` installs `yaml`, and `python-dateutil` installs `dateutil`.
    let prefixes = ["", "py", "python-"];
    if !prefixes.iter().any(|prefix| name.strip_prefix(prefix) == Some(&found)) {
        return false;
    }
    let mut above = module.rsplit('/').skip(1).take(2);
    let is_package = path.ends_with("/__init__.py");
    let parent = above.clone().next().unwrap_or_default();
    above.any(|dir| is_one_of(dir, VENDOR_FOLDERS))
        || (is_package
            && found == name
            && (parent.is_empty() || is_one_of(parent, LIBRARY_FOLDERS)))
}

fn resembles_script(path: &str, size: u64, name: &str) -> bool {
    if !is_one_of(paths::extension(path), "js mjs cjs") {
        return false;
    }
    let path = path.to_ascii_lowercase();
    let name = name.strip_suffix(".js").unwrap_or(name);
    let dirs: Vec<&str> = paths::parent(&path).split('/').collect();
    let in_vendor = dirs.iter().any(|dir| is_one_of(dir, VENDOR_FOLDERS));
    let stem = paths::file_name(&path).rsplit_once('.').map_or("", |(stem, _)| stem);
    let by_file = decoration(stem, name)
        .is_some_and(|rest| !rest.is_empty() || in_vendor || size >= LIBRARY_BYTES);
    let by_folder = dirs.windows(2).any(|pair| {
        let is_built = stem.ends_with(".min") || size >= LIBRARY_BYTES;
        decoration(pair[1], name).is_some()
            && (is_one_of(pair[0], VENDOR_FOLDERS)
                || (is_built && is_one_of(pair[0], LIBRARY_FOLDERS)))
    });
    by_file || by_folder
}

/// What follows the name in `jquery-3.4.1.min`, if that is only a version and a kind of build.
fn decoration<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    const SEPARATORS: [char; 4] = ['.', '-', '_', '@'];
    let rest = text.strip_prefix(name)?;
    let is_number = |word: &str| word.trim_start_matches('v').parse::<u32>().is_ok();
    let mut words = rest.split(SEPARATORS);
    (words.next() == Some("")
        && words.all(|word| is_number(word) || is_one_of(word, BUILD_SUFFIXES)))
    .then_some(rest)
}
