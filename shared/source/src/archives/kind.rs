//! What a file's name says about it as an archive. Its first bytes choose the reader.

use domain::Ecosystem;

use crate::paths;

const EXTENSIONS: [&str; 31] = [
    "tar", "tgz", "tbz", "tbz2", "txz", "tzst", "zip", "jar", "war", "ear", "aar", "apk", "whl",
    "egg", "pyz", "nupkg", "snupkg", "7z", "rar", "pex", "par", "crate", "hpi", "jpi", "sar",
    "nar", "vsix", "xpi", "crx", "aab", "ipa",
];
/// Extensions that say nothing about a file's content.
const VAGUE: [&str; 9] = ["bin", "dat", "data", "img", "blob", "layer", "bak", "old", "pkg"];
/// These are archives only after `.tar`.
const COMPRESSIONS: [&str; 5] = ["gz", "bz2", "xz", "zst", "zstd"];

pub fn is_archive(path: &str) -> bool {
    paths::file_name(path).rsplit_once('.').is_some_and(|(stem, extension)| {
        among(extension, &EXTENSIONS)
            || (among(extension, &COMPRESSIONS) && among(paths::extension(stem), &["tar"]))
    })
}

/// Whether only its content can tell what a file is. A container's layers are named by their digest.
pub fn has_vague_name(path: &str) -> bool {
    let extension = paths::extension(path);
    among(extension, &VAGUE)
        || among(extension, &COMPRESSIONS)
        || extension.bytes().all(|byte| byte.is_ascii_digit())
}

fn among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// The one ecosystem whose packages an archive of this kind holds. None if it may hold anything.
pub fn ecosystem(path: &str) -> Option<Ecosystem> {
    match paths::extension(path).to_ascii_lowercase().as_str() {
        "jar" | "aar" => Some(Ecosystem::Maven),
        "whl" | "egg" | "pyz" => Some(Ecosystem::PyPI),
        "nupkg" | "snupkg" => Some(Ecosystem::NuGet),
        _ => None,
    }
}
