//! The README's commands on the example.

use crate::sandbox::{Ran, Sandbox, column};

#[test]
fn the_example_gives_a_path_and_two_reasons_with_no_network_or_cache() {
    let sandbox = Sandbox::new();
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
    let mut command = sandbox.command("scan --offline --format json");
    command
        .arg(format!("{examples}/orders"))
        .args(["--advisories", &format!("{examples}/advisories")]);
    let result = Ran::of(&mut command).json();
    let verdicts = column(&result["assessments"], "/assessment/verdict");
    assert_eq!(verdicts, ["Not Affected", "Affected", "Not Affected"]);
    assert!(result["assessments"][1].to_string().contains("src/receipt.js:4"));
}

#[test]
fn the_readme_shows_what_scan_and_why_print() {
    let sandbox = Sandbox::new();
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
    let blocks = include_str!("../../README.md").split("```text\n").skip(1);
    for (arguments, block) in ["scan", "why CVE-2021-23337"].into_iter().zip(blocks) {
        let mut command = sandbox.command(arguments);
        command
            .arg(format!("{examples}/orders"))
            .args(["--advisories", &format!("{examples}/advisories")]);
        let printed = Ran::of(&mut command).out;
        // The start script and the exported `receipt` lead along the same path.
        assert!(!printed.contains("Also"), "{printed}");
        // The plan that follows the answer of `why` needs the registry.
        for line in block.lines().take_while(|it| !it.starts_with("```") && !it.contains("removes"))
        {
            assert!(printed.contains(line), "{line}\n{printed}");
        }
    }
}
