use domain::Ecosystem;

use crate::case::Case;
use crate::case::Outcome::*;

const ARCHIVE: &str = "
use super::inner::write_out;
pub struct Archive<R> { reader: R }
pub struct Index;
pub struct Guard;
pub trait Source { fn extract(&self) {} }
impl<R> Archive<R> {
    pub fn new(reader: R) -> std::io::Result<Self> { Ok(Self { reader }) }
    pub fn unpack(&mut self) { write_out() }
    pub fn count(&self) -> usize { 0 }
}
impl<R> std::fmt::Display for Archive<R> { fn fmt(&self) {} }
impl Index { pub fn unpack(&self) {} }
impl Source for Index { fn extract(&self) { write_out() } }
impl Drop for Guard { fn drop(&mut self) { crate::inner::write_out() } }
pub fn join() { write_out() }
";

pub fn library() -> Case {
    let root = "cfg_if! { if #[cfg(unix)] { mod archive; } }\nmod inner { pub fn write_out() {} }\npub use archive::*;\n\
        #[macro_export] macro_rules! unpack_all { () => { $crate::join() } }";
    let files = [
        ("Cargo.toml", "[lib]\nname = \"pack\""),
        ("src/lib.rs", root),
        ("src/archive.rs", ARCHIVE),
    ];
    Case::new(Ecosystem::CratesIo, "pack-rs", &files).symbol("pack::inner::write_out")
}

#[test]
fn paths_types_and_traits_resolve_a_call() {
    let texts = [
        "fn main() { pack::join() }",
        "use pack::{self as p, Archive};\nfn main() -> Result<()> { let mut a = Archive::new(1)?; a.unpack(); Ok(()) }",
        "use pack::*;\nfn main() { if let Ok(mut a) = Archive::<u8>::new(1) { a.unpack() } }",
        "extern crate pack;\nmod a { use pack::join; pub fn go() { join() } }\nfn main() { a::go() }",
        "fn main() { println!(\"{:?}\", pack::join()); }",
        "fn run(s: &dyn pack::Source) { s.extract() }\nfn main() { run(&pack::Index) }",
        "struct S { a: Option<pack::Archive<u8>> }\nfn go(s: S) { s.a.map(|mut a| a.unpack()); }\nfn main() { go(todo!()) }",
        "fn main() { std::thread::spawn(|| pack::join()); }",
    ];
    library().check("src/main.rs", &[Resolved], &texts);
    library().check("src/lib.rs", &[Resolved], &["pub fn api() { pack::join() }"]);
}

#[test]
fn what_cannot_be_followed_is_never_cleared() {
    let texts = [
        "fn main() { let _guard = pack::Guard; }",
        "fn main() { pack::unpack_all!(); }",
        "fn main() { let (a, _) = (pack::Archive::new(1).unwrap(), 2); a.unpack() }",
        "fn go<T: Default + pack::Source>() { T::default().extract() }\nfn main() { go::<pack::Index>() }",
        "lazy_static! { static ref A: () = pack::join(); }\nfn main() {}",
        "use std::io::*;\nlazy_static! { static ref A: pack::Archive<u8> = make(); }\nfn main() { A.unpack() }",
        "#[derive(pack::Source)] struct S;\nfn main() {}",
        "fn main() { let x = ; pack::join(",
    ];
    library().check("src/main.rs", &[Resolved, Possible], &texts);
    library().check("src/lib.rs", &[Resolved, Possible], &["pub use pack::join;"]);
}

#[test]
fn namesakes_tests_and_dead_code_are_cleared() {
    let texts = [
        "use pack::join;\nfn main() { [\"a\"].join(\"\"); }",
        "fn main() { pack::Index.unpack(); println!(\"{}\", pack::Archive::new(1).unwrap().count()); }",
        "fn main() {}\n#[cfg(test)] mod tests { #[test] fn t() { pack::join() } }",
        "fn unused() { pack::join() }\nfn main() {}",
    ];
    library().check("src/main.rs", &[Clear], &texts);
}

