use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::server::Server;

fn mode(sandbox: &Sandbox, path: &str) -> u32 {
    fs::metadata(sandbox.path(path)).unwrap().permissions().mode() & 0o777
}

#[test]
fn every_command_makes_a_private_data_folder() {
    for command in ["scan app", "deps app", "doctor", "db update"] {
        let sandbox = Sandbox::new();
        sandbox.run(command);
        assert_eq!(mode(&sandbox, "data"), 0o700, "{command}");
    }
    let sandbox = Sandbox::new();
    let _server = Server::start(&mut sandbox.command("serve"));
    assert_eq!(mode(&sandbox, "data"), 0o700);
}

#[test]
fn new_records_are_private_and_what_exists_keeps_its_mode() {
    let sandbox = Sandbox::new();
    let set = |path, mode| fs::set_permissions(sandbox.path(path), Permissions::from_mode(mode));
    fs::create_dir(sandbox.path("data")).unwrap();
    set("data", 0o755).unwrap();
    let server = Server::start(&mut sandbox.command("serve"));
    let paths = ["data", "data/records.sqlite", "data/records.sqlite-wal"];
    assert_eq!(paths.map(|path| mode(&sandbox, path)), [0o755, 0o600, 0o600]);

    drop(server);
    set("data/records.sqlite", 0o640).unwrap();
    let _server = Server::start(&mut sandbox.command("serve"));
    assert_eq!(mode(&sandbox, "data/records.sqlite"), 0o640);
}
