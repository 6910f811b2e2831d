//! Where releases may be downloaded from.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use domain::Ecosystem;

const PREFIX: &str = "AGENTYZER_REGISTRY_";

/// Not `Debug`, because an address may embed credentials.
#[derive(Clone, Default)]
pub struct DownloadSettings {
    /// Use only the caches.
    pub offline: bool,
    /// An ecosystem with an address here is read by plain HTTP, any other through its own client.
    pub registries: BTreeMap<Ecosystem, String>,
    /// Maven's local repository.
    pub maven_folder: Option<PathBuf>,
    pub gradle_home: Option<PathBuf>,
    pub cargo_home: Option<PathBuf>,
    /// Go's module cache.
    pub go_modules: Option<PathBuf>,
    /// Where Go is installed.
    pub go_root: Option<PathBuf>,
}

impl DownloadSettings {
    /// Reads `AGENTYZER_REGISTRY_<ECOSYSTEM>`, and the variables that move each client's cache.
    pub fn from_env(offline: bool) -> Self {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty());
        let folder = |name| set(name).and_then(|value| std::path::absolute(value).ok());
        let at_home = |path| env::home_dir().map(|home| home.join(path));
        let go_path = set("GOPATH").and_then(|list| env::split_paths(&list).next());
        let go_path = go_path.or_else(|| at_home("go"));
        Self {
            offline,
            registries: Self::registries(|name| Some(env::var_os(name)?.to_string_lossy().into())),
            maven_folder: at_home(".m2/repository"),
            gradle_home: folder("GRADLE_USER_HOME").or_else(|| at_home(".gradle")),
            cargo_home: folder("CARGO_HOME").or_else(|| at_home(".cargo")),
            go_root: folder("GOROOT").or_else(|| env::split_paths(&set("PATH")?).find_map(go_root)),
            go_modules: folder("GOMODCACHE").or_else(|| Some(go_path?.join("pkg/mod"))),
        }
    }

    /// `setting` gives the value of a variable, if it is set.
    pub fn registries(setting: impl Fn(&str) -> Option<String>) -> BTreeMap<Ecosystem, String> {
        let ecosystems =
            [Ecosystem::Npm, Ecosystem::PyPI, Ecosystem::CratesIo, Ecosystem::Go, Ecosystem::Maven];
        let registries = ecosystems.into_iter().filter_map(|ecosystem| {
            let address = setting(&variable(&ecosystem))?;
            (!address.trim().is_empty()).then_some((ecosystem, address))
        });
        registries.collect()
    }
}

/// The variable that gives an ecosystem's registry.
pub fn variable(ecosystem: &Ecosystem) -> String {
    format!("{PREFIX}{}", ecosystem.name().to_ascii_uppercase().replace('.', "_"))
}

/// The installation that a folder's `go` command belongs to.
fn go_root(folder: PathBuf) -> Option<PathBuf> {
    let program = folder.join(format!("go{}", env::consts::EXE_SUFFIX));
    let program = folder.is_absolute().then(|| program.canonicalize().ok())??;
    Some(program.parent()?.parent()?.to_owned()).filter(|root| root.join("src/runtime").is_dir())
}
