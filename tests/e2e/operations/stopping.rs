//! A scan that is stopped while a package client runs.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::*;

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_mins(1), "{what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn is_running(pid: &str) -> bool {
    // A process that has ended stays listed, as `Z`, until its parent waits for it.
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    state.first().is_some_and(|first| *first != b'Z')
}

#[test]
fn a_stopped_scan_leaves_no_process_and_no_folder() {
    for (signal, status) in [("INT", Some(130)), ("TERM", Some(143)), ("KILL", None)] {
        let sandbox = Sandbox::new();
        sandbox.lock("app", &[("tpl", "1.1.0")]);
        let (client, pid_file) = (sandbox.path("no-programs/npm"), sandbox.path("pid"));
        let script =
            format!("#!/bin/sh\ncommand -p sleep 300 &\necho $! >'{}'\nwait\n", pid_file.display());
        sandbox.write("no-programs/npm", script);
        fs::set_permissions(client, fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(sandbox.path("tmp")).unwrap();
        let mut command = sandbox.command("scan app");
        let mut scan =
            command.env("TMPDIR", sandbox.path("tmp")).stdout(Stdio::null()).spawn().unwrap();

        let pid = || fs::read_to_string(&pid_file).unwrap_or_default().trim().to_owned();
        wait_until("the client starts", || !pid().is_empty());
        let folders = || fs::read_dir(sandbox.path("tmp")).unwrap().count();
        assert!(is_running(&pid()) && folders() > 0);
        let kill = format!("kill -{signal} {}", scan.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(scan.wait().unwrap().code(), status);
        wait_until("nothing is left", || !is_running(&pid()) && folders() == 0);
    }
}