#[test]
fn a_type_that_a_macro_declares_keeps_its_members_to_itself() {
    let root = "wrap! { fn drop = ffi::free; pub struct Key; pub struct KeyRef; }\n\
        impl Key { pub fn new() -> Key { weak() } }\nimpl KeyRef { pub fn sign(&self) { weak() } }\n\
        pub fn init() {}\nfn weak() {}";
    let files = [("Cargo.toml", "[lib]\nname = \"keys\""), ("src/lib.rs", root)];
    let case = Case::new(Ecosystem::CratesIo, "keys", &files).symbol("keys::weak");
    case.check("src/main.rs", &[Resolved], &["fn main() { keys::Key::new(); }"]);
    case.check(
        "src/main.rs",
        &[Possible],
        &["fn go(k: keys::Key) { k.sign() }\nfn main() { go(todo!()) }"],
    );
    case.check("src/main.rs", &[Clear], &["fn main() { keys::init(); std::vec::Vec::new(); }"]);
}

#[test]
fn a_standard_type_has_only_the_functions_that_traits_lend_it() {
    let root = "pub struct Key;\nimpl Key { pub fn new() { weak() } }\nfn weak() {}\n\
        pub trait Hex { fn from_hex(); fn parse_hex() { weak() } }\n\
        impl Hex for Vec<u8> { fn from_hex() { weak() } }\n\
        pub trait Seed { fn seeded(); }\nimpl<T: Default> Seed for T { fn seeded() { weak() } }";
    let files = [("Cargo.toml", "[lib]\nname = \"keys\""), ("src/lib.rs", root)];
    let case = Case::new(Ecosystem::CratesIo, "keys", &files).symbol("keys::weak");
    let lent = [
        "use keys::Hex;\nfn main() { Vec::from_hex() }",
        "use keys::Hex;\nfn main() { std::vec::Vec::<u8>::parse_hex() }",
        "use keys::Seed;\nfn main() { std::path::PathBuf::seeded() }",
        "use keys::Key as String;\nfn main() { String::new() }",
    ];
    case.check("src/main.rs", &[Resolved, Possible], &lent);
    case.check("src/main.rs", &[Clear], &["fn main() { keys::Key; String::new(); Vec::new(); }"]);
}

#[test]
fn a_path_with_leading_colons_may_start_at_the_crates_root() {
    let root = "#[macro_use] mod macros;\nmod buffer;\npub mod pem;\n\
        pub struct Key;\nimpl Key { pub fn new() { weak() } }\nfn weak() {}";
    let pem = "pub fn plain() { ::buffer::Buffer::new(); }\npub fn by_macro() { fresh!() }\n\
        pub fn key() { ::Key::new() }\npub fn flush() { ::buffer::flush() }";
    let buffer = "pub struct Buffer;\nimpl Buffer { pub fn new() {} }\npub fn flush() { ::weak() }";
    let files = [
        ("Cargo.toml", "[lib]\nname = \"keys\""),
        ("src/lib.rs", root),
        ("src/macros.rs", "macro_rules! fresh { () => { ::buffer::Buffer::new() } }"),
        ("src/buffer.rs", buffer),
        ("src/pem.rs", pem),
    ];
    let case = Case::new(Ecosystem::CratesIo, "keys", &files).symbol("keys::weak");
    let reaching = ["fn main() { keys::pem::key() }", "fn main() { ::keys::pem::flush() }"];
    case.check("src/main.rs", &[Resolved], &reaching);
    let clear = "fn main() { keys::Key; keys::pem::plain(); keys::pem::by_macro() }";
    case.check("src/main.rs", &[Clear], &[clear]);
}

#[test]
fn an_optional_crate_that_is_not_installed_has_none_of_anothers_functions() {
    let keys = "pub struct Key;\nimpl Key { pub fn new() { weak() } }\nfn weak() {}";
    let client =
        "pub fn other() { keys::Key; tls::Config::new(); }\npub fn own() { keys::Key::new() }";
    let case = |declared: &str| {
        let manifest = format!("[dependencies]\nkeys = {{ optional = true }}\n{declared}");
        Case::new(Ecosystem::CratesIo, "keys", &[("src/lib.rs", keys)])
            .package("client", &[0], &[("Cargo.toml", &manifest), ("src/lib.rs", client)])
            .symbol("keys::weak")
    };
    let optional = case("tls = { optional = true }");
    optional.check("src/main.rs", &[Clear], &["fn main() { client::other() }"]);
    optional.check("src/main.rs", &[Resolved], &["fn main() { client::own() }"]);
    case("").check("src/main.rs", &[Possible], &["fn main() { client::other() }"]);
}

