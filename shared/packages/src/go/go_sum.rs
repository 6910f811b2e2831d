//! `go.sum`.

use super::go_mod::Require;
use crate::input::{Input, Unreadable};

/// The modules whose code a build may need, each with its hash. A line for a `go.mod` alone means
/// that none of that version's code is used.
pub fn read(input: &Input) -> Result<Vec<(Require, String)>, Unreadable> {
    let mut sums = Vec::new();
    for line in input.text.lines() {
        let at = input.at_slice(line);
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [_, version, _] if version.ends_with("/go.mod") => {}
            [path, version, hash] => {
                sums.push((
                    Require { path: path.into(), version: version.into(), direct: false, at },
                    hash.into(),
                ));
            }
            _ => return Err(input.error_at(&at, format!("the line at {at} is not a checksum"))),
        }
    }
    Ok(sums)
}
