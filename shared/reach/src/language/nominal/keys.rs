//! The keys under which members are stored. A method has its bare name, for callers that know no
//! more, and a key for each overload, which continues after a `(`.

pub const CONSTRUCTOR: &str = "<init>";
/// As a computed import, matches every class that deserialisation can create.
pub const SERIALIZABLE: &str = "<serializable>";
/// A synthetic member of a class that creates a value for each field, as an object mapper does.
pub const CONSTRUCT_FIELDS: &str = "<fields>";
/// Longer lists of arguments share this count.
const MAX_COUNT: usize = 8;

pub fn field(name: &str) -> String {
    format!("{name}(field")
}

/// The part of a specifier for a method with any arguments.
pub fn called(name: &str) -> String {
    format!("{name}(any")
}

/// The key for one part of a specifier.
pub fn of_part(part: &str) -> String {
    match part.strip_suffix("(any") {
        Some(name) => name.to_owned(),
        None if part.contains('(') => part.to_owned(),
        None => field(part),
    }
}

pub fn counted(name: &str, arguments: usize) -> String {
    format!("{name}({}", arguments.min(MAX_COUNT))
}

/// One key for each number of arguments that a function takes.
pub fn all_counted(
    name: &str,
    parameters: usize,
    is_variadic: bool,
) -> impl Iterator<Item = String> {
    let least = parameters.saturating_sub(usize::from(is_variadic)).min(MAX_COUNT);
    (least..=if is_variadic { MAX_COUNT } else { least }).map(move |count| counted(name, count))
}

pub fn bare(key: &str) -> &str {
    key.split('(').next().unwrap_or(key)
}

/// The name of a getter or setter, such as `getName`.
pub fn accessor(verb: &str, property: &str) -> String {
    let mut letters = property.chars();
    let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{verb}{first}{}", letters.as_str())
}
