//! What Rust and its standard library are known to do. Lists are space-separated.

use crate::language::Traits;

pub const TRAITS: Traits = Traits {
    constructor: None,
    call_member: None,
    has_global_namespace: false,
    exports_everything: true,
    embedding_extensions: "",
    reflective: false,
    runs_in_browser: false,
    interpreters: "rust-script",
    loaded_without_import: "",
};

pub const STANDARD_CRATES: &str = "std core alloc proc_macro";

/// The standard library's types that need no import.
pub const PRELUDE_TYPES: &str = "String Vec Box Option Result";

/// Wrapper types, which are tracked as the values in them.
pub const WRAPPERS: &str = "Option Result Box Arc Rc Weak Pin Cow Cell RefCell Mutex RwLock OnceCell OnceLock LazyLock Lazy \
    Vec VecDeque HashMap BTreeMap Poll MutexGuard";

/// Calls that put their argument in a wrapper type.
pub const WRAPPING: &str = "Some Ok Box::new Box::pin Arc::new Rc::new Mutex::new RwLock::new RefCell::new Pin::new Poll::Ready";

/// Methods that return their receiver, or what it wraps.
pub const TRANSPARENT: &str = "unwrap expect clone to_owned as_ref as_mut as_deref borrow borrow_mut lock map_err context \
    with_context wrap_err chain_err ok ok_or ok_or_else unwrap_or unwrap_or_else unwrap_or_default take iter iter_mut into_iter \
    next cloned copied by_ref";

/// Methods that call their argument with what the receiver wraps.
pub const MAPPING: &str = "map and_then for_each filter filter_map flat_map inspect try_for_each";

/// Derives and attributes that generate no call into a package.
pub const INERT_ATTRIBUTES: &str = "Debug Clone Copy PartialEq Eq PartialOrd Ord Hash Default cfg cfg_attr doc allow warn deny \
    forbid expect inline cold must_use deprecated repr non_exhaustive path macro_use macro_export track_caller link link_name \
    target_feature rustfmt clippy default";

/// Attributes by which a function is called from outside.
pub const HANDLER_ATTRIBUTES: &str = "get post put patch delete route handler command no_mangle export_name wasm_bindgen \
    pyfunction napi proc_macro proc_macro_derive proc_macro_attribute ctor launch";

/// The suffixes by which a macro crate is named after the crate that its generated code calls.
pub const MACRO_CRATE_SUFFIXES: &str =
    "_proc_macros _proc_macro _derives _derive _macros _macro _codegen _attributes";

pub const KEYWORDS: &str = "as async await break const continue dyn else enum extern false fn for if impl in let loop match \
    mod move mut pub ref return static struct trait true type unsafe use where while";
