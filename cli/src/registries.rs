//! `agentyzer registries`: the registries of this machine's package clients, for a deployment that
//! has none.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use domain::Ecosystem;
use source::published::{DownloadSettings, Downloader, NoCache, registry_variable};

#[derive(clap::Args)]
pub struct Args {
    /// Print the AWS stack's parameters, not environment variables
    #[arg(long)]
    parameters: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let settings = DownloadSettings::from_env(false);
    let given = settings.registries.clone();
    let ask = || Downloader::new(settings, Arc::new(NoCache)).addresses_of_clients();
    let (mut lines, mut missing) = (Vec::new(), Vec::new());
    for (ecosystem, found) in tokio::task::spawn_blocking(ask).await? {
        let address = given.get(&ecosystem).map_or(found, |it| it.trim().parse().ok());
        let name =
            if args.parameters { parameter(&ecosystem) } else { registry_variable(&ecosystem) };
        // The output goes into a command line or a file, so it must hold no secret and no shell syntax.
        let is_plain =
            |text: &String| text.chars().all(|c| c.is_ascii_alphanumeric() || ":/._-%".contains(c));
        match address.map(String::from).filter(is_plain) {
            Some(address) => lines.push(format!("{name}={address}")),
            None => missing.push(name),
        }
    }
    let remedy = format!(
        "set {} yourself; an address with a password belongs in a secret",
        missing.join(", ")
    );
    ensure!(!lines.is_empty(), "no package client here names a registry; {remedy}");
    if !missing.is_empty() {
        eprintln!("warning: some registries were not found; for those that you use, {remedy}");
    }
    println!("{}", lines.join("\n"));
    Ok(ExitCode::SUCCESS)
}

fn parameter(ecosystem: &Ecosystem) -> String {
    match ecosystem {
        Ecosystem::Npm => "NpmRegistry".to_owned(),
        Ecosystem::PyPI => "PypiRegistry".to_owned(),
        Ecosystem::CratesIo => "CratesRegistry".to_owned(),
        other => format!("{other}Registry"),
    }
}
