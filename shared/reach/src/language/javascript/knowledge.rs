//! What JavaScript, Node.js and their tools are known to do. Lists are space-separated.

use crate::language::Traits;

pub const TRAITS: Traits = Traits {
    reflective: true,
    constructor: None,
    call_member: None,
    flat_environment: false,
    exports_everything: false,
    embedding_extensions: "coffee mdx elm res re purs cljs ls imba riot marko gjs gts",
    runs_in_pages: true,
    interpreters: "node deno bun tsx",
    loaded_unnamed: "pm2 forever pg pg-native mysql mysql2 mariadb sqlite3 better-sqlite3 tedious \
        oracledb next nuxt",
};

/// In the order that an import without one tries them.
pub const EXTENSIONS: &str = "js ts tsx jsx mjs cjs mts cts vue svelte astro es6";
/// React Native's bundler prefers `a.<platform>.js` to `a.js`.
pub const PLATFORMS: &str = "native ios android web";
pub const COMPONENTS: &str = "vue svelte astro";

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

/// Packages and names of settings files that choose among a package's builds as Node.js does not.
pub const BUNDLERS: &str = "webpack rollup rolldown vite esbuild parcel parcel-bundler browserify \
    @rspack/core next metro snowpack wrangler bun bunfig deno electron";
pub const PAGE_EXTENSIONS: &str = "jsx tsx vue svelte astro";

/// Folders that a build writes.
pub const OUTPUT_FOLDERS: &str = "dist build lib out output compiled distribution";
