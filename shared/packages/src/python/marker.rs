//! Environment markers, judged for every interpreter and platform that is still in use.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pep440_rs::Version;
use pep508_rs::{MarkerTree, MarkerTreeKind, MarkerValueVersion};

/// Marker parsing recurses. A longer one is taken to hold always.
const MAX_LENGTH: usize = 512;

static LIVE_INTERPRETERS: LazyLock<Vec<Version>> = LazyLock::new(|| {
    (6..=30).flat_map(|minor| [0, 99].map(|patch| Version::new([3, minor, patch]))).collect()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Only with an unrequested extra, or on an obsolete interpreter.
    Never,
    /// On some platforms or interpreters.
    Sometimes,
    Always,
}

/// When a requirement under this marker applies, given the extras that were asked for, and the
/// minor version of Python 3 if the project fixes it.
pub fn need(marker: &str, extras: &BTreeSet<String>, python: Option<u64>) -> Need {
    if marker.is_empty() || marker.len() > MAX_LENGTH {
        return Need::Always;
    }
    marker.parse().map_or(Need::Always, |tree| judge(&tree, extras, python))
}

fn judge(tree: &MarkerTree, extras: &BTreeSet<String>, python: Option<u64>) -> Need {
    let branches: Vec<MarkerTree> = match tree.kind() {
        MarkerTreeKind::True => return Need::Always,
        MarkerTreeKind::False => return Need::Never,
        MarkerTreeKind::Extra(extra) => {
            vec![extra.edge(extras.contains(&extra.name().to_string()))]
        }
        MarkerTreeKind::Version(version) => {
            let is_python = *version.key() != MarkerValueVersion::ImplementationVersion;
            let live = version.edges().filter(|(range, _)| {
                let is_used = |it: &&Version| python.is_none_or(|minor| it.release()[1] == minor);
                !is_python || LIVE_INTERPRETERS.iter().filter(is_used).any(|it| range.contains(it))
            });
            live.map(|(_, tree)| tree).collect()
        }
        MarkerTreeKind::String(test) => test.children().map(|(_, tree)| tree).collect(),
        MarkerTreeKind::In(test) => test.children().map(|(_, tree)| tree).collect(),
        MarkerTreeKind::Contains(test) => test.children().map(|(_, tree)| tree).collect(),
    };
    let needs = branches.iter().map(|branch| judge(branch, extras, python));
    needs.reduce(|a, b| if a == b { a } else { Need::Sometimes }).unwrap_or(Need::Never)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_judged_for_live_interpreters_and_asked_extras() {
        let extras = BTreeSet::from(["my-extra".to_owned()]);
        for (marker, expected) in [
            ("python_version < '3'", Need::Never),
            ("python_version == '2.7' or python_full_version < '3.5.2'", Need::Never),
            ("python_version >= '3'", Need::Always),
            ("python_version < '3.8'", Need::Sometimes),
            ("sys.platform == 'win32'", Need::Sometimes),
            ("extra == 'other' and os_name == 'nt'", Need::Never),
            ("extra == 'My_Extra'", Need::Always),
            ("not a marker", Need::Always),
        ] {
            assert_eq!(need(marker, &extras, None), expected, "{marker}");
        }
    }
}
