//! The variables that set the server's access tokens and trusted networks.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use api::Tokens;
use domain::Secret;
use ipnet::IpNet;

use crate::Env;

const MIN_CHARS: usize = 32;

pub fn tokens(env: &Env) -> Result<Tokens> {
    let tokens = Tokens {
        service: with_previous(env, "AGENTYZER_SERVICE_TOKEN")?,
        admin: with_previous(env, "AGENTYZER_ADMIN_TOKEN")?,
        reconciliation: with_previous(env, "AGENTYZER_RECONCILIATION_TOKEN")?,
        trusted_networks: networks(env, "AGENTYZER_TRUSTED_NETWORKS")?,
    };
    ensure!(
        tokens.admin.is_empty() || tokens.are_required(),
        "AGENTYZER_ADMIN_TOKEN protects nothing on an open server; set AGENTYZER_SERVICE_TOKEN too"
    );
    // DTVP uses one token for both, so the service and reconciliation tokens may be equal.
    let is_admins = |token: &Secret| tokens.admin.iter().any(|a| a.expose() == token.expose());
    ensure!(
        !tokens.service.iter().chain(&tokens.reconciliation).any(is_admins),
        "AGENTYZER_ADMIN_TOKEN equals another token; give it a value of its own"
    );
    Ok(tokens)
}

fn networks(env: &Env, name: &str) -> Result<Vec<IpNet>> {
    let network = |text: &str| {
        let read = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        read.with_context(|| {
            format!("{name} takes addresses or networks like 10.1.0.0/24, not {text:?}")
        })
    };
    env.text(name)?
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .map(network)
        .collect()
}

fn with_previous(env: &Env, name: &str) -> Result<Vec<Secret>> {
    let (current, previous) = (checked(env, name)?, checked(env, &format!("{name}_PREVIOUS"))?);
    ensure!(current.is_some() || previous.is_none(), "{name}_PREVIOUS is set; set {name} too");
    Ok(current.into_iter().chain(previous).collect())
}

fn checked(env: &Env, name: &str) -> Result<Option<Secret>> {
    let token = env.secret(name)?;
    let fits = |text: &str| text.len() >= MIN_CHARS && text.bytes().all(|b| b.is_ascii_graphic());
    ensure!(
        token.as_ref().is_none_or(|token| fits(token.expose())),
        "{name} must be {MIN_CHARS} or more ASCII characters with no space; \
         make one with `openssl rand -hex 32`"
    );
    Ok(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weak_or_pointless_tokens_are_refused_without_being_quoted() {
        let (a, b) = ("a".repeat(32), "b".repeat(32));
        let (service, admin) = ("AGENTYZER_SERVICE_TOKEN", "AGENTYZER_ADMIN_TOKEN");
        let previous = "AGENTYZER_SERVICE_TOKEN_PREVIOUS";
        for (pairs, cause) in [
            (&[(service, &a[1..])][..], "32 or more"),
            (&[(admin, &a)], "protects nothing"),
            (&[(previous, &a)], "set AGENTYZER_SERVICE_TOKEN too"),
            (&[(service, &b), (previous, &a), (admin, &a)], "equals another"),
        ] {
            let message = tokens(&Env::of(pairs)).unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("aaa"), "{message}");
        }
        let rotating = [(service, &*a), (previous, &b), ("AGENTYZER_RECONCILIATION_TOKEN", &a)];
        assert_eq!(tokens(&Env::of(&rotating)).unwrap().service.len(), 2);
    }
}
