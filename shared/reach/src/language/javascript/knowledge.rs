//! What JavaScript, Node.js and their tools are known to do. Lists are space-separated.

use crate::language::Traits;

pub const TRAITS: Traits = Traits {
    reflective: true,
    constructor: None,
    call_member: None,
    has_global_namespace: false,
    exports_everything: false,
    embedding_extensions: "coffee mdx elm res re purs cljs ls imba riot marko gjs gts",
    runs_in_browser: true,
    interpreters: "node deno bun tsx",
    loaded_without_import: "pm2 forever pg pg-native mysql mysql2 mariadb sqlite3 better-sqlite3 tedious \
        oracledb next nuxt",
};

/// Source extensions, in the order that an import without an extension tries them.
pub const EXTENSIONS: &str = "js ts tsx jsx mjs cjs mts cts vue svelte astro es6";
/// React Native's bundler prefers `a.<platform>.js` to `a.js`.
pub const PLATFORMS: &str = "native ios android web";
pub const COMPONENTS: &str = "vue svelte astro";

/// Folders whose files frameworks load by their path, calling what they export.
pub const ROUTED_FOLDERS: &str =
    "pages app routes api functions handlers middleware plugins layouts";

/// Importing one of these runs no code.
pub const ASSETS: &str = "json json5 jsonc geojson css scss sass less styl pcss svg png jpg jpeg gif \
    webp avif ico bmp woff woff2 ttf otf eot mp3 mp4 wav ogg webm pdf html htm txt md csv xml yaml \
    yml toml graphql gql sql po glsl frag vert hbs ejs pug njk mustache webmanifest map";

/// Virtual modules that a runtime or a framework provides. `injected` handles the frameworks' code.
pub const PROVIDED: &str = "bun bun: cloudflare: astro: electron vscode $app $env $service-worker \
    #app #imports #components #build server-only client-only pnpapi";

/// Packages and settings files of tools that choose among a package's builds differently from
/// Node.js.
pub const BUNDLERS: &str = "webpack rollup rolldown vite esbuild parcel parcel-bundler browserify \
    @rspack/core next metro snowpack wrangler bun bunfig deno electron";
pub const PAGE_EXTENSIONS: &str = "jsx tsx vue svelte astro";

/// Folders that a build writes.
pub const OUTPUT_FOLDERS: &str = "dist build lib out output compiled distribution";
