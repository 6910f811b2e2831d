//! Who may use the server, given where it listens.

use anyhow::{Context, Result, ensure};
use api::{Access, FocusPaths, Hosts};
use url::Url;

use crate::settings::Env;

pub fn read(env: &Env, on_loopback: bool) -> Result<Access> {
    let tokens = ::settings::tokens(env)?;
    let names = env.text("AGENTYZER_ALLOWED_HOSTS")?.unwrap_or_default().split(',').map(str::trim);
    let also: Vec<String> = names.filter(|name| !name.is_empty()).map(host).collect();
    // Another name for a server on loopback means a proxy that lets others in.
    let is_private = on_loopback && also.is_empty();
    ensure!(
        env.flag("AGENTYZER_ALLOW_ANONYMOUS")? || is_private || tokens.are_required(),
        "other machines could reach this server; set AGENTYZER_SERVICE_TOKEN \
         (`openssl rand -hex 32` makes one), or AGENTYZER_ALLOW_ANONYMOUS=true"
    );
    let roots = env.paths("AGENTYZER_FOCUS_ROOTS").into_iter().map(|root| {
        let cause = format!("AGENTYZER_FOCUS_ROOTS must list folders, and has {}", root.display());
        root.canonicalize().context(cause)
    });
    let roots = roots.collect::<Result<Vec<_>>>()?;
    Ok(Access {
        tokens,
        hosts: if on_loopback { Hosts::Loopback { also } } else { Hosts::Any },
        focus_paths: match is_private && roots.is_empty() {
            true => FocusPaths::Anywhere,
            false => FocusPaths::Below(roots),
        },
    })
}

/// Requests are matched by their host alone, and people paste whole addresses.
fn host(typed: &str) -> String {
    let scheme = if typed.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{typed}")).ok();
    url.as_ref().and_then(Url::host_str).unwrap_or(typed).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reachable_server_needs_a_token_and_reads_no_folder() {
        let token = "t".repeat(32);
        let proxied = ("AGENTYZER_ALLOWED_HOSTS", "scan.example");
        assert!(matches!(read(&Env::of(&[]), true).unwrap().focus_paths, FocusPaths::Anywhere));
        assert!(read(&Env::of(&[]), false).is_err() && read(&Env::of(&[proxied]), true).is_err());
        for permit in [("AGENTYZER_SERVICE_TOKEN", &*token), ("AGENTYZER_ALLOW_ANONYMOUS", "true")]
        {
            for (pairs, on_loopback) in [(&[permit][..], false), (&[permit, proxied], true)] {
                let access = read(&Env::of(pairs), on_loopback).unwrap();
                assert!(matches!(access.focus_paths, FocusPaths::Below(roots) if roots.is_empty()));
            }
        }
    }

    #[test]
    fn an_allowed_address_is_reduced_to_its_host() {
        let typed = "a.example, https://b.example/scan/, C.example:8443, [fd00::1]:80";
        let pairs = [("AGENTYZER_ALLOWED_HOSTS", typed), ("AGENTYZER_ALLOW_ANONYMOUS", "true")];
        let hosts = read(&Env::of(&pairs), true).unwrap().hosts;
        let expected = ["a.example", "b.example", "c.example", "[fd00::1]"];
        assert!(matches!(hosts, Hosts::Loopback { also } if also == expected));
    }
}