#[test]
fn a_type_hides_what_a_glob_imports_from_the_standard_library() {
    let text = "use std::io::prelude::*;\nstruct Job;\nimpl Job { fn run() { pack::join() } }\n";
    library().check("src/main.rs", &[Clear], &[&format!("{text}fn main() {{}}")]);
    library().check("src/main.rs", &[Resolved], &[&format!("{text}fn main() {{ Job::run() }}")]);
}

fn with_sources(sources: &[(&str, &str)], symbol: &str) -> Case {
    let files = [&[("Cargo.toml", "[lib]\nname = \"pack\"")], sources].concat();
    Case::new(Ecosystem::CratesIo, "pack", &files).symbol(symbol)
}

#[test]
fn a_macro_may_declare_a_module() {
    let weak = ("src/de.rs", "pub fn weak() {}\npub fn safe() {}");
    let named = [
        ("src/lib.rs", "#[macro_use] mod root;\nroot!();"),
        ("src/root.rs", "macro_rules! root { () => { pub mod de; } }"),
        weak,
    ];
    let case = with_sources(&named, "pack::de::weak");
    case.check("src/main.rs", &[Resolved], &["fn main() { pack::de::weak() }"]);
    case.check("src/main.rs", &[Clear], &["fn main() { pack::de::safe() }"]);
    let given =
        [("src/lib.rs", "macro_rules! m { ($name:ident) => { pub mod $name; } }\nm!(de);"), weak];
    with_sources(&given, "pack::de::weak").check(
        "src/main.rs",
        &[Possible],
        &["fn main() { pack::de::weak() }"],
    );
}

#[test]
fn a_macro_may_invoke_one_that_it_is_given() {
    let root = "pub trait Run { fn run(self); }\nfn weak() {}\n\
        macro_rules! each { ($m:ident) => { $m!(u8); } }\n\
        macro_rules! one { ($t:ty) => { impl Run for $t { fn run(self) { weak() } } } }\neach!(one);";
    let case = with_sources(&[("src/lib.rs", root)], "pack::weak");
    case.check("src/main.rs", &[Possible], &["use pack::Run;\nfn main() { 1u8.run() }"]);
}

#[test]
fn a_symbols_module_is_not_taken_for_the_type_of_that_name() {
    let builder = "pub struct Builder;\nfn append() {}\n\
        impl Builder { pub fn append(&self) {} pub fn all(&self) { append() } }";
    let sources = [("src/lib.rs", "pub mod builder;"), ("src/builder.rs", builder)];
    let main = ["fn main() { pack::builder::Builder.all() }"];
    with_sources(&sources, "pack::builder::append").check("src/main.rs", &[Resolved], &main);
    with_sources(&sources, "pack::Builder::append").check("src/main.rs", &[Clear], &main);
}

#[test]
fn derived_code_may_call_a_trait_that_its_crate_re_exports() {
    let root = "pub trait Ser { fn ser(&self); }\nimpl Ser for String { fn ser(&self) { weak() } }\nfn weak() {}";
    let facade = [("Cargo.toml", "[lib]\nname = \"facade\""), ("src/lib.rs", "pub use pack::Ser;")];
    let case = with_sources(&[("src/lib.rs", root)], "pack::weak").package("facade", &[0], &facade);
    case.check("src/main.rs", &[Possible], &["#[derive(facade::Ser)] struct S;\nfn main() {}"]);
}

#[test]
fn a_list_holds_if_the_release_lacks_only_a_later_variant_of_a_listed_function() {
    let root = "pub fn join() {}\npub fn split() {}";
    let files = [("Cargo.toml", "[lib]\nname = \"kit\""), ("src/lib.rs", root)];
    let listing =
        |other| Case::new(Ecosystem::CratesIo, "kit", &files).symbol("kit::join").symbol(other);
    let [joins, splits] = [["fn main() { kit::join() }"], ["fn main() { kit::split() }"]];
    listing("kit::bytes::join").check("src/main.rs", &[Resolved], &joins);
    listing("kit::bytes::join").check("src/main.rs", &[Clear], &splits);
    listing("kit::bytes::quote").check("src/main.rs", &[Possible], &splits);

    // The module is there, so its function may be one that a macro declares.
    let files = [files[0], files[1], ("src/bytes.rs", "declare!();")];
    let case = Case::new(Ecosystem::CratesIo, "kit", &files).symbol("kit::join");
    case.symbol("kit::bytes::join").check("src/main.rs", &[Possible], &splits);
}
