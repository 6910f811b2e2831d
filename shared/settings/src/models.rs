//! The variables that choose the model and set its limits.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use llm::prompts::Prompts;
use llm::{Config, Endpoint, Limits, Models, Provider, Research, Tuning};
use store::Records;
use url::Url;

use crate::Env;

const MODEL: &str = "AGENTYZER_LLM_MODEL";

/// The model settings, with the prompts validated. `fallback` applies if the environment names no
/// backend.
pub fn models(
    env: &Env,
    config_dir: Option<&Path>,
    offline: bool,
    fallback: Option<Provider>,
    records: Arc<dyn Records>,
) -> Result<Models> {
    let prompts = Prompts::load(config_dir.map(|dir| dir.join("prompts")).as_deref())?;
    let config = config(env, offline, fallback.filter(|_| !offline))?;
    Models::new(config, prompts, records).context("cannot set up HTTP")
}

fn config(env: &Env, offline: bool, fallback: Option<Provider>) -> Result<Config> {
    let tuning = Provider::ALL.into_iter().map(|provider| Ok((provider, tuning(env, provider)?)));
    Ok(Config {
        environment: endpoint(env, fallback)?,
        tuning: tuning.collect::<Result<_>>()?,
        limits: limits(env)?,
        offline,
        trust_clearing: env.flag("AGENTYZER_TRUST_MODEL_CLEARING")?,
        research: research(env)?,
    })
}

/// Like `OLLAMA_HOST`.
fn variable(provider: Provider, name: &str) -> String {
    format!("{}_{name}", provider.name().to_uppercase())
}

fn endpoint(env: &Env, fallback: Option<Provider>) -> Result<Option<Endpoint>> {
    let backends = "ollama, openwebui, litellm, openai, anthropic or none";
    let backend = env.parsed("LLM_BACKEND", backends, |name| match name {
        "none" => Some(None),
        name => name.parse::<Provider>().ok().map(Some),
    })?;
    if backend == Some(None) {
        return Ok(None);
    }
    let both = env.text(MODEL)?.map(|text| {
        Provider::split(text)
            .with_context(|| format!("{MODEL} is {text:?}; write it like ollama:mistral"))
    });
    let both = both.transpose()?;
    let Some(provider) = both.map(|(provider, _)| provider).or(backend.flatten()).or(fallback)
    else {
        return Ok(None);
    };
    let text = |name| env.text(&variable(provider, name));
    let model = match (both.map(|(_, model)| model).or(text("MODEL")?), provider) {
        (Some(model), _) => model,
        (None, Provider::OpenAi | Provider::Anthropic) => {
            bail!("no model is named; set {}", variable(provider, "MODEL"))
        }
        (None, _) => "mistral",
    };
    let key = env.secret(&variable(provider, "API_KEY"))?;
    let endpoint = Endpoint::new(provider, text("HOST")?.or(text("BASE_URL")?), model, key);
    Ok(Some(endpoint.with_context(|| format!("check the {} variables", variable(provider, "*")))?))
}

fn tuning(env: &Env, provider: Provider) -> Result<Tuning> {
    let defaults = Tuning::of(provider);
    let number = |name| env.number(&variable(provider, name), 0);
    let tools = env.parsed(&variable(provider, "TOOL_CALLS"), "auto or off", |text| match text {
        "auto" | "on" | "true" | "1" => Some(true),
        "off" | "false" | "0" | "none" => Some(false),
        _ => None,
    });
    let prefix = variable(provider, "API_PREFIX");
    let window = number("CONTEXT_WINDOW")?.filter(|&tokens| tokens > 0);
    Ok(Tuning {
        // Unlike for other variables, an empty value counts: it means no prefix.
        api_prefix: match env.has(&prefix) {
            true => env.text(&prefix)?.unwrap_or_default().to_owned(),
            false => defaults.api_prefix,
        },
        native_tools: defaults.native_tools && tools?.unwrap_or(true),
        context_window: window.map(u64::from).or(defaults.context_window),
        safety_margin: number("CONTEXT_SAFETY_MARGIN")?.map_or(defaults.safety_margin, u64::from),
        context_retries: number("CONTEXT_RETRIES")?.unwrap_or(defaults.context_retries),
        min_completion_tokens: number("MIN_COMPLETION_TOKENS")?
            .map_or(defaults.min_completion_tokens, u64::from),
    })
}

fn seconds(env: &Env, name: &str, least: u32, defaults: Duration) -> Result<Duration> {
    Ok(env.number(name, least)?.map_or(defaults, |seconds| Duration::from_secs(seconds.into())))
}

fn limits(env: &Env) -> Result<Limits> {
    let defaults = Limits::default();
    let jobs = env.number("AGENTYZER_MAX_CONCURRENT_JOBS", 0)?.filter(|&jobs| jobs > 0);
    let tokens = |name, least, defaults| {
        Ok::<_, anyhow::Error>(env.number(name, least)?.map_or(defaults, u64::from))
    };
    Ok(Limits {
        timeout: seconds(env, "AGENTYZER_LLM_TIMEOUT_SECONDS", 1, defaults.timeout)?,
        retries: env.number("AGENTYZER_LLM_RETRIES", 0)?.unwrap_or(defaults.retries),
        concurrent_calls: (env.number("AGENTYZER_LLM_MAX_CONCURRENT_CALLS", 1)?.or(jobs))
            .unwrap_or(defaults.concurrent_calls),
        prompt_tokens: tokens("AGENTYZER_LLM_MAX_PROMPT_TOKENS", 2000, defaults.prompt_tokens)?,
        completion_tokens: tokens(
            "AGENTYZER_LLM_MAX_COMPLETION_TOKENS",
            64,
            defaults.completion_tokens,
        )?,
        tool_calls: env
            .number("AGENTYZER_RESEARCH_MAX_CALLS", 0)?
            .map_or(defaults.tool_calls, |n| n as usize),
        ..defaults
    })
}

