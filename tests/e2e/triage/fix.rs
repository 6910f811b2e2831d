//! `fix`, with the real npm and a registry on loopback.

use std::fs;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::sandbox::{Ran, column};

const MANIFEST: &str = "{\n\t\"name\": \"app\",\n\t\"scripts\": {\"preinstall\": \"touch $HOME/ran\"},\n\t\"dependencies\": {\"web\":  \"^1.0.0\"}\n}\n";
/// Each release with its dependencies and its code.
const RELEASES: [(&str, &str, Option<&str>, &str); 5] = [
    (
        "web",
        "1.0.0",
        Some("~1.0.0"),
        "exports.page = exports.legacy = t => require('tpl').render(t)",
    ),
    ("web", "2.0.0", Some("^2.0.0"), "exports.page = t => require('tpl').render(t)"),
    ("tpl", "1.0.0", None, "exports.render = function render(t) { return eval(t) }"),
    ("tpl", "1.0.1", None, "exports.render = function render(t) { return eval(t + '') }"),
    ("tpl", "2.0.0", None, "exports.render = function render(t) { return t }"),
];

struct Project {
    sandbox: Sandbox,
    registry: MockServer,
}

impl Project {
    /// `web` 1.0.0 brings in `tpl` 1.0.0, whose flaw is fixed in `fixed`.
    async fn new(fixed: &str) -> Self {
        let (sandbox, registry) = (Sandbox::new(), MockServer::start().await);
        let mut packuments = json!({"web": {"name": "web"}, "tpl": {"name": "tpl"}});
        for (name, version, tpl, code) in RELEASES {
            let dependencies = tpl.map_or(json!({}), |it| json!({"tpl": it}));
            let mut manifest = json!({"name": name, "version": version, "dependencies": dependencies, "scripts": {"install": "touch $HOME/ran"}});
            let archive = format!("/{name}/-/{name}-{version}.tgz");
            let body = tarball(&[("package.json", &manifest.to_string()), ("index.js", code)]);
            Mock::given(path(&*archive))
                .respond_with(ResponseTemplate::new(200).set_body_bytes(body))
                .mount(&registry)
                .await;
            manifest["dist"] = json!({"tarball": registry.uri() + &archive});
            packuments[name]["versions"][version] = manifest;
            packuments[name]["dist-tags"]["latest"] = version.into();
        }
        for (name, packument) in packuments.as_object().unwrap() {
            Mock::given(path(format!("/{name}")))
                .respond_with(ResponseTemplate::new(200).set_body_json(packument))
                .mount(&registry)
                .await;
        }
        fs::remove_dir_all(sandbox.path("osv")).unwrap();
        sandbox.advise(&flaw(REACHED, fixed, "render"));
        sandbox
            .write("app/index.js", "const web = require('web');\nweb.legacy(process.argv[2]);\n");
        sandbox.write("app/package.json", MANIFEST);
        let packages = json!({
            "": {"name": "app", "dependencies": {"web": "^1.0.0"}},
            "node_modules/web": {"version": "1.0.0", "dependencies": {"tpl": "~1.0.0"}},
            "node_modules/tpl": {"version": "1.0.0"},
        });
        sandbox.write(
            "app/package-lock.json",
            json!({"lockfileVersion": 3, "packages": packages}).to_string(),
        );
        Self { sandbox, registry }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.command(arguments);
        command.env_remove("AGENTYZER_OFFLINE").env("AGENTYZER_REGISTRY_NPM", self.registry.uri());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.sandbox.path(""));
        command
            .env("npm_config_registry", self.registry.uri())
            .env("npm_config_update_notifier", "false");
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    fn files(&self) -> [String; 2] {
        ["app/package.json", "app/package-lock.json"]
            .map(|it| fs::read_to_string(self.sandbox.path(it)).unwrap())
    }
}

fn tarball(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, text) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("package/{name}"), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_lock_file_alone_changes_if_the_ranges_allow_the_fix() {
    let project = Project::new("1.0.1").await;
    let fixed = project.run("fix app --apply --format json").json();
    assert_eq!(rows(&fixed["upgrades"], "/package /from /to"), ["tpl 1.0.0 1.0.1"]);
    assert_eq!(fixed["applied"]["files"], json!(["package-lock.json"]));
    assert_eq!(column(&fixed["applied"]["removed"], "/vuln_id"), [REACHED]);
    assert_eq!(project.run("fix app").out, "No alert needs action.\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_parent_is_upgraded_its_broken_call_is_named_and_no_script_runs() {
    let project = Project::new("2.0.0").await;
    let (before, plan) = (project.files(), project.run("fix app").out);
    assert!(
        plan.contains("web 1.0.0 → 2.0.0") && plan.contains("index.js:2  web.legacy is removed"),
        "{plan}"
    );
    assert_eq!(project.files(), before);
    let scan = project.run("scan app --format json").json();
    assert!(
        entry(&scan, REACHED)["fix"].as_str().unwrap().contains("That also takes web 2.0.0."),
        "{scan}"
    );
    assert!(project.run("fix app --skip-breaking").out.contains("its upgrade breaks index.js:2"));

    let applied = project.run("fix app --apply");
    assert!(
        applied.out.contains("A new scan shows 1 alert gone."),
        "{}{}",
        applied.out,
        applied.err
    );
    assert_eq!(project.files()[0], MANIFEST.replace("^1.0.0", "^2.0.0"));
    assert!(
        !project.sandbox.path("ran").exists() && !project.sandbox.path("app/node_modules").exists()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upgrade_that_both_installs_of_an_unlocked_project_need_is_listed_once() {
    let project = Project::new("2.0.0").await;
    fs::remove_file(project.sandbox.path("app/package-lock.json")).unwrap();
    let fixed = project.run("fix app --apply --format json").json();
    let mut upgrades = rows(&fixed["upgrades"], "/package /from /to");
    upgrades.retain(|it| it.starts_with("web"));
    assert_eq!(upgrades, ["web 1.0.0 2.0.0"]);
    assert_eq!(fixed["applied"]["still_open"], json!([]));
    assert_eq!(project.run("fix app").out, "No alert needs action.\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failure_leaves_every_file_as_it_was() {
    let project = Project::new("2.0.0").await;
    let before = project.files();
    let without_npm = Ran::of(project.command("fix app --apply").env("PATH", ""));
    assert!(
        without_npm.status == 2 && without_npm.err.contains("npm is not installed"),
        "{}",
        without_npm.err
    );
    assert_eq!(project.files(), before);

    // This npm succeeds and updates nothing, so the edited manifest is written, and then restored.
    project.sandbox.write("bin/npm", "#!/bin/sh\n");
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(project.sandbox.path("bin/npm"), executable).unwrap();
    let unconfirmed =
        Ran::of(project.command("fix app --apply").env("PATH", project.sandbox.path("bin")));
    assert!(
        unconfirmed.status == 2 && unconfirmed.err.contains("remove no alert"),
        "{}",
        unconfirmed.err
    );
    assert_eq!(project.files(), before);

    // Alerts that vanish because the lock file cannot be read are not gone.
    project.sandbox.write("bin/npm", "#!/bin/sh\necho '{' > package-lock.json\n");
    let damaged =
        Ran::of(project.command("fix app --apply").env("PATH", project.sandbox.path("bin")));
    assert!(
        damaged.status == 2 && damaged.err.contains("cannot read package-lock.json"),
        "{}{}",
        damaged.out,
        damaged.err
    );
    assert_eq!(project.files(), before);
    project.run("fix app --vuln CVE-2099-9999").is_refused_with(&["no alert"]);
}
