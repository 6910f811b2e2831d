//! Classifies paths as shipped, development or installed by their conventional names.
//!
//! Mistaking shipped code for development code can wrongly clear a finding, so only unambiguous
//! names count.

use source::paths;

/// Development at any depth.
const TEST_AND_CI_FOLDERS: &str = "tests __tests__ __test__ __mocks__ __fixtures__ __snapshots__ \
    testdata test_data test-data test-fixtures test_fixtures testsuite unittests unit_tests \
    unit-tests integration_tests integration-tests functional_tests e2e e2e-tests e2e_tests \
    .github .gitlab .circleci .buildkite .ci .husky .storybook .devcontainer";
/// Development only at the top of a project: `botocore/docs` and `openapi/spec` ship.
const TOP_FOLDERS: &str = "docs doc examples samples demos spec benchmarks benchmark bench \
    benches fixtures cypress";
/// Real applications are often named like this too, so these count only as a sub-project's folder.
const SIDE_PROJECT_FOLDERS: &str = "example demo sample documentation playground ci";
/// Each of their children is the top of a project.
const WORKSPACE_FOLDERS: &str = "packages apps libs services plugins";
/// Below these folders, `test` may be a route that is served.
const ROUTE_FOLDERS: &str = "app api pages routes views controllers";

const SCRIPT_EXTENSIONS: &str = "js jsx mjs cjs ts tsx mts cts";
const SCRIPT_SUFFIXES: &str = "test spec stories cy bench test-d e2e-spec";
const BUILD_TOOLS: &str = "webpack rspack rollup vite vitest tsup esbuild babel jest karma ava \
    playwright cypress protractor wdio eslint prettier stylelint commitlint lint-staged postcss \
    tailwind";
const BUILD_SCRIPTS: &str = "gulpfile gruntfile dangerfile .eslintrc .prettierrc .stylelintrc \
    .babelrc .mocharc .lintstagedrc .commitlintrc .releaserc setuptests";

const INSTALL_FOLDERS: &str = "node_modules bower_components jspm_packages .yarn .pnpm-store \
    .pnp.cjs .pnp.js .pnp.loader.mjs site-packages dist-packages __pypackages__ .venv .virtualenv \
    .tox .nox .eggs .pixi";

/// Whether a file or folder is tests, fixtures, examples, docs, benchmarks or build tooling.
pub fn is_development_path(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let parts: Vec<&str> = path.split('/').collect();
    let top = if parts.len() > 2 && is_one_of(parts[0], WORKSPACE_FOLDERS) { 2 } else { 0 };
    let name = paths::file_name(&path);
    let is_route = name.starts_with('+')
        || name.rsplit_once('.').is_some_and(|(stem, extension)| {
            is_one_of(stem, "route page layout") && is_one_of(extension, SCRIPT_EXTENSIONS)
        });
    let mut routed = false;
    for (depth, &part) in parts.iter().enumerate() {
        // Maven and Gradle say by the source set what ships, whatever its packages are called.
        if let ["src", set, "java" | "kotlin" | "scala" | "groovy" | "resources", _, ..] =
            parts[depth..]
        {
            return is_test_source_set(set);
        }
        if (is_one_of(part, TEST_AND_CI_FOLDERS) && !(routed && is_route && part == "tests"))
            || (part == "test" && !routed)
            || part == "buildsrc"
            || (depth + 1 < parts.len() && is_dotnet_test_project(part))
            || ((depth == 0 || depth == top) && is_one_of(part, TOP_FOLDERS))
            || (depth == top && part == "setup.py")
        {
            return true;
        }
        routed |= depth >= top && is_one_of(part, ROUTE_FOLDERS);
    }
    is_development_file(&path)
}

/// Whether only the name of a top folder, such as `docs`, says that a file is for development.
pub fn is_side_path(path: &str) -> bool {
    let is_side = |folder: &str| is_one_of(&folder.to_ascii_lowercase(), TOP_FOLDERS);
    let others: Vec<&str> = path.split('/').filter(|part| !is_side(part)).collect();
    path.split('/').any(is_side) && !is_development_path(&others.join("/"))
}

