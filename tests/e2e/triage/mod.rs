//! The work list: its inputs, its formats, and the tools that it talks to.

mod database;
mod decide;
mod dtrack;
mod evaluation;
mod fix;
mod formats;
mod lists;
mod selection;
mod served;
mod team;
mod why;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, record};

/// In `tpl.render`, which is called.
pub const REACHED: &str = "CVE-2099-0021";
/// In `tpl.escape`, which is not.
pub const UNREACHED: &str = "CVE-2099-0022";
const UNREACHED_ALIAS: &str = "GHSA-2222-3333-0022";
/// In `@acme/idle`, which nothing imports.
pub const IDLE: &str = "CVE-2099-0023";
/// In `dark`, which is called and whose source is not at hand.
pub const OPEN: &str = "CVE-2099-0024";

const APP: &str = "require('tpl').render(process.argv[2]);\nrequire('dark').run();\n";

pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::remove_dir_all(sandbox.path("osv")).unwrap();
    sandbox.write("app/index.js", APP);
    sandbox.lock("app", &[("tpl", "1.1.0"), ("@acme/idle", "1.0.0"), ("dark", "1.0.0")]);
    sandbox.write("app/node_modules/tpl/package.json", r#"{"name": "tpl", "version": "1.1.0"}"#);
    let source = ["render", "escape"]
        .map(|name| format!("exports.{name} = function {name}(text) {{\n  return text;\n}};\n"));
    sandbox.write("app/node_modules/tpl/index.js", source.concat());
    sandbox.advise(&flaw(REACHED, "1.2.0", "render"));
    let mut unreached = flaw(UNREACHED_ALIAS, "1.10.0", "escape");
    unreached["aliases"] = json!([UNREACHED]);
    sandbox.advise(&unreached);
    sandbox.advise(&record(IDLE, "npm", "@acme/idle", "2.0.0"));
    sandbox.advise(&record(OPEN, "npm", "dark", "2.0.0"));
    sandbox
}

fn flaw(id: &str, fixed: &str, function: &str) -> Value {
    let mut record = record(id, "npm", "tpl", fixed);
    record["affected"][0]["ecosystem_specific"] = json!({"affected_functions": [function]});
    record
}

fn reach_escape(sandbox: &Sandbox) {
    sandbox.write("app/index.js", format!("{APP}require('tpl').escape('');\n"));
}

/// Each item of a list as one line of these fields.
pub fn rows(list: &Value, pointers: &str) -> Vec<String> {
    let cell = |item: &Value, pointer| {
        item.pointer(pointer).and_then(Value::as_str).unwrap_or("-").to_owned()
    };
    let row = |item| pointers.split(' ').map(|it| cell(item, it)).collect::<Vec<_>>().join(" ");
    list.as_array().unwrap().iter().map(row).collect()
}

fn entries(scan: &Value) -> Vec<String> {
    rows(&scan["triage"]["entries"], "/vuln_id /package /version /verdict")
}

fn entry<'a>(scan: &'a Value, id: &str) -> &'a Value {
    scan["triage"]["entries"].as_array().unwrap().iter().find(|it| it["vuln_id"] == id).unwrap()
}
