//! Writes a new version range in the style of the old one.

use domain::Ecosystem;
use packages::version::allows;

/// The range that starts at `version`. A pin stays a pin, and an operator is kept.
pub fn starting_at(ecosystem: &Ecosystem, old: &str, version: &str) -> String {
    let old = old.trim();
    let (operator, rest) = old.split_at(old.find(|c: char| !"^~>= ".contains(c)).unwrap_or(0));
    let is_one_version =
        rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains([' ', ',', '|', '*', 'x']);
    match ecosystem {
        Ecosystem::CratesIo => {
            let version = version.split('+').next().unwrap_or(version);
            format!("{}{version}", if is_one_version { operator } else { "" })
        }
        // To npm, `1.2` is a range and `1.2.3` a pin.
        Ecosystem::Npm
            if !is_one_version || (operator.is_empty() && rest.split('.').count() < 3) =>
        {
            format!("^{version}")
        }
        _ if is_one_version => format!("{operator}{version}"),
        _ => {
            let is_kept = |it: &&str| {
                it.starts_with(['<', '!']) && allows(ecosystem, it, version) == Some(true)
            };
            let limits = old.split(',').map(str::trim).filter(is_kept);
            limits.fold(format!(">={version}"), |range, limit| format!("{range},{limit}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_range_keeps_the_old_style() {
        for (ecosystem, old, new) in [
            (Ecosystem::Npm, "^1.0.0", "^2.5.1"),
            (Ecosystem::Npm, "~1.0", "~2.5.1"),
            (Ecosystem::Npm, "1.0.0", "2.5.1"),
            (Ecosystem::Npm, "1", "^2.5.1"),
            (Ecosystem::Npm, "1.x || >=0.5 <0.9", "^2.5.1"),
            (Ecosystem::CratesIo, "1", "2.5.1"),
            (Ecosystem::CratesIo, "=1.0.0", "=2.5.1"),
            (Ecosystem::CratesIo, ">=1, <2", "2.5.1"),
            (Ecosystem::PyPI, "== 1.0", "== 2.5.1"),
            (Ecosystem::PyPI, "~=1.0", "~=2.5.1"),
            (Ecosystem::PyPI, "==1.*", ">=2.5.1"),
            (Ecosystem::PyPI, ">=1, <2, !=2.7", ">=2.5.1,!=2.7"),
            (Ecosystem::PyPI, ">=1,<3", ">=2.5.1,<3"),
        ] {
            assert_eq!(starting_at(&ecosystem, old, "2.5.1"), new, "{old}");
        }
    }
}
