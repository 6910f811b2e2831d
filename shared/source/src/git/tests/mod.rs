//! Repositories made by the `git` program, and served by `git http-backend` on loopback.

mod fixes;
mod local;
mod mirrored;
mod shallow;
mod shared;

use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use wiremock::{Request, ResponseTemplate};

use super::*;
use crate::testing::{Server, header};

/// A repository `app`, beside a folder for its mirrors.
struct Origin(TempDir);

impl Origin {
    fn new() -> Self {
        let origin = Self(tempfile::tempdir().unwrap());
        fs::create_dir(origin.path()).unwrap();
        origin.git("init -b main");
        origin
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("app")
    }

    fn git(&self, arguments: &str) -> String {
        let output = git(&self.path()).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{arguments}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits everything, with `text` in the file `src/app.py`.
    fn commit(&self, text: &str) -> CommitId {
        fs::create_dir_all(self.path().join("src")).unwrap();
        fs::write(self.path().join("src/app.py"), text).unwrap();
        self.git("add .");
        self.git("commit -m change");
        self.git("rev-parse HEAD").parse().unwrap()
    }

    /// Each is like another process on the same folder.
    fn mirrors(&self, offline: bool) -> Mirrors {
        Mirrors::new(self.0.path().join("mirrors"), offline)
    }

    /// Serves it as `/app`, unless `gate` has another answer.
    fn serve(
        &self,
        gate: impl Fn(&Request) -> Option<ResponseTemplate> + Send + Sync + 'static,
    ) -> (Server, Remote) {
        let root = self.0.path().to_owned();
        let server =
            Server::start(move |asked| gate(asked).unwrap_or_else(|| backend(&root, asked)));
        let remote = Remote::parse(&format!("{}/app", server.url())).unwrap();
        (server, remote)
    }
}

fn git(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    git.env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    git
}

fn backend(root: &Path, request: &Request) -> ResponseTemplate {
    let mut child = git(root)
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("GIT_PROTOCOL", header(request, "git-protocol"))
        .env("REQUEST_METHOD", request.method.as_str())
        .env("PATH_INFO", request.url.path())
        .env("QUERY_STRING", request.url.query().unwrap_or(""))
        .env("CONTENT_TYPE", header(request, "content-type"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(&request.body).unwrap();
    let output = child.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let head = str::from_utf8(&output[..end]).unwrap();
    let field = |name| head.lines().find_map(|line| line.strip_prefix(name));
    let status: u16 = field("Status: ").map_or(200, |status| status[..3].parse().unwrap());
    let kind = field("Content-Type: ").unwrap_or("text/plain");
    ResponseTemplate::new(status).set_body_raw(&output[end + 4..], kind)
}

/// The text of `src/app.py`, or why there is none.
fn app(mirrors: &Mirrors, remote: &Remote, commit: Option<&CommitId>) -> String {
    match mirrors.checkout(remote, commit) {
        Ok((_, tree)) => tree.read_text("src/app.py").unwrap_or_else(|error| error.to_string()),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn assert_says(message: String, expected: &str) {
    assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
}
