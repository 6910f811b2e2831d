//! Front ends: each lowers a language's source to `ir`, and has models of its platform.

pub mod javascript;
mod models;
pub mod python;

use ir::{Builder, Test, Var};

use models::{Model, model_constant, model_intrinsic};

/// Deeper code makes a file unreadable, since lowering recurses.
const MAX_NESTING: u32 = 1000;
/// A longer string is not treated as a name.
const MAX_NAME_BYTES: usize = 120;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Source,
    /// A model, which may use the intrinsics that `docs/solver.md` lists.
    Model,
    /// The model of the built-ins, whose variables are the global ones.
    Builtins,
}

/// A guard's variable, its test, and the required outcome.
type Condition = (Var, Test, bool);

fn end_guards(out: &mut Builder, conditions: Vec<Condition>) {
    for (value, test, outcome) in conditions.into_iter().rev() {
        out.end_guard(value, test, outcome);
    }
}

fn too_deep() -> String {
    format!("it nests more than {MAX_NESTING} levels deep")
}

/// Runs `work` with enough stack to parse the text. The parsers recurse as deep as the text nests,
/// which is at most once for each byte.
fn with_stack_for<T>(text: &str, work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    const BYTES_PER_LEVEL: usize = 4 << 10;
    const MAX_LEVELS: usize = 250_000;
    // Estimates the nesting. A comma or a semicolon ends an expression within the innermost
    // bracket.
    let (mut open, mut level, mut deepest) = (Vec::new(), 0, 0);
    for byte in text.bytes() {
        match byte {
            b'(' | b'[' | b'{' => {
                open.push(level);
                level += 1;
            }
            b')' | b']' | b'}' => level = open.pop().unwrap_or(0) + 1,
            b';' | b',' => level = open.last().map_or(0, |around| around + 1),
            _ => level += usize::from(byte.is_ascii_punctuation() || byte == b' '),
        }
        deepest = deepest.max(level);
    }
    if deepest > MAX_LEVELS {
        return Err(too_deep());
    }
    let needed = (deepest + MAX_NESTING as usize) * BYTES_PER_LEVEL;
    stacker::maybe_grow(needed, needed, work)
}

/// The members that a template or a format in a string reads, as in `{{ page.body }}`.
fn members_in_template(text: &str) -> impl Iterator<Item = &str> {
    let fields =
        text.split(['{', '<']).skip(1).filter_map(|it| it.split_once(['}', '>'])).map(|it| it.0);
    let is_template = text.contains('{') || text.contains("<%");
    let names = fields.filter(move |_| is_template).flat_map(|field| field.split('.').skip(1));
    names
        .filter_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_').next())
        .filter(|it| !it.is_empty())
}
