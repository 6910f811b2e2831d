//! The `defaults` entry, which gives a component for any name.

use domain::Secret;

use super::{Component, Remote};
use crate::login::Login;

const PLACEHOLDER: &str = "{name}";

pub(super) struct Template {
    url: Option<Secret>,
    login: Option<Login>,
    /// The server that the address leads to, whatever the name.
    server: String,
    /// The other settings. An empty name stands for the requested one.
    pattern: Component,
}

impl Template {
    pub fn new(
        url: Option<Secret>,
        login: Option<Login>,
        pattern: Component,
    ) -> Result<Self, String> {
        let server_for = |name| match &url {
            Some(url) => Remote::parse(&url.expose().replace(PLACEHOLDER, name))
                .map(|remote| remote.server())
                .map_err(|error| error.to_string()),
            None => Ok(String::new()),
        };
        let server = server_for("a")?;
        if server != server_for("b")? {
            return Err("{name} is part of the host, so a caller could choose where credentials \
                        go; use it in the path only"
                .into());
        }
        Ok(Self { url, login, server, pattern })
    }

    /// None if `value` cannot stand for `{name}` in the address.
    pub fn fill(&self, requested: &str, value: &str) -> Option<Component> {
        let remote = match &self.url {
            Some(url) => Some(self.remote(url.expose(), value)?),
            None => None,
        };
        let name = match self.pattern.name.as_str() {
            "" => requested.to_owned(),
            name => name.replace(PLACEHOLDER, value),
        };
        Some(Component { name, remote, ..self.pattern.clone() })
    }

    fn remote(&self, url: &str, value: &str) -> Option<Remote> {
        if url.contains(PLACEHOLDER) && !value.split('/').all(is_segment) {
            return None;
        }
        let value = if url.contains("://") { &value.replace('@', "%40") } else { value };
        let remote = Remote::parse(&url.replace(PLACEHOLDER, value)).ok()?;
        (remote.server() == self.server).then(|| remote.with_login(self.login.clone()))
    }
}

/// Whether text is a safe path segment: no `..`, option, home folder or escape.
fn is_segment(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "._-+@ ".contains(c))
        && text.chars().any(|c| c != '.' && c != ' ')
        && !text.trim_start().starts_with('-')
}
