//! `go.mod` and `go.work`, which share a syntax.

use domain::inventory::FileLine;

use crate::input::{Input, Unreadable};
use crate::layout::is_one_of;

const IGNORED: &str = "exclude retract godebug tool ignore";

#[derive(Default)]
pub struct File {
    pub module: Option<String>,
    /// The oldest release of Go that may build it.
    pub go: Option<(String, FileLine)>,
    pub toolchain: Option<(String, FileLine)>,
    pub requires: Vec<Require>,
    pub replaces: Vec<Replace>,
    /// The folders of a workspace's modules.
    pub uses: Vec<String>,
}

#[derive(Clone)]
pub struct Require {
    pub path: String,
    pub version: String,
    pub direct: bool,
    pub at: FileLine,
}

pub struct Replace {
    pub path: String,
    /// Empty when every version is replaced.
    pub version: String,
    pub new_path: String,
    /// Empty when `new_path` is a folder.
    pub new_version: String,
    pub at: FileLine,
}

pub fn read(input: &Input) -> Result<File, Unreadable> {
    let mut file = File::default();
    let mut block = None;
    for line in input.text.lines() {
        let (code, comment) = line.split_once("//").unwrap_or((line, ""));
        let mut words = words(code);
        match (block, &words[..]) {
            (_, []) | (None, [_, "(", ")"]) => continue,
            (None, [verb, "("]) => block = Some(*verb),
            (Some(_), [")"]) => block = None,
            _ => {
                let verb = block.unwrap_or_else(|| words.remove(0));
                let at = input.at_slice(line);
                if !file.add(verb, &words, comment.trim().starts_with("indirect"), &at) {
                    return Err(
                        input.error_at(&at, format!("the directive at {at} cannot be read"))
                    );
                }
            }
        }
    }
    if block.is_some() { Err(Unreadable::new("a block is not closed")) } else { Ok(file) }
}

impl File {
    fn add(&mut self, verb: &str, words: &[&str], indirect: bool, at: &FileLine) -> bool {
        let word =
            |words: &[&str], index: usize| words.get(index).copied().unwrap_or_default().to_owned();
        match (verb, words) {
            ("module", [_]) => self.module = Some(word(words, 0)),
            ("go", [_]) => self.go = Some((word(words, 0), at.clone())),
            ("toolchain", [_]) => self.toolchain = Some((word(words, 0), at.clone())),
            ("use", [_]) => self.uses.push(word(words, 0)),
            ("require", [_, _]) => {
                self.requires.push(Require {
                    path: word(words, 0),
                    version: word(words, 1),
                    direct: !indirect,
                    at: at.clone(),
                });
            }
            ("replace", [_, "=>", new @ ..] | [_, _, "=>", new @ ..])
                if matches!(new.len(), 1 | 2) =>
            {
                let old = &words[..words.len() - new.len() - 1];
                self.replaces.push(Replace {
                    path: word(old, 0),
                    version: word(old, 1),
                    new_path: word(new, 0),
                    new_version: word(new, 1),
                    at: at.clone(),
                });
            }
            _ => return is_one_of(verb, IGNORED),
        }
        true
    }
}

fn words(code: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (index, part) in code.split(['"', '`']).enumerate() {
        if index % 2 == 1 {
            words.push(part);
            continue;
        }
        for word in part.split_whitespace() {
            let (verb, bracket) = word.split_at(word.find('(').unwrap_or(word.len()));
            let (open, close) = bracket.split_at(bracket.len().min(1));
            words.extend([verb, open, close].into_iter().filter(|word| !word.is_empty()));
        }
    }
    words
}
