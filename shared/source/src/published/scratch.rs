//! The temporary folder and child processes of one run of a package manager. Both end with this
//! process.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, io};

use tempfile::TempDir;

const STOP_TIMEOUT: Duration = Duration::from_secs(2);

static STOPPING: AtomicBool = AtomicBool::new(false);
static IN_USE: AtomicUsize = AtomicUsize::new(0);

/// Ends all package clients and removes their folders. No further one is started.
pub fn stop_clients() {
    STOPPING.store(true, Ordering::SeqCst);
    let started = Instant::now();
    while IN_USE.load(Ordering::SeqCst) > 0 && started.elapsed() < STOP_TIMEOUT {
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn check_not_stopping() -> io::Result<()> {
    match STOPPING.load(Ordering::SeqCst) {
        true => Err(io::Error::other("the scan was stopped")),
        false => Ok(()),
    }
}

/// What a finished program printed.
pub struct ToolOutput {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

/// A temporary folder to run package managers in.
// The fields are dropped in this order.
pub struct Scratch {
    watchdog: Option<Watchdog>,
    folder: TempDir,
    _counted: Counted,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let counted = Counted::new();
        check_not_stopping()?;
        let folder = tempfile::Builder::new().prefix("agentyzer-").tempdir();
        let folder = folder.map_err(|e| io::Error::other(format!("no temporary folder: {e}")))?;
        Ok(Self { watchdog: Watchdog::start(folder.path()), folder, _counted: counted })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Runs a program to its end. Its own temporary files go into the folder too.
    pub fn run(&self, command: &mut Command, timeout: Duration) -> io::Result<ToolOutput> {
        #[cfg(unix)]
        if let Some(Watchdog(leader)) = &self.watchdog {
            std::os::unix::process::CommandExt::process_group(command, leader.id().cast_signed());
        }
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.path().join(name));
        command.env("TMPDIR", self.path()).stdin(Stdio::null());
        command.stdout(fs::File::create(&stdout)?).stderr(fs::File::create(&stderr)?);
        let (mut child, started) = (command.spawn()?, Instant::now());
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if started.elapsed() >= timeout || check_not_stopping().is_err() {
                child.kill()?;
                child.wait()?;
                check_not_stopping()?;
                let cause = format!("it did not finish in {} seconds", timeout.as_secs());
                return Err(io::Error::other(cause));
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        let log = |file| fs::read(file).map(|bytes| crate::decode(&bytes));
        Ok(ToolOutput { succeeded: status.success(), stdout: log(stdout)?, stderr: log(stderr)? })
    }
}

/// A shell that leads the client's process group and waits for its input to close. That happens
/// when it is dropped, and also when this process is killed and can run no code of its own.
struct Watchdog(Child);

impl Watchdog {
    #[cfg(unix)]
    fn start(folder: &Path) -> Option<Self> {
        use std::os::unix::process::CommandExt;

        const SCRIPT: &str =
            r#"trap '' TERM; read -r _; kill -TERM 0; command -p rm -rf -- "$1"; kill -KILL 0"#;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "sh"]).arg(folder).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.spawn().ok().map(Self)
    }

    #[cfg(not(unix))]
    fn start(_: &Path) -> Option<Self> {
        None
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.0.wait().ok();
    }
}

struct Counted;

impl Counted {
    fn new() -> Self {
        IN_USE.fetch_add(1, Ordering::SeqCst);
        Self
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        IN_USE.fetch_sub(1, Ordering::SeqCst);
    }
}
