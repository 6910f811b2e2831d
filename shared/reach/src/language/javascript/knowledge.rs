//! What JavaScript, Node.js and their tools are known to do. Lists are space-separated.

use crate::language::Traits;

pub const TRAITS: Traits = Traits {
    typed: false,
    reflective: true,
    constructor: None,
    call_member: None,
    module_fallback: None,
    prototype: Some("prototype"),
    exports_member: Some("exports"),
    flat_environment: false,
    exports_everything: false,
    embedding_extensions: "coffee mdx elm res re purs cljs ls imba riot marko gjs gts",
    runs_in_pages: true,
    interpreters: "node deno bun tsx",
    loaded_unnamed: "pm2 forever pg pg-native mysql mysql2 mariadb sqlite3 better-sqlite3 tedious \
        oracledb next nuxt",
    hints: &[],
};

/// In the order that an import without one tries them.
pub const EXTENSIONS: &str = "js ts tsx jsx mjs cjs mts cts vue svelte astro es6";
/// React Native's bundler prefers `a.<platform>.js` to `a.js`.
pub const PLATFORMS: &str = "native ios android web";
pub const COMPONENTS: &str = "vue svelte astro";

/// Members that the language, streams, HTTP clients or pages call.
pub const PROTOCOL: &str = "then toString valueOf toJSON next return throw handleEvent _read \
    _write _writev _transform _flush _final _destroy _construct write end emit destroy \
    addRequest dispatch connectedCallback disconnectedCallback attributeChangedCallback";

/// Calls that neither run nor keep their arguments.
pub const INERT: &str = "Object.keys Object.getOwnPropertyNames Object.hasOwn Object.is \
    Object.isFrozen Array.isArray Buffer.isBuffer JSON.stringify String Number Boolean \
    console.log console.error console.warn console.debug console.info Error.captureStackTrace \
    hasOwnProperty.call Object.prototype.hasOwnProperty.call Object.prototype.toString.call \
    toString.call _classCallCheck";

/// Calls that give back their first argument, or something that calls it.
pub const TRANSPARENT: &str = "promisify promisifyAll pify deprecate once memoize debounce \
    throttle resolve from memo forwardRef useCallback defineComponent";

/// Calls that run a string as code.
pub const EVALUATES: &str =
    "eval Function runInThisContext runInNewContext runInContext compileFunction";

/// Calls that copy members from their later arguments to the first.
pub const MIXINS: &str = "assign __assign _extends extend mixin merge defaults";
pub const INHERITS: &str = "inherits __extends _inherits _inheritsLoose";

/// Helpers that compilers wrap around `require`.
pub const DEFAULT_INTEROP: &str = "_interopRequireDefault __importDefault _interopDefaultLegacy \
    _interopDefaultCompat _interopNamespaceDefault _interopRequireWildcard __importStar __toESM \
    _interopNamespace _interop_require_default _interop_require_wildcard";

/// Methods that call their first argument with each element.
pub const ITERATORS: &str = "forEach map flatMap filter some every find findIndex";

/// Calls that run the functions they are handed.
pub const RUNS_ARGUMENTS: &str = "then catch finally on once addListener addEventListener \
    setTimeout setImmediate setInterval nextTick queueMicrotask createServer Promise reduce sort \
    replace replaceAll";

/// Methods and decorators by which frameworks take a function as a handler.
pub const REGISTERING: &str = "get post put patch delete head options all use route action Get \
    Post Put Patch Delete All Query Mutation Cron";

pub const PLAIN_BASES: &str = "Object Array Map Set Error TypeError RangeError SyntaxError \
    EventEmitter Emitter Function Promise";

/// Globals whose members are the platform's own.
pub const BUILT_INS: &str = "Object Array String Number Boolean Symbol BigInt Function Math JSON \
    Date RegExp Map Set WeakMap WeakSet Promise Proxy Reflect Intl Buffer ArrayBuffer Uint8Array \
    DataView URL URLSearchParams TextEncoder TextDecoder Error TypeError RangeError SyntaxError \
    console process document navigator location parseInt parseFloat isNaN isFinite setTimeout \
    setInterval setImmediate clearTimeout clearInterval encodeURIComponent decodeURIComponent \
    encodeURI decodeURI fetch NaN Infinity __dirname __filename";

pub const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants \
    crypto dgram diagnostics_channel dns domain events fs http http2 https inspector module net os \
    path perf_hooks process punycode querystring readline repl stream string_decoder sys timers \
    tls tty url util v8 vm wasi worker_threads zlib";

/// Folders whose files frameworks load by their place, calling what they export.
pub const ROUTED_FOLDERS: &str =
    "pages app routes api functions handlers middleware plugins layouts";

/// Importing one of these runs no code.
pub const ASSETS: &str = "json json5 jsonc geojson css scss sass less styl pcss svg png jpg jpeg gif \
    webp avif ico bmp woff woff2 ttf otf eot mp3 mp4 wav ogg webm pdf html htm txt md csv xml yaml \
    yml toml graphql gql sql po glsl frag vert hbs ejs pug njk mustache webmanifest map";

/// Modules that a runtime or a framework makes up. `injected` accounts for the frameworks.
pub const PROVIDED: &str = "bun bun: cloudflare: astro: electron vscode $app $env $service-worker \
    #app #imports #components #build server-only client-only pnpapi";

/// Folders that a build writes.
pub const OUTPUT_FOLDERS: &str = "dist build lib out output compiled distribution";
