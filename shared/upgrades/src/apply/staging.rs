//! A temporary copy of the files that a package manager needs. It has none of the project's tool
//! settings, because those can name programs to run.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use source::published::Scratch;

use super::{ChangedFiles, Error, Job};

const TIMEOUT: Duration = Duration::from_mins(15);
const SHOWN_LINES: usize = 15;

pub struct Staging {
    scratch: Scratch,
    /// The sub-project's folder within the tree.
    dir: String,
}

impl Staging {
    /// Copies the tree's wanted files, with the manifests as edited.
    pub fn new(job: &Job, is_wanted: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let staging = Self { scratch: Scratch::new()?, dir: job.project.dir.clone() };
        for file in job.tree.files().iter().filter(|it| is_wanted(&it.path)) {
            staging.write(&file.path, job.tree.read(&file.path)?)?;
        }
        for (path, bytes) in job.manifests.edited() {
            staging.write(path, bytes)?;
        }
        Ok(staging)
    }

    pub fn path(&self, in_tree: &str) -> PathBuf {
        self.scratch.path().join("tree").join(in_tree)
    }

    pub fn write(&self, in_tree: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        fs::create_dir_all(self.path(source::paths::parent(in_tree)))?;
        fs::write(self.path(in_tree), content)
    }

    /// Runs a command line, followed by `operands`, in the sub-project's folder. Returns its output.
    pub fn run(
        &self,
        line: &str,
        operands: &[String],
        env: &[(&str, &str)],
    ) -> Result<String, Error> {
        let mut words = line.split(' ');
        let program = words.next().unwrap_or_default();
        let mut command = Command::new(program);
        command
            .args(words)
            .args(operands)
            .envs(env.iter().copied())
            .current_dir(self.path(&self.dir));
        let output =
            self.scratch.run(&mut command, TIMEOUT).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Error::MissingTool(program.to_owned()),
                _ => error.into(),
            })?;
        if output.succeeded {
            return Ok(output.stdout);
        }
        let all = format!("{}\n{}", output.stdout, output.stderr);
        // A registry's address may hold a password.
        let all = crate::regex(r"://[^/\s]*@").replace_all(&all, "://");
        let lines: Vec<&str> = all.lines().filter(|it| !it.trim().is_empty()).collect();
        let output = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
        Err(Error::Tool { command: line.to_owned(), output })
    }

    /// The present content of these files of the tree.
    pub fn read<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> ChangedFiles {
        paths.into_iter().map(|path| (path.clone(), fs::read(self.path(path)).ok())).collect()
    }
}
