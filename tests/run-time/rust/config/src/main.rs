//! A clap command that converts between TOML and JSON.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand, ValueEnum};
use serde::{Deserialize, Serialize};

const DOCUMENT: &str = r#"
name = "caf\u00e9" # a comment
ratio = 0.5
started = 2020-01-02T03:04:05Z

[[backends]]
kind = "Disk"
sizes = [1, 0x10]
"#;

#[derive(Parser)]
#[command(version, about = "Converts settings")]
struct Arguments {
    #[arg(short, long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..9))]
    level: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the settings
    Show { format: Format },
}

#[derive(Clone, ValueEnum)]
enum Format {
    Json,
    Toml,
}

#[derive(Serialize, Deserialize)]
struct Settings {
    name: String,
    backends: Vec<Backend>,
    #[serde(flatten)]
    rest: BTreeMap<String, toml::Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Backend {
    Disk { sizes: Vec<u32> },
    Memory,
}

fn run(line: &str) -> Result<String> {
    let arguments = Arguments::try_parse_from(line.split(' '))?;
    let settings: Settings = toml::from_str(DOCUMENT).context("bad settings")?;
    let Command::Show { format } = arguments.command;
    Ok(match format {
        Format::Toml => toml::to_string_pretty(&settings)?,
        Format::Json => {
            let mut value: serde_json::Value = serde_json::to_string_pretty(&settings)?.parse()?;
            value["level"] = serde_json::json!([arguments.level, null]);
            anyhow::ensure!(value["name"] != "", "no name");
            value.to_string()
        }
    })
}

fn main() {
    for line in [
        "tool -l 2 show json",
        "tool show toml",
        "tool --help",
        "tool shwo",
        "tool -l 20 show json",
    ] {
        match run(line).with_context(|| format!("in `{line}`")) {
            Ok(text) => println!("{text}"),
            Err(error) => println!("{error:?}"),
        }
    }
    if let Err(error) = toml::from_str::<Settings>("name = [") {
        println!("{error}");
    }
}
