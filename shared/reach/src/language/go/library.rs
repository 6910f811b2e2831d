//! Selects the parts of Go's standard library that are analysed.

use std::collections::BTreeSet;

use source::{Tree, paths};

use crate::language::syntax::listed;

/// Packages, with their subpackages, that are not analysed. They call only what they are given,
/// which is assumed of the platform anyway.
const UNREAD: &str = "cmd runtime unsafe reflect sync builtin errors fmt sort slices maps cmp iter \
    unique weak unicode math/bits internal/abi internal/cpu internal/bytealg internal/race \
    internal/runtime internal/reflectlite internal/sync internal/fmtsort";
/// Files for these platforms differ from those for Linux, Windows and macOS on x86-64 only in
/// system calls.
const OTHER_PLATFORMS: &str = "aix android dragonfly freebsd hurd illumos ios js netbsd openbsd \
    plan9 solaris wasip1 zos 386 arm arm64 loong64 mips mipsle mips64 mips64le mipsx mips64x ppc64 \
    ppc64le ppc64x riscv64 s390x sparc64 wasm";

pub fn is_read(package: &str) -> bool {
    !paths::ancestors(package).any(|it| listed(UNREAD, it))
}

/// The library's root and its files. A toolchain has the library in `src`.
pub fn files(tree: &Tree) -> (String, BTreeSet<String>) {
    let root = if tree.files_in("src/runtime").is_empty() { "" } else { "src" };
    let is_kept = |path: &&str| {
        let Some(stem) = paths::file_name(path).strip_suffix(".go") else { return false };
        is_read(paths::parent(path))
            && !stem.split('_').skip(1).any(|it| listed(OTHER_PLATFORMS, it))
            && !path.split('/').any(|it| it == "testdata" || it.starts_with('_'))
    };
    let below = tree.files_in(root).iter().filter_map(|it| paths::below(root, &it.path));
    (root.to_owned(), below.filter(is_kept).map(str::to_owned).collect())
}
