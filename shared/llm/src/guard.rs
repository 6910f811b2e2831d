//! Restricts URLs that a model chose to public HTTPS hosts, against server-side request forgery.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// A long URL could leak a lot of source code.
const MAX_URL_BYTES: usize = 500;

type Lookup = dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync;

/// A client must call [`Guard::check`] before each request and redirect, use the guard as its
/// resolver so that it connects to the addresses that were checked, and use no proxy.
#[derive(Clone)]
pub struct Guard {
    /// Origins that the operator configured. They may be private, and plain HTTP.
    exempt: Arc<[Url]>,
    lookup: Arc<Lookup>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the address is malformed, or longer than {MAX_URL_BYTES} bytes")]
    Malformed,
    #[error("only https addresses are allowed")]
    NotHttps,
    #[error("an address with credentials is not allowed")]
    Credentials,
    #[error("only public addresses are allowed")]
    NotPublic,
}

impl Guard {
    pub fn new(exempt: Vec<Url>) -> Self {
        Self::with_lookup(exempt, |host| Ok((host, 0).to_socket_addrs()?.map(|a| a.ip()).collect()))
    }

    pub fn with_lookup(
        exempt: Vec<Url>,
        lookup: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
    ) -> Self {
        Self { exempt: exempt.into(), lookup: Arc::new(lookup) }
    }

    /// Reads and checks an address that a model wrote.
    pub fn parse(&self, text: &str) -> Result<Url, Refusal> {
        let url = Url::parse(text).ok().filter(|_| text.len() <= MAX_URL_BYTES);
        let url = url.ok_or(Refusal::Malformed)?;
        self.check(&url).map(|()| url)
    }

    pub fn check(&self, url: &Url) -> Result<(), Refusal> {
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Refusal::Credentials);
        }
        if self.exempts(url) {
            return Ok(());
        }
        // An IP address bypasses the resolver, and the resolver does not see the port.
        let allowed =
            match url.host().filter(|_| url.scheme() == "https").ok_or(Refusal::NotHttps)? {
                Host::Ipv4(ip) => is_public(ip.into()),
                Host::Ipv6(ip) => is_public(ip.into()),
                Host::Domain(name) => !self.exempts_host(name),
            };
        allowed.then_some(()).ok_or(Refusal::NotPublic)
    }

    pub fn exempts(&self, url: &Url) -> bool {
        self.exempt.iter().any(|exempt| exempt.origin() == url.origin())
    }

    fn exempts_host(&self, name: &str) -> bool {
        self.exempt.iter().any(|exempt| exempt.host_str() == Some(name))
    }

    /// One private address among a name's is enough to refuse it.
    fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        let addresses = (self.lookup)(name)?;
        match self.exempts_host(name) || addresses.iter().copied().all(is_public) {
            true => Ok(addresses),
            false => Err(io::Error::other(Refusal::NotPublic)),
        }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found =
                tokio::task::spawn_blocking(move || guard.addresses(name.as_str())).await??;
            Ok(Box::new(found.into_iter().map(|ip| SocketAddr::new(ip, 0))) as Addrs)
        })
    }
}

/// By IANA's special-purpose registries. `IpAddr::is_global` is not stable yet.
fn is_public(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => is_public_v4(ip),
        IpAddr::V6(ip) => is_public_v6(ip),
    }
}

fn is_public_v4(ip: Ipv4Addr) -> bool {
    let special = matches!(
        ip.octets(),
        [0 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [192, 0, 0, _]
            | [192, 88, 99, _]
            | [198, 18 | 19, ..]
    );
    !(special || ip.is_private() || ip.is_link_local() || ip.is_documentation())
}

fn is_public_v6(ip: Ipv6Addr) -> bool {
    match ip.segments() {
        // Mapped and NAT64 addresses stand for the IPv4 address in their last four bytes.
        [0, 0, 0, 0, 0, 0xffff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
            is_public_v4(Ipv4Addr::from_bits(ip.to_bits() as u32))
        }
        [0x2001, ..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// These tests connect to nothing.
#[cfg(test)]
mod tests {
    use super::*;

    fn guard(addresses: &'static [&'static str]) -> Guard {
        let exempt = vec!["http://wiki.corp.example:8080".parse().unwrap()];
        Guard::with_lookup(exempt, move |_| {
            Ok(addresses.iter().map(|a| a.parse().unwrap()).collect())
        })
    }

    #[test]
    fn only_public_https_and_the_operators_origins_pass() {
        let check = |text: &str| guard(&[]).parse(text).err();
        for text in [
            "https://a.example/x",
            "https://9.9.9.9",
            "https://[2620:fe::9]",
            "http://wiki.corp.example:8080/a",
        ] {
            assert_eq!(check(text), None, "{text}");
        }
        let private = "127.0.0.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 \
                       100.64.0.1 224.0.0.1 [::1] [::] [fd00::1] [fe80::1] [::ffff:10.0.0.1] \
                       [64:ff9b::a00:1] [2002:a00:1::] wiki.corp.example:8080 wiki.corp.example";
        for host in private.split(' ') {
            assert_eq!(check(&format!("https://{host}/")), Some(Refusal::NotPublic), "{host}");
        }
        assert_eq!(check("http://a.example"), Some(Refusal::NotHttps));
        assert_eq!(check("file:///etc/hosts"), Some(Refusal::NotHttps));
        assert_eq!(check("https://u:p@a.example"), Some(Refusal::Credentials));
        assert_eq!(
            check(&format!("https://a.example/{}", "x".repeat(500))),
            Some(Refusal::Malformed)
        );
    }

    #[test]
    fn a_name_passes_only_if_all_its_addresses_do() {
        assert!(guard(&["9.9.9.9", "2620:fe::9"]).addresses("a.example").is_ok());
        assert!(guard(&["9.9.9.9", "10.0.0.1"]).addresses("a.example").is_err());
        assert!(guard(&["10.0.0.1"]).addresses("wiki.corp.example").is_ok());
    }
}
