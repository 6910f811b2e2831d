//! The `agentyzer` command.

mod cache;
mod client;
mod db;
mod decide;
mod deps;
mod doctor;
mod dtrack;
mod eval;
mod fix;
mod flaw;
mod local;
mod mcp;
mod registries;
mod scan;
mod serve;
mod server_lock;
mod settings;
mod stop;
mod why;
mod wiring;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::settings::{Env, Settings};

/// It replaces the parser's `malloc` too, on which a scan spends a fifth of its time.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit status for misuse and for failure.
const FAILURE: u8 = 2;

/// Tells whether a code base is really affected by a CVE, with proof.
#[derive(Parser)]
#[command(name = "agentyzer", version)]
struct Cli {
    /// The server that the client commands talk to [env: AGENTYZER_URL] [default: http://localhost:8000]
    #[arg(long, global = true, value_name = "URL")]
    url: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Assess a folder or a Git repository, with no server
    Scan(scan::Args),
    /// Explain an advisory's verdict, or how a package is used
    Why(why::Args),
    /// Plan the upgrades that remove the open alerts, or apply them
    Fix(fix::Args),
    /// Record, renew or withdraw the team's decision on alerts
    Decide(decide::Args),
    /// Serve read-only tools to a coding agent, over standard input and output
    Mcp(mcp::Args),
    /// List the packages that a folder or a Git repository installs
    Deps(deps::Args),
    /// Show where an advisory's flaw lies in one release, and its fix
    Flaw(flaw::Args),
    /// Keep a local copy of OSV, KEV and EPSS
    #[command(subcommand)]
    Db(db::Command),
    /// Assess a Dependency-Track project's findings, and write the analyses back
    Dtrack(dtrack::Args),
    /// Score verdicts against known answers
    Eval(eval::Args),
    /// Serve the HTTP API
    Serve(serve::Args),
    #[command(flatten)]
    Client(client::Command),
    /// Check the configuration, storage, advisory sources, package clients and model
    Doctor(doctor::Args),
    /// Print the registries that the package clients here use, for a container or an AWS stack
    Registries(registries::Args),
    /// Show or prune the data folder
    Cache {
        #[command(subcommand)]
        command: Option<cache::Command>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(cli));
        // Abandoned blocking work, such as a slow fetch, must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(FAILURE)
    })
}

async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let settings = || Settings::read(&Env::of_process());
    match cli.command {
        Command::Scan(args) => {
            caching(settings()?, args.inputs.is_offline(), |s| scan::run(args, s)).await
        }
        Command::Why(args) => {
            caching(settings()?, args.inputs.is_offline(), |s| why::run(args, s)).await
        }
        Command::Fix(args) => {
            caching(settings()?, args.inputs.is_offline(), |s| fix::run(args, s)).await
        }
        Command::Decide(args) => {
            caching(settings()?, args.inputs.is_offline(), |s| decide::run(args, s)).await
        }
        Command::Mcp(args) => {
            caching(settings()?, args.inputs.is_offline(), |s| mcp::run(args, s)).await
        }
        Command::Deps(args) => {
            caching(settings()?, args.target.offline, |s| deps::run(args, s)).await
        }
        Command::Flaw(args) => caching(settings()?, args.offline, |s| flaw::run(args, s)).await,
        Command::Db(command) => db::run(command, settings()?).await,
        Command::Dtrack(args) => {
            caching(settings()?, args.inputs.is_offline(), |s| dtrack::run(args, s)).await
        }
        Command::Eval(args) => caching(settings()?, args.offline, |s| eval::run(args, s)).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Client(command) => client::run(cli.url.as_deref(), command).await,
        Command::Doctor(args) => doctor::run(args).await,
        Command::Registries(args) => registries::run(args).await,
        Command::Cache { command } => cache::run(command.unwrap_or_default(), &settings()?),
        Command::Completions { shell } => completions(shell),
    }
}

/// Runs a command that adds to the caches, and leaves them within their limit.
async fn caching<F>(
    mut settings: Settings,
    offline: bool,
    command: impl FnOnce(Settings) -> F,
) -> F::Output
where
    F: Future<Output = anyhow::Result<ExitCode>>,
{
    settings.offline |= offline;
    let outcome = stop::or_stopped(command(settings.clone())).await;
    if let Err(error) = cache::keep_within_limit(&settings) {
        eprintln!("warning: the caches stay over their limit: {error:#}");
    }
    outcome
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "agentyzer", &mut script);
    local::Output::to(None)?.write(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
