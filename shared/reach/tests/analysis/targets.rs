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
    let splitting = fixed(&[("text.split()", "text.split(' ')")]);
    assert_eq!(outcomes(&splitting.clone().details("Splitting hangs.")), [Clear, Resolved, Clear]);
    // The advisory may have named the wrong release.
    assert_eq!(outcomes(&splitting.details("Decryption leaks.")), [Clear, Possible, Clear]);
    let pattern = fixed(&[("(a+)+", "a+")]).details("It has a ReDoS.");
    assert_eq!(outcomes(&pattern), [Resolved, Clear, Clear]);
}

#[test]
fn the_text_picks_its_own_change_out_of_several_and_drops_none() {
    let case = fixed(&[("text.split()", "text.split(' ')"), ("text.strip()", "text")]);
    assert_eq!(outcomes(&case), [Clear, Possible, Possible]);
    let named = case.clone().details("The words function hangs.");
    assert_eq!(outcomes(&named), [Clear, Resolved, Possible]);
    // A named function that did not change stays in, and proves nothing.
    assert_eq!(outcomes(&case.details("The match function hangs.")), [Possible; 3]);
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
        [Possible, Resolved, Possible]
    );
    assert_eq!(outcomes(&case.symbol("txt.words")), [Clear, Resolved, Clear]);
}

#[test]
fn a_changed_template_or_data_file_may_hold_the_flaw() {
    let before = BEFORE.replace("(a+)+", "rules.yaml");
    let after = before.replace("text.strip()", "text");
    let changing = |path| {
        Case::new(Ecosystem::PyPI, "txt", &[("txt.py", &before), (path, "old")])
            .fixed(&[("txt.py", &after), (path, "new")])
            .details("`trim()` is too slow.")
    };
    assert_eq!(outcomes(&changing("txt/rules.yaml")), [Possible, Clear, Resolved]);
    for path in ["txt/page.html", "txt/static/form.js"] {
        assert_eq!(outcomes(&changing(path)), [Possible, Possible, Resolved], "{path}");
    }
    for path in ["README.md", "docs/page.html", "mkdocs.yml"] {
        assert_eq!(outcomes(&changing(path)), [Clear, Clear, Resolved], "{path}");
    }
}

#[test]
fn a_binary_may_hold_the_flaw() {
    let after = BEFORE.replace("text.strip()", "text");
    let case = Case::new(Ecosystem::PyPI, "txt", &[("txt.py", BEFORE), ("_txt.so", "")])
        .fixed(&[("txt.py", &after)])
        .details("`trim()` is too slow.");
    assert_eq!(outcomes(&case), [Possible, Possible, Resolved]);
}

/// The release also changes a function that has nothing to do with the flaw.
fn release(before: &[(&str, &str)], (old, new): (&str, &str)) -> Case {
    let before = [before, &[("txt/other.py", "def other(): return 1")]].concat();
    let after: Vec<String> = before
        .iter()
        .map(|(_, text)| text.replace(old, new).replace("return 1", "return 2"))
        .collect();
    let after: Vec<_> =
        before.iter().zip(&after).map(|(file, text)| (file.0, text.as_str())).collect();
    Case::new(Ecosystem::PyPI, "txt", &before).fixed(&after)
}

#[track_caller]
fn assert_not_cleared(case: &Case, call: &str) {
    case.check("app.py", &[Resolved, Possible], &[&format!("import txt\n{call}")]);
}

#[test]
fn a_fix_is_seen_in_imports_and_under_any_name() {
    let swapped = "from weak import (\n    parse,\n)\ndef load(): parse()\ndef dump(): pass";
    let case = release(&[("txt/__init__.py", swapped)], ("weak", "safe"));
    assert_not_cleared(&case, "txt.load()");
    case.check("app.py", &[Clear], &["import txt\ntxt.dump()"]);
    for module in ["api", "version", "test.client"] {
        let path = format!("txt/{}.py", module.replace('.', "/"));
        let case =
            release(&[("txt/__init__.py", ""), (&path, "def build(): weak()")], ("weak", "safe"));
        assert_not_cleared(&case, &format!("from txt.{module} import build\nbuild()"));
    }
}

#[test]
fn a_changed_value_is_followed_through_other_names() {
    let values = "RULE = 'weak'\nTABLE = {'a': lambda: 0, 'b': 'weak'}\ndef near(): return RULE";
    for init in [
        "from .values import RULE as R\ndef load(): return R",
        "from . import values\nRULE = values.RULE\ndef load(): return RULE",
        "from .values import TABLE\ndef load(): return TABLE",
    ] {
        let case =
            release(&[("txt/__init__.py", init), ("txt/values.py", values)], ("weak", "safe"));
        assert_not_cleared(&case, "txt.load()");
        assert_not_cleared(&case, "print(txt.values.RULE)");
        case.check("app.py", &[Clear], &["import txt"]);
    }
}

#[test]
fn a_changed_value_is_followed_through_top_level_statements() {
    let text = "RULE = 'weak'\nTABLE = {}\nTABLE.update(a=RULE)\ndef near(): return RULE\ndef load(): return TABLE";
    assert_not_cleared(&release(&[("txt/__init__.py", text)], ("weak", "safe")), "txt.load()");
}

#[test]
fn a_symbol_may_be_inherited_an_alias_or_a_module() {
    let classes = "class Base:\n    def load(self): pass\nclass Loader(Base):\n    def name(self): pass\n\
        class SafeLoader:\n    def load(self): pass\n    def parser(self): pass";
    let files = [
        ("txt/__init__.py", "from .classes import Loader\nfrom .parser import go as load"),
        ("txt/classes.py", classes),
        ("txt/parser.py", "def go(): pass"),
    ];
    for (symbol, call) in [
        ("txt.Loader", "txt.Loader().load()"),
        ("txt.Loader.load", "txt.Loader().load()"),
        ("txt.load", "txt.load()"),
        ("txt.parser", "txt.parser.go()"),
    ] {
        assert_not_cleared(&Case::new(Ecosystem::PyPI, "txt", &files).symbol(symbol), call);
    }
}

#[test]
fn the_text_alone_narrows_nothing() {
    let shared = "def _send(): pass\ndef get(): _send()\ndef post_form(): _send()";
    let no_fix = Case::new(Ecosystem::PyPI, "txt", &[("txt.py", shared)]);
    assert_not_cleared(&no_fix.details("It leaks, as post_form() shows."), "txt.get()");
}
