//! Runs a package manager, so that the user's mirrors, proxies and credentials apply.

use std::ffi::OsString;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;
use std::{fs, io};

use domain::Ecosystem;
use regex::Regex;

use super::archive::{self, MAX_ARCHIVE_BYTES};
use super::scratch::{Scratch, ToolOutput};
use super::{Unavailable, settings};
use crate::text::{excerpt, read_within};

const TIMEOUT: Duration = Duration::from_secs(180);
const NULL_FILE: &str = if cfg!(windows) { "nul" } else { "/dev/null" };

pub(super) struct Client {
    name: &'static str,
    pub ecosystem: Ecosystem,
    /// Ways to start it; the first that is installed is used.
    pub commands: &'static [&'static [&'static str]],
    pub env: Vec<(&'static str, OsString)>,
    pub timeout: Duration,
}

pub(super) struct Clients {
    pub npm: Client,
    pub pip: Client,
    pub cargo: Client,
    pub go: Client,
    pub mvn: Client,
}

impl Default for Clients {
    fn default() -> Self {
        Self {
            npm: Client::npm(),
            pip: Client::pip(),
            cargo: Client::cargo(),
            go: Client::go(),
            mvn: Client::mvn(),
        }
    }
}

/// A finished run, with the folder that it ran in.
pub(super) struct Run {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
    scratch: Scratch,
}

impl Client {
    pub fn npm() -> Self {
        Self {
            name: "npm",
            ecosystem: Ecosystem::Npm,
            commands: &[&["npm"], &["npm.cmd"]],
            env: Vec::new(),
            timeout: TIMEOUT,
        }
    }

    pub fn pip() -> Self {
        // Settings that suit installing, but would stop a download or silence its log.
        let env = [
            ("PIP_REQUIRE_VIRTUALENV", "0"),
            ("PIP_REQUIRE_HASHES", "0"),
            ("PIP_QUIET", "0"),
            ("PIP_CONSTRAINT", NULL_FILE),
            ("PIP_REQUIREMENT", NULL_FILE),
        ];
        Self {
            name: "pip",
            ecosystem: Ecosystem::PyPI,
            commands: &[&["pip3"], &["pip"], &["python3", "-m", "pip"]],
            env: env.map(|(name, value)| (name, value.into())).into(),
            timeout: TIMEOUT,
        }
    }

    pub fn cargo() -> Self {
        Self {
            name: "cargo",
            ecosystem: Ecosystem::CratesIo,
            commands: &[&["cargo"]],
            env: Vec::new(),
            timeout: TIMEOUT,
        }
    }

    pub fn go() -> Self {
        // Another toolchain would be a download that is then run.
        let env = [("GOTOOLCHAIN", "local"), ("GO111MODULE", "on"), ("GOWORK", "off")];
        Self {
            name: "go",
            ecosystem: Ecosystem::Go,
            commands: &[&["go"]],
            env: env.map(|(name, value)| (name, value.into())).into(),
            timeout: TIMEOUT,
        }
    }

    pub fn mvn() -> Self {
        Self {
            name: "mvn",
            ecosystem: Ecosystem::Maven,
            commands: &[&["mvn"], &["mvn.cmd"]],
            env: Vec::new(),
            timeout: TIMEOUT,
        }
    }

    pub fn is_installed(&self) -> bool {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let has = |folder: &std::path::Path, program: &str| {
            let names = [program.to_owned(), format!("{program}{}", std::env::consts::EXE_SUFFIX)];
            names.iter().any(|name| folder.join(name).is_file())
        };
        std::env::split_paths(&folders)
            .any(|folder| self.commands.iter().any(|it| has(&folder, it[0])))
    }

    /// The client's name and version number.
    pub fn version(&self) -> Result<String, Unavailable> {
        let run =
            self.run(&[if self.ecosystem == Ecosystem::Go { "version" } else { "--version" }])?;
        if !run.succeeded {
            return Err(self.failed(&run.stderr));
        }
        let mut numbers = run.stdout.split(|c: char| !c.is_ascii_digit() && c != '.');
        let number = numbers.find(|number| number.contains('.')).unwrap_or("of an unknown version");
        Ok(format!("{} {number}", self.name))
    }

    /// Runs it in an empty folder.
    pub fn run(&self, arguments: &[&str]) -> Result<Run, Unavailable> {
        self.run_among(&[], arguments)
    }

    /// Runs it in a folder that holds only these files.
    pub fn run_among(
        &self,
        files: &[(&str, &str)],
        arguments: &[&str],
    ) -> Result<Run, Unavailable> {
        self.try_run(files, arguments).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Unavailable::new(
                format!("{} is not installed, and no registry is configured", self.name),
                format!(
                    "set {} to a registry's address, or install {}",
                    settings::variable(&self.ecosystem),
                    self.name
                ),
            ),
            _ => self.failed(&error.to_string()),
        })
    }

    /// The one file with this extension that a run saved.
    pub fn saved(&self, run: &Run, extension: &str) -> Result<Vec<u8>, Unavailable> {
        let read = || {
            let entries = fs::read_dir(run.scratch.path().join("work"))?.flatten();
            let path = entries
                .map(|entry| entry.path())
                .find(|path| path.extension().is_some_and(|found| found == extension))
                .ok_or_else(|| io::Error::other("it saved no archive"))?;
            read_within(fs::File::open(path)?, MAX_ARCHIVE_BYTES)
        };
        read().map_err(|error| self.failed(&error.to_string()))?.ok_or_else(archive::too_large)
    }

    /// An error that quotes the client, with each URL reduced to its host.
    pub fn failed(&self, why: &str) -> Unavailable {
        static ADDRESS: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(\w+://)(?:\S*@)?([^/\s]*)\S*").ok());
        // The `@` in a Go proxy's paths does not end a password.
        let why = &why.replace("/@v/", "/");
        let why = ADDRESS.as_ref().map(|address| address.replace_all(why, "$1$2"));
        Unavailable::new(
            format!("{} failed: {}", self.name, excerpt(&why.unwrap_or_default())),
            format!(
                "check that {} can download it, or set {}",
                self.name,
                settings::variable(&self.ecosystem)
            ),
        )
    }

    fn try_run(&self, files: &[(&str, &str)], arguments: &[&str]) -> io::Result<Run> {
        let scratch = Scratch::new()?;
        // npm looks upwards for a project, and its settings, until it meets this folder.
        fs::create_dir_all(scratch.path().join("work/node_modules"))?;
        let work = scratch.path().join("work");
        for (path, text) in files {
            fs::create_dir_all(work.join(crate::paths::parent(path)))?;
            fs::write(work.join(path), text)?;
        }
        for (program, first) in self.commands.iter().filter_map(|words| words.split_first()) {
            let mut command = Command::new(program);
            command.args(first).args(arguments).envs(self.env.iter().cloned()).current_dir(&work);
            match scratch.run(&mut command, self.timeout) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                output => {
                    let ToolOutput { succeeded, stdout, stderr } = output?;
                    return Ok(Run { succeeded, stdout, stderr, scratch });
                }
            }
        }
        Err(io::ErrorKind::NotFound.into())
    }
}
