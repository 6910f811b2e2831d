//! Where a Git repository is, and the credentials for it.

use std::fmt;
use std::path::{Path, PathBuf};

use gix::url::Scheme;
use url::Url;

use crate::login::Login;

const MAX_LENGTH: usize = 4096;

/// Printing it shows no credentials.
#[derive(Clone, Debug)]
pub struct Remote {
    url: String,
    place: Place,
    login: Option<Login>,
}

#[derive(Clone, Debug)]
pub(crate) enum Place {
    Http(Url),
    /// `ssh://`, `user@host:path` or `git://`.
    Other(Box<gix::Url>),
    Local(PathBuf),
}

/// Never quotes the address, which may hold a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}; {remedy}")]
pub struct BadRemote {
    pub cause: &'static str,
    pub remedy: &'static str,
}

const MALFORMED: BadRemote = BadRemote {
    cause: "the repository's address is malformed",
    remedy: "write it like https://git.example.com/org/app.git, and percent-encode any @, /, ? or # \
             in a password",
};

const UNSUPPORTED: BadRemote = BadRemote {
    cause: "the repository's address has a scheme that is not supported",
    remedy: "give an https, http, ssh, git or file address, or a local path",
};

impl Remote {
    /// Reads an address as Git does, and separates any credentials from it.
    pub fn parse(text: &str) -> Result<Self, BadRemote> {
        let text = text.trim();
        if text.is_empty() || text.len() > MAX_LENGTH || text.contains(char::is_control) {
            return Err(MALFORMED);
        }
        let Some((scheme, rest)) = text.split_once(':').filter(|_| !is_path(text)) else {
            return Ok(Self::local(Path::new(text)));
        };
        match scheme.to_ascii_lowercase().as_str() {
            "http" | "https" => Self::http(text),
            "file" => {
                let url = Url::parse(text).map_err(|_| MALFORMED)?;
                let path = url.to_file_path().map_err(|()| MALFORMED)?;
                Ok(Self { url: url.into(), place: Place::Local(path), login: None })
            }
            "ssh" | "git" if rest.starts_with("//") => Self::other(text),
            _ if rest.starts_with("//") || rest.starts_with(':') => Err(UNSUPPORTED),
            // `user:password@host/path` would pass for a host and a path.
            _ if rest.split('/').next().is_some_and(|first| first.contains('@')) => Err(MALFORMED),
            _ => Self::other(text),
        }
    }

    /// A repository on this machine, which is read in place.
    pub fn local(path: &Path) -> Self {
        Self { url: path.display().to_string(), place: Place::Local(path.to_owned()), login: None }
    }

    /// Whether text is an address rather than a folder's path.
    pub fn looks_like_url(text: &str) -> bool {
        let text = text.trim();
        !is_path(text)
            && text.split_once(':').is_some_and(|(a, b)| b.starts_with("//") || a.contains('@'))
    }

    /// The address, without credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The last part of its path, without `.git`.
    pub fn name(&self) -> &str {
        let path = self.url.trim_end_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/');
        path.rsplit(['/', ':', '\\']).next().unwrap_or(path)
    }

    pub(crate) fn place(&self) -> &Place {
        &self.place
    }

    pub(crate) fn login(&self) -> Option<&Login> {
        self.login.as_ref()
    }

    /// `login`, if given, replaces what the address embedded.
    pub(super) fn with_login(self, login: Option<Login>) -> Self {
        Self { login: login.or(self.login), ..self }
    }

    /// What it connects to; empty for a local one.
    pub(super) fn server(&self) -> String {
        match &self.place {
            Place::Http(url) => url.origin().ascii_serialization(),
            Place::Other(url) => format!("{:?}", (&url.scheme, url.user(), url.host(), url.port)),
            Place::Local(_) => String::new(),
        }
    }

    fn http(text: &str) -> Result<Self, BadRemote> {
        let mut url = Url::parse(text).map_err(|_| MALFORMED)?;
        // An unencoded /, ? or # in a password moves the rest of it into the path, query or
        // fragment.
        if url.path().contains('@') || url.query().is_some() || url.fragment().is_some() {
            return Err(MALFORMED);
        }
        let login = Login::take_from(&mut url);
        let text = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self { url: text, place: Place::Http(url), login })
    }

    fn other(text: &str) -> Result<Self, BadRemote> {
        let url = gix::Url::try_from(text).map_err(|_| MALFORMED)?;
        let is_safe = url.host_argument_safe().is_some() && !url.path.starts_with(b"-");
        if !is_safe || !matches!(url.scheme, Scheme::Ssh | Scheme::Git) {
            return Err(MALFORMED);
        }
        if url.password().is_some() {
            return Err(BadRemote {
                cause: "the repository's address has a password, which only http and https can use",
                remedy: "remove it and use an SSH key, or give an https address",
            });
        }
        Ok(Self { url: text.to_owned(), place: Place::Other(Box::new(url)), login: None })
    }
}

/// As in Git, a colon marks a host only if no slash comes before it.
fn is_path(text: &str) -> bool {
    Path::new(text).is_absolute()
        || text.split_once(':').is_none_or(|(before, _)| before.contains(['/', '\\']))
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}