pub fn research(env: &Env) -> Result<Research> {
    let defaults = Research::default();
    let name = |name| format!("AGENTYZER_RESEARCH_{name}");
    let on = |name: &str| Ok::<_, anyhow::Error>(env.text(name)?.is_none() || env.flag(name)?);
    let items = |text: &'_ str| -> Vec<String> {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    };
    let address = |name: &str, text: &str| {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.with_context(|| {
            format!("{name} is malformed; write an address like https://host.example")
        })
    };
    let (searxng, origins) = ("AGENTYZER_SEARXNG_URL", name("TRUSTED_ORIGINS"));
    let trusted = items(env.text(&origins)?.unwrap_or_default());
    let git_hosts = env
        .text(&name("GIT_HOSTS"))?
        .map_or(defaults.git_hosts, |text| items(&text.to_lowercase()));
    ensure!(
        !git_hosts.concat().contains('/'),
        "{} takes host names, like github.com",
        name("GIT_HOSTS")
    );
    let clones =
        env.number(&name("MAX_CLONES_PER_ANALYSIS"), 0)?.map_or(defaults.clones, |n| n as usize);
    Ok(Research {
        web: on(&name("WEB_ENABLED"))?,
        any_address: env.flag(&name("ANY_ADDRESS"))?,
        searxng: env.text(searxng)?.map(|text| address(searxng, text)).transpose()?,
        trusted_origins: trusted
            .iter()
            .map(|text| address(&origins, text))
            .collect::<Result<_>>()?,
        clones: if on(&name("CLONE_ENABLED"))? { clones } else { 0 },
        git_hosts,
        clone_timeout: seconds(env, &name("CLONE_TIMEOUT_SECONDS"), 1, defaults.clone_timeout)?,
        clone_bytes: (env.number(&name("CLONE_MAX_REPOSITORY_MB"), 1)?)
            .map_or(defaults.clone_bytes, |megabytes| u64::from(megabytes) << 20),
        clone_file_bytes: env
            .number(&name("CLONE_MAX_FILE_BYTES"), 1)?
            .map_or(defaults.clone_file_bytes, u64::from),
        clone_lifetime: seconds(env, &name("CLONE_CACHE_TTL_SECONDS"), 0, defaults.clone_lifetime)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str, fallback: Option<Provider>) -> Result<Config> {
        let pairs: Vec<_> = line.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        config(&Env::of(&pairs), false, fallback)
    }

    #[test]
    fn the_environment_picks_the_model() {
        let ollama = Some(Provider::Ollama);
        for (line, fallback, expected) in [
            ("OLLAMA_HOST=a.example", None, "none"),
            ("", ollama, "ollama:mistral http://localhost:11434"),
            ("LLM_BACKEND=None AGENTYZER_LLM_MODEL=ollama:a", ollama, "none"),
            (
                "AGENTYZER_LLM_MODEL=ollama:a:9b OLLAMA_BASE_URL=http://a.example/v1",
                None,
                "ollama:a:9b http://a.example",
            ),
            (
                "LLM_BACKEND=LiteLLM LITELLM_BASE_URL=http://a.example LITELLM_MODEL=x/y",
                ollama,
                "litellm:x/y http://a.example",
            ),
            ("LLM_BACKEND=openwebui", None, "openwebui:mistral http://localhost:3000"),
        ] {
            let chosen = read(line, fallback).unwrap().environment;
            assert_eq!(
                chosen.map_or("none".into(), |e| format!("{} {}", e.label(), e.address)),
                expected
            );
        }
    }

    #[test]
    fn each_backend_has_its_own_tuning() {
        let line = "LITELLM_API_PREFIX= LITELLM_TOOL_CALLS=OFF OPENWEBUI_CONTEXT_WINDOW=9000 \
                    OLLAMA_CONTEXT_WINDOW=0 AGENTYZER_MAX_CONCURRENT_JOBS=3 AGENTYZER_RESEARCH_CLONE_ENABLED=false";
        let Config { tuning, limits, research, .. } = read(line, None).unwrap();
        let of = |provider| {
            let tuning: &Tuning = &tuning[&provider];
            (tuning.api_prefix.as_str(), tuning.native_tools, tuning.context_window)
        };
        assert_eq!(of(Provider::LiteLlm), ("", false, None));
        assert_eq!(of(Provider::OpenWebUi), ("/api", true, Some(9000)));
        assert_eq!(of(Provider::Ollama), ("/api", false, Some(16_384)));
        assert_eq!((limits.concurrent_calls, research.clones), (3, 0));
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for (line, message) in [
            ("LLM_BACKEND=olama", "LLM_BACKEND is \"olama\""),
            ("AGENTYZER_LLM_MODEL=mistral", "write it like ollama:mistral"),
            ("LLM_BACKEND=anthropic", "set ANTHROPIC_MODEL"),
            (
                "LLM_BACKEND=ollama OLLAMA_HOST=ftp://a",
                "OLLAMA_* variables: the model server's address",
            ),
            ("AGENTYZER_SEARXNG_URL=a.example", "AGENTYZER_SEARXNG_URL is malformed"),
            ("AGENTYZER_RESEARCH_GIT_HOSTS=https://a.example", "takes host names"),
        ] {
            let error = format!("{:#}", read(line, None).unwrap_err());
            assert!(error.contains(message), "{error}");
        }
    }
}
