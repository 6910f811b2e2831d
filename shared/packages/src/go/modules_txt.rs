//! `vendor/modules.txt`, which lists the modules that were copied into `vendor/`.

use super::go_mod::Require;
use crate::input::{Input, Unreadable};

/// Each module as it is required, before any replacement.
pub fn read(input: &Input) -> Result<Vec<Require>, Unreadable> {
    let mut modules = Vec::new();
    for line in input.text.lines() {
        let at = input.at_slice(line);
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] | [_] | ["#", _, "=>", ..] | ["##", ..] => {}
            ["#", path, version, ..] => {
                modules.push(Require {
                    path: path.into(),
                    version: version.into(),
                    direct: false,
                    at,
                });
            }
            _ => {
                return Err(input
                    .error_at(&at, format!("the line at {at} is neither a module nor a package")));
            }
        }
    }
    Ok(modules)
}
