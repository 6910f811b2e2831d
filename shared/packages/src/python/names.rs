//! What the conventional names of files, extras, groups and packages mean.

use domain::{PackageId, Scope};

use crate::layout::is_one_of;
use crate::lock;

const DEVELOPMENT: &str = "dev devel develop development test tests testing pytest doc docs \
    documentation sphinx mkdocs rtd readthedocs lint linting linter linters flake8 pylint ruff mypy \
    typing typecheck typechecking coverage cov ci tox nox e2e bench benchmark benchmarks precommit";
/// As an extra, any of these could be a feature that users install.
const DEVELOPMENT_GROUPS: &str = "build release publish format formatting style types type check \
    checks checking quality qa debug tooling pre commit examples";
const NEUTRAL: &str = "requirements requirement reqs constraints environment requires lock frozen \
    pinned min minimal unit integration functional and";

/// The scope of an extra, or of a file by its stem.
pub fn scope_of_name(name: &str) -> Scope {
    scope_by(name, |word| is_one_of(word, DEVELOPMENT))
}

/// Only `pylock.<name>.toml` is named for what it holds.
pub fn scope_of_lock(path: &str) -> Scope {
    let label = source::paths::file_name(path).strip_prefix("pylock.");
    label.map_or(Scope::Production, |label| scope_of_name(label.trim_end_matches("toml")))
}

/// Groups are never published, but applications keep what they deploy in ones such as `prod`.
pub fn scope_of_group(name: &str) -> Scope {
    scope_by(name, |word| is_one_of(word, DEVELOPMENT) || is_one_of(word, DEVELOPMENT_GROUPS))
}

/// Development only if every word of the name suggests it: `google-docs` is a feature.
fn scope_by(name: &str, is_development: impl Fn(&str) -> bool) -> Scope {
    let name = name.to_ascii_lowercase();
    let is_interpreter =
        |word: &str| word.trim_start_matches("py").bytes().all(|b| b.is_ascii_digit());
    let words = name.split(['-', '_', '.', '/', ' ']);
    let mut words =
        words.filter(|word| !is_one_of(word, NEUTRAL) && !is_interpreter(word)).peekable();
    lock::development_if(words.peek().is_some() && words.all(is_development))
}

/// `pip freeze` and pip-compile leave these out, since they come with the environment.
pub fn is_installer(package: &str) -> bool {
    is_one_of(package, "pip setuptools wheel distribute")
}

/// Distributions whose import name differs from their package name.
const MODULES: [(&str, &str); 22] = [
    ("attrs", "attr"),
    ("beautifulsoup4", "bs4"),
    ("dnspython", "dns"),
    ("djangorestframework", "rest_framework"),
    ("djangorestframework-simplejwt", "rest_framework_simplejwt"),
    ("gitpython", "git"),
    ("grpcio", "grpc"),
    ("mysqlclient", "mysqldb"),
    ("opencv-python", "cv2"),
    ("opencv-python-headless", "cv2"),
    ("pillow", "pil"),
    ("protobuf", "google"),
    ("pycryptodome", "crypto"),
    ("pycryptodomex", "cryptodome"),
    ("pymongo", "bson"),
    ("pymupdf", "fitz"),
    ("pywin32", "win32api"),
    ("ruamel-yaml", "ruamel"),
    ("scikit-image", "skimage"),
    ("scikit-learn", "sklearn"),
    ("setuptools", "pkg_resources"),
    ("websocket-client", "websocket"),
];

/// The names that may import a distribution, in lower case. Only its own files tell for sure.
pub fn import_names(package: &PackageId) -> Vec<String> {
    let name = package.name();
    let bare =
        ["python-", "django-", "py-", "py"].iter().filter_map(|prefix| name.strip_prefix(prefix));
    let short = ["-python", "-binary", "-py"].iter().filter_map(|suffix| name.strip_suffix(suffix));
    let known = MODULES.iter().filter(|(known, _)| *known == name).map(|(_, module)| *module);
    let names = std::iter::once(name).chain(bare).chain(short).chain(known);
    names.map(|name| name.replace('-', "_")).collect()
}