/// Whether a path lies in what a package manager installed.
pub fn is_installed_path(path: &str) -> bool {
    let mut parent = "";
    path.split('/').any(|part| {
        let in_environment = match parent {
            "venv" | "virtualenv" => is_one_of(part, "bin Scripts lib lib64 Lib include share"),
            "env" | ".env" => is_one_of(part, "bin Scripts Lib"),
            _ => false,
        };
        parent = part;
        in_environment || is_one_of(part, INSTALL_FOLDERS)
    })
}

/// Whether a folder with manifests of its own does not ship. `dir` is relative to the enclosing project.
pub(crate) fn is_development_project(dir: &str) -> bool {
    let top = dir.split('/').next().unwrap_or_default().to_ascii_lowercase();
    is_development_path(dir) || is_one_of(&top, SIDE_PROJECT_FOLDERS)
}

/// `words` is a list separated by spaces.
pub(crate) fn is_one_of(word: &str, words: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

fn is_test_source_set(set: &str) -> bool {
    set.starts_with("test")
        || (set.ends_with("test") && !set.ends_with("latest"))
        || is_one_of(set, "it jmh")
}

fn is_dotnet_test_project(folder: &str) -> bool {
    let suffix = folder.rsplit_once('.').map_or("", |(_, suffix)| suffix);
    is_one_of(suffix, "tests unittests integrationtests")
}

fn is_development_file(path: &str) -> bool {
    let Some((stem, extension)) = paths::file_name(path).rsplit_once('.') else { return false };
    // macOS leaves such a file of attributes beside each file that it packs.
    if stem.starts_with("._") {
        return true;
    }
    if extension == "py" {
        // A management command such as `test_email` ships.
        let is_command = paths::file_name(paths::parent(path)) == "commands";
        let is_test = stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests";
        return (is_test && !is_command)
            || is_one_of(stem, "conftest noxfile toxfile hatch_build pdm_build");
    }
    if !is_one_of(extension, SCRIPT_EXTENSIONS) {
        return false;
    }
    match stem.split_once('.').filter(|(first, _)| !first.is_empty()) {
        None => is_one_of(stem, BUILD_SCRIPTS),
        Some((first, rest)) => {
            let is_config =
                |word| is_one_of(word, "config conf setup workspace babel dev prod common");
            is_one_of(rest.rsplit('.').next().unwrap_or(rest), SCRIPT_SUFFIXES)
                || ((is_one_of(first, BUILD_TOOLS) || is_one_of(first, BUILD_SCRIPTS))
                    && rest.split(['.', '-', '_']).any(is_config))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conventional_names_are_development() {
        for path in "tests app/tests/a.py Test/a.js src/test/a.js docs/conf.py examples/a/b.js \
            packages/core/examples/a.js pkg/test_a.py conftest.py setup.py noxfile.py \
            src/a.test.ts src/__tests__/a.js ui/Button.stories.tsx webpack.config.js \
            web/vite.config.mts webpack.config-test.js \
            .eslintrc.cjs Gruntfile.js app/src/androidTest/kotlin/A.kt \
            buildSrc/src/main/java/A.java src/Shop.Tests/A.cs .github/scripts/a.js"
            .split(' ')
        {
            assert!(is_development_path(path), "{path}");
        }
    }

    #[test]
    fn doubtful_names_ship() {
        for path in " scripts/a.py tools/a.js bin/cli.js botocore/docs/a.py src/spec/a.js \
            demo/settings.py apps/docs/index.js app/api/test/route.ts app/api/tests/route.ts core/setup.py contest.py \
            latest/a.js next.config.js src/spec.js src/webpack.js app.config.ts \
            a/management/commands/test_email.py numpy/testing/a.py src/main/java/a/test/A.java"
            .split(' ')
        {
            assert!(!is_development_path(path), "{path}");
        }
    }

    #[test]
    fn installed_folders_are_recognised() {
        for path in ["a/node_modules/b/c.js", "x/lib/python3.9/site-packages/a.py", "venv/bin/a"] {
            assert!(is_installed_path(path), "{path}");
        }
        for path in ["vendor/a.py", "cli/venv/create.py", "src/env/lib/a.ts"] {
            assert!(!is_installed_path(path), "{path}");
        }
    }
}
