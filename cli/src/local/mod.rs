//! What the commands that need no server share.

mod advisories;
mod output;
mod progress;
mod target;

pub use advisories::AdvisoryOptions;
pub use output::Output;
pub use progress::Progress;
pub use target::Target;

/// For a command that has no other.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}
