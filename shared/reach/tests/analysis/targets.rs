use domain::Ecosystem;
use domain::code::Targets;

use crate::case::Case;
use crate::case::Outcome::*;

const BEFORE: &str = "
VERSION = '1.0.0'
PATTERN = '(a+)+'
def match(text):
    return PATTERN
def _split(text):
    return text.split()
def words(text):
    return _split(text)
def trim(text):
    return text.strip()
";

fn fixed(edits: &[(&str, &str)]) -> Case {
    let after = edits
        .iter()
        .fold(BEFORE.replace("1.0.0", "1.0.1"), |text, (old, new)| text.replace(old, new));
    Case::new(Ecosystem::PyPI, "txt", &[("txt.py", BEFORE)])
        .fixed(&[("txt.py", &after), ("tests/test_a.py", "new")])
}

fn outcomes(case: &Case) -> [crate::case::Outcome; 3] {
    ["match", "words", "trim"]
        .map(|name| case.file("app.py", &format!("import txt\ntxt.{name}('')")).outcome())
}

#[test]
fn the_fix_names_functions_and_the_readers_of_data() {
    assert_eq!(outcomes(&fixed(&[("text.split()", "text.split(' ')")])), [Clear, Resolved, Clear]);
    assert_eq!(outcomes(&fixed(&[("(a+)+", "a+")])), [Resolved, Clear, Clear]);
}

#[test]
fn the_text_picks_its_own_change_out_of_several() {
    let case = fixed(&[("text.split()", "text.split(' ')"), ("text.strip()", "text")]);
    assert_eq!(outcomes(&case), [Clear, Resolved, Resolved]);
    assert_eq!(
        outcomes(&case.clone().details("The words function hangs.")),
        [Clear, Resolved, Clear]
    );
    // A named function that did not change stays in, and narrows nothing.
    assert_eq!(outcomes(&case.details("The match function hangs.")), [Resolved; 3]);
}

#[test]
fn not_knowing_the_function_widens_to_the_whole_package() {
    let comment_only = fixed(&[("def trim", "# note\ndef trim")]);
    let no_fix = Case::new(Ecosystem::PyPI, "txt", &[("txt.py", BEFORE)]);
    for case in [comment_only, no_fix.clone(), no_fix.symbol("no_such_function")] {
        assert_eq!(outcomes(&case), [Possible; 3]);
        assert!(matches!(
            case.file("app.py", "import txt").evidence().targets,
            Targets::WholePackage { .. }
        ));
    }
}

#[test]
fn a_fix_that_cannot_be_downloaded_blocks_a_clearing() {
    let case = Case::new(Ecosystem::PyPI, "txt", &[("txt.py", BEFORE)]).fixed(&[]);
    assert_eq!(
        outcomes(&case.clone().details("The words function hangs.")),
        [Open, Resolved, Open]
    );
    assert_eq!(outcomes(&case.symbol("txt.words")), [Clear, Resolved, Clear]);
}

#[test]
fn a_changed_template_or_data_file_may_hold_the_flaw_when_nothing_places_it() {
    let before = format!("{BEFORE}RULES = 'rules.yaml'");
    let after = before.replace("text.strip()", "text");
    let changing = |path| {
        Case::new(Ecosystem::PyPI, "txt", &[("txt.py", &before), (path, "old")])
            .fixed(&[("txt.py", &after), (path, "new")])
    };
    for path in ["txt/page.html", "txt/static/form.js", "txt/rules.yaml"] {
        assert_eq!(outcomes(&changing(path)), [Possible, Possible, Resolved], "{path}");
    }
    for path in ["README.md", "docs/page.html", "mkdocs.yml"] {
        assert_eq!(outcomes(&changing(path)), [Clear, Clear, Resolved], "{path}");
    }
    let placed = changing("txt/page.html").details("`trim()` is too slow.");
    assert_eq!(outcomes(&placed), [Clear, Clear, Resolved]);
}

#[test]
fn a_binary_may_hold_the_flaw_when_nothing_places_it() {
    let after = BEFORE.replace("text.strip()", "text");
    let case = Case::new(Ecosystem::PyPI, "txt", &[("txt.py", BEFORE), ("_txt.so", "")])
        .fixed(&[("txt.py", &after)]);
    assert_eq!(outcomes(&case), [Possible, Possible, Resolved]);
}
