//! Who may call, under which host name, and which folders they may name.

mod focus;
mod hosts;
mod tokens;

pub use focus::FocusPaths;
pub use hosts::Hosts;
pub use tokens::{DEFAULT_OWNER, Principal, Tokens, owner_name, peer};

pub struct Access {
    pub tokens: Tokens,
    pub hosts: Hosts,
    pub focus_paths: FocusPaths,
}
