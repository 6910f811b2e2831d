//! The prompt bundles: compiled in from `config/prompts`, and overridden key by key from a folder.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

const MAX_FILE_BYTES: u64 = 1 << 20;
const SYSTEM: &str = "system";
const PROTOCOL: &str = "analysis_protocol";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bundle {
    AdvisoryRelevance,
    BenchmarkComparison,
    Chat,
    CodeReachability,
    Common,
    DeepAnalysis,
    Enrichment,
    Extraction,
    FollowUp,
    Goal,
    Retest,
    TransitiveAnalysis,
    Verdict,
    VulnerableFunctions,
}

/// The keys of the common bundle.
#[derive(Clone, Copy)]
pub(crate) enum Phrase {
    UntrustedText,
    Citations,
    Research,
    Directives,
    AnswerFormat,
    LastTurn,
    Repair,
    LongAnswerFormat,
}

impl Bundle {
    /// Whether it is a short question about code, with a few look-ups at most.
    pub(crate) fn is_brief(self) -> bool {
        !matches!(self, Self::Chat | Self::Extraction | Self::Goal | Self::Retest)
    }
}

pub struct Prompts(BTreeMap<Bundle, BTreeMap<&'static str, String>>);

#[derive(Debug, thiserror::Error)]
#[error(
    "the prompt bundle {file} cannot be used: {cause}; correct it, or remove it to use the built-in one"
)]
pub struct BadBundle {
    file: String,
    cause: String,
}

macro_rules! built_in {
    ($($bundle:ident $name:literal,)*) => {
        [$((Bundle::$bundle, $name, include_str!(concat!("../../../config/prompts/", $name, ".yaml"))),)*]
    };
}

const BUILT_IN: [(Bundle, &str, &str); 14] = built_in! {
    AdvisoryRelevance "advisory_relevance",
    BenchmarkComparison "benchmark_comparison",
    Chat "chat",
    CodeReachability "code_reachability",
    Common "common",
    DeepAnalysis "deep_analysis",
    Enrichment "enrichment",
    Extraction "extraction",
    FollowUp "follow_up",
    Goal "goal",
    Retest "retest",
    TransitiveAnalysis "transitive_analysis",
    Verdict "verdict",
    VulnerableFunctions "vulnerable_functions",
};

/// In the order of [`Phrase`].
const PHRASES: [&str; 8] = [
    "untrusted_text",
    "citations",
    "research",
    "directives",
    "answer_format",
    "last_turn",
    "repair",
    "long_answer_format",
];

impl Prompts {
    /// The folder may be missing, and may hold only some bundles.
    pub fn load(folder: Option<&Path>) -> Result<Self, BadBundle> {
        let mut bundles = BTreeMap::new();
        for (bundle, name, yaml) in BUILT_IN {
            let bad = |file: String| move |cause| BadBundle { file, cause };
            let mut texts = read(bundle, yaml).map_err(bad(name.into()))?;
            let files =
                folder.iter().flat_map(|f| ["yml", "yaml"].map(|e| f.join(format!("{name}.{e}"))));
            for file in files {
                let custom = read_file(bundle, &file).map_err(bad(file.display().to_string()))?;
                texts.extend(custom.into_iter().flatten());
            }
            bundles.insert(bundle, texts);
        }
        Ok(Self(bundles))
    }

    /// Each bundle's name, with its keys and their texts.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, &BTreeMap<&'static str, String>)> {
        BUILT_IN.iter().filter_map(|(bundle, name, _)| Some((*name, self.0.get(bundle)?)))
    }

    pub(crate) fn instructions(&self, bundle: Bundle) -> impl Iterator<Item = &str> {
        use Bundle::*;
        let cites =
            matches!(bundle, CodeReachability | DeepAnalysis | TransitiveAnalysis | FollowUp);
        [self.text(bundle, SYSTEM), self.text(bundle, PROTOCOL), self.phrase(Phrase::UntrustedText)]
            .into_iter()
            .chain(cites.then(|| self.phrase(Phrase::Citations)))
    }

    pub(crate) fn phrase(&self, phrase: Phrase) -> &str {
        self.text(Bundle::Common, PHRASES[phrase as usize])
    }

    fn text(&self, bundle: Bundle, key: &str) -> &str {
        self.0.get(&bundle).and_then(|texts| texts.get(key)).map_or("", String::as_str)
    }
}

type Texts = BTreeMap<&'static str, String>;

fn read_file(bundle: Bundle, file: &Path) -> Result<Option<Texts>, String> {
    let text = match source::read_text(file, MAX_FILE_BYTES) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        text => text.map_err(|error| error.to_string())?,
    };
    let texts = read(bundle, &text)?;
    // A common bundle from the Python service has none of these keys, and is accepted.
    if texts.is_empty() && bundle != Bundle::Common {
        return Err(format!("it has neither `{SYSTEM}` nor `{PROTOCOL}`"));
    }
    Ok(Some(texts))
}

/// Other keys, such as the Python service's `response_contract`, are ignored.
fn read(bundle: Bundle, yaml: &str) -> Result<Texts, String> {
    let fields: BTreeMap<String, Value> =
        serde_saphyr::from_str(yaml).map_err(|e| e.to_string())?;
    let field = |key: &str| fields.iter().find(|(name, _)| name.trim().eq_ignore_ascii_case(key));
    let keys: &[&str] = if bundle == Bundle::Common { &PHRASES } else { &[SYSTEM, PROTOCOL] };
    let given = keys.iter().filter_map(|&key| {
        let (name, value) = field(key).or_else(|| field("few_shot").filter(|_| key == PROTOCOL))?;
        Some(match value.as_str().map(str::trim) {
            Some(text) if !text.is_empty() => Ok((key, text.to_owned())),
            _ => Err(format!("`{name}` is empty or is not text")),
        })
    });
    given.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, yaml: &str) -> Result<Prompts, BadBundle> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), yaml).unwrap();
        Prompts::load(Some(folder.path()))
    }

    #[test]
    fn every_built_in_bundle_has_all_its_keys() {
        for (name, texts) in Prompts::load(None).unwrap().all() {
            assert_eq!(texts.len(), if name == "common" { PHRASES.len() } else { 2 }, "{name}");
        }
    }

    #[test]
    fn an_older_bundle_loads_without_its_response_contract() {
        let old =
            "\u{feff}few_shot: |\r\n  Mine.\r\nresponse_contract: 'VERDICT: yes'\r\nextra: [1]\r\n";
        let prompts = with("verdict.yaml", old).unwrap();
        let texts: Vec<&str> = prompts.instructions(Bundle::Verdict).collect();
        assert_eq!(texts[0], Prompts::load(None).unwrap().text(Bundle::Verdict, SYSTEM));
        assert_eq!(texts[1], "Mine.");
        assert!(!texts.concat().contains("VERDICT:"));
        assert!(with("common.yaml", "web_research_addendum: Look it up.").is_ok());
    }

    #[test]
    fn a_broken_bundle_is_named_with_its_fault() {
        for (yaml, fault) in [
            ("system: ''", "`system` is empty"),
            ("system: [a]", "is not text"),
            ("sytem: a", "it has neither"),
            ("system: \"a", "line 1"),
        ] {
            let message = with("verdict.yaml", yaml).err().unwrap().to_string();
            assert!(message.contains("verdict.yaml") && message.contains(fault), "{message}");
        }
    }
}
