//! Redacts credentials from text before it is sent to a model.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const WITHHELD: &str = "[withheld]";

/// In each pattern, the capture group is the secret.
const PATTERNS: [&str; 6] = [
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)-----END ",
    concat!(
        r"(?-u:\b)((?:AKIA|ASIA)[A-Z0-9]{16}(?-u:\b)|(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|pypi-AgE|hf_|sk-|[sr]k_live_|AIza|SG\.)",
        r"[\w.-]*[0-9A-Z][\w.-]{15,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
    ),
    r"://[^\s:/@]*:([^\s/@$\{<\[]{3,})@",
    r"(?i)(?-u:\b)(?:Bearer|Basic) ([\w+/.=-]*\d[\w+/.=-]{15,})",
    // A literal that is assigned to a name like `db_password`.
    r#"(?i)NAME["']?\]?(?:: *\w+)? *(?::=|=>|[:=,]) *["'`]([^\s"'`$\{<\[][^\s"'`]{7,})["'`]"#,
    // The same in a settings file or a connection string, where it has a digit and is no code.
    r"(?im)NAME *[:=] *([\w+/@#!%*-]*\d[\w+/=@#!%*-]{5,}|[\w+/@#!%*-]{5,}\d[\w+/=@#!%*-]*) *(?:;|$)",
];
const NAME: &str = r"(?:passw(?:or)?d|passphrase|pwd|secret|token|credentials?|(?:api|access|private|secret|signing|account)[_-]?key)";

static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    PATTERNS.map(|it| Regex::new(&it.replace("NAME", NAME)).expect("a valid pattern")).into()
});

/// Every line keeps its number, so that citations still hold.
pub fn withheld(mut text: String) -> String {
    let hide = |found: &Captures| {
        let (whole, secret) = (found.get_match(), found.get(1).unwrap_or(found.get_match()));
        let (before, rest) = whole.as_str().split_at(secret.start() - whole.start());
        let line_ends: String = secret.as_str().matches('\n').collect();
        format!("{before}{WITHHELD}{line_ends}{}", &rest[secret.len()..])
    };
    for pattern in SECRETS.iter() {
        if let Cow::Owned(changed) = pattern.replace_all(&text, hide) {
            text = changed;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_withheld_and_the_code_around_it_is_not() {
        // Put together here, so that no scanner takes this file for a leak.
        let key =
            format!("-----BEGIN {0}-----\nSECRET\nSECRET\n-----END {0}-----", "RSA PRIVATE KEY");
        for text in [
            key,
            format!("client('{}_SECRET0123456789abcdefgh')", "ghp"),
            format!("id = {}SECRET0123456789", "AKIA"),
            "url = 'postgres://app:SECRET@db/app'".into(),
            "const dbPassword: string = 'SECRET-word';".into(),
            r#"{"api_key": "SECRET-word"}"#.into(),
            "  password: SECRET123\nnext: 1".into(),
            "Server=db;Password=SECRET123;Timeout=5".into(),
        ] {
            let shown = withheld(text.clone());
            assert!(!shown.contains("SECRET") && shown.contains(WITHHELD), "{shown}");
            assert_eq!(shown.lines().count(), text.lines().count());
            assert_eq!(withheld(shown.clone()), shown);
        }
        for code in [
            "password = request.form['password']",
            "token = next_token(lexer)",
            "secret = os.environ['APP_SECRET']",
            "password: ${DB_PASSWORD}",
            "import task-runner-with-a-long-name",
            "https://example.com:8443/a@b",
        ] {
            assert_eq!(withheld(code.into()), code);
        }
    }
}
