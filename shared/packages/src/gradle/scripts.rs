//! What the scripts of one build ask for, module by module.

use std::collections::{BTreeMap, HashMap};

use domain::Scope;
use source::paths;

use super::Kind;
use super::notation::{Names, Variables};
use super::script::{self, Statement, text_of};
use crate::input::Input;
use crate::layout::is_one_of;
use crate::lock;
use crate::maven::highest::{Module, Notation};

/// Rules that change versions or replace packages, and are not evaluated.
const UNREAD_RULES: &str = "constraints force eachDependency dependencySubstitution useVersion \
    useTarget dependencySet replacedBy";
const BOOT_BILL: &str = "org.springframework.boot:spring-boot-dependencies";

#[derive(Default)]
pub struct Scripts<'a> {
    /// By folder.
    pub modules: BTreeMap<&'a str, Module>,
    /// Each place that may add or change a package in a way that is not read, with the cause.
    unread: Vec<(String, &'static str)>,
    /// By the plug-in's id.
    plugins: HashMap<String, String>,
    /// The folders whose scripts apply Spring's dependency management.
    managed: Vec<(&'a str, Notation)>,
    /// What a script excludes from all its configurations.
    exclusions: Vec<(&'a str, String)>,
}

impl<'a> Scripts<'a> {
    pub fn read(inputs: &[(&'a str, Kind, Input)], catalog: &HashMap<String, Vec<String>>) -> Self {
        let tokens: Vec<Vec<&str>> =
            inputs.iter().map(|(.., it)| script::tokens(&it.text)).collect();
        let mut shared = Variables::default();
        for ((_, kind, input), tokens) in inputs.iter().zip(&tokens) {
            match kind {
                Kind::Properties => shared.add_properties(&input.text),
                _ => shared.add_script(tokens),
            }
        }
        let mut scripts = Self::default();
        for ((dir, kind, input), tokens) in inputs.iter().zip(&tokens) {
            let mut own = Variables::default();
            own.add_script(tokens);
            let names = Names { variables: [&own, &shared], catalog };
            if *kind == Kind::Script {
                let module = scripts.modules.entry(dir).or_default();
                if module.script.is_empty() || paths::parent(&input.path) == *dir {
                    module.script =
                        paths::join(dir, paths::file_name(&input.path)).unwrap_or_default();
                }
                for statement in script::statements(tokens) {
                    scripts.add_statement(dir, input, &names, &statement);
                }
                scripts.add_settings(dir, input, &names, tokens);
            }
        }
        scripts
    }

    fn add_statement(&mut self, dir: &'a str, input: &Input, names: &Names, statement: &Statement) {
        let scope =
            statement.scope.min(lock::development_if(paths::file_name(input.dir()) == "buildSrc"));
        let exclusions: Vec<String> =
            statement.exclusions.iter().map(|it| exclusion(names, it)).collect();
        let (module, mut count) = (self.modules.entry(dir).or_default(), 0);
        for (text, token) in names.notations(&statement.arguments) {
            let mut parts: Vec<&str> =
                text.split('@').next().unwrap_or_default().split(':').collect();
            if parts.len() < 2
                || parts[0].is_empty()
                || parts[..2].concat().contains(['$', ' ', '/'])
            {
                continue;
            }
            if let Some(version) = parts.get_mut(2) {
                *version = if statement.sets_version { "" } else { version.trim_end_matches("!!") };
            }
            if let [_, name, version, ..] = parts[..]
                && name == "spring-boot-gradle-plugin"
            {
                self.plugins.insert("org.springframework.boot".to_owned(), version.to_owned());
            }
            let list = match statement.platform() {
                Some(true) => &mut module.enforced,
                Some(false) => &mut module.platforms,
                None => &mut module.dependencies,
            };
            let (text, exclusions) = (parts.join(":"), exclusions.clone());
            list.push(Notation { text, scope, exclusions, at: input.at_slice(token) });
            count += 1;
        }
        let is_unread = (count == 0 || statement.sets_version) && scope == Scope::Production;
        if let Some(first) = statement.arguments.first().filter(|_| is_unread) {
            self.unread.push((
                input.at_slice(first).to_string(),
                "this dependency is computed when the script runs",
            ));
        }
    }

    /// Reads the statements outside the `dependencies` blocks.
    fn add_settings(&mut self, dir: &'a str, input: &Input, names: &Names, tokens: &[&str]) {
        let mut in_configurations = None;
        let mut depth = 0_usize;
        for line in tokens.split(|it| *it == "\n") {
            let words: Vec<&str> =
                line.iter().copied().filter(|it| !is_one_of(it, "( ) [ ]")).collect();
            let notation = |text, at: &str| Notation {
                text,
                scope: Scope::Production,
                exclusions: Vec::new(),
                at: input.at_slice(at),
            };
            if words.first().is_some_and(|it| it.starts_with("configurations"))
                && !words.iter().any(|it| it.to_lowercase().contains("test"))
            {
                in_configurations = Some(depth);
            }
            let module = self.modules.entry(dir).or_default();
            match words[..] {
                ["id" | "kotlin", id, "version", version, ..] => {
                    let id =
                        if words[0] == "kotlin" { "kotlin" } else { text_of(id).unwrap_or(id) };
                    self.plugins.insert(
                        id.replace("org.jetbrains.kotlin.jvm", "kotlin"),
                        names.joined(&[version]),
                    );
                }
                ["mavenBom", at, ..] => {
                    module.enforced.push(notation(names.joined(&words[1..]), at))
                }
                ["ext" | "extra", name, "=", value, ..]
                | ["ext.set" | "set", name, ",", value, ..] => {
                    module
                        .properties
                        .extend(text_of(name).map(|it| (it.to_owned(), names.joined(&[value]))));
                }
                _ => {}
            }
            for (at, word) in words.iter().enumerate() {
                let last = word.rsplit('.').next().unwrap_or(word);
                if text_of(word) == Some("io.spring.dependency-management") {
                    self.managed.push((dir, notation(BOOT_BILL.to_owned(), word)));
                } else if last == "exclude" && in_configurations.is_some() && !word.contains("test")
                {
                    self.exclusions.push((dir, exclusion(names, &words[at..])));
                } else if is_one_of(last, UNREAD_RULES) {
                    self.unread.push((
                        input.at_slice(word).to_string(),
                        "this rule may change a version, and is not read",
                    ));
                }
                depth =
                    (depth + usize::from(*word == "{")).saturating_sub(usize::from(*word == "}"));
            }
            in_configurations = in_configurations.filter(|start| depth > *start);
        }
    }

    /// The modules, including what plug-ins and the root script add, and the places that were not
    /// read.
    pub fn into_modules(mut self, root: &str) -> (Vec<Module>, Vec<(String, &'static str)>) {
        let boot = self.plugins.get("org.springframework.boot");
        let shared = self
            .modules
            .get(root)
            .map(|it| (it.platforms.clone(), it.enforced.clone(), it.properties.clone()));
        let (platforms, enforced, properties) = shared.unwrap_or_default();
        for (dir, module) in &mut self.modules {
            if *dir != root {
                module.platforms.extend_from_slice(&platforms);
                module.enforced.extend_from_slice(&enforced);
                module.properties.splice(..0, properties.iter().cloned());
            }
            let applied = self.managed.iter().find(|it| it.0 == *dir || it.0 == root);
            if let Some(((_, bill), version)) = applied.zip(boot) {
                module.enforced.insert(
                    0,
                    Notation { text: format!("{}:{version}", bill.text), ..bill.clone() },
                );
            }
            let excluded = self.exclusions.iter().filter(|it| it.0 == *dir).map(|it| it.1.clone());
            for dependency in &mut module.dependencies {
                dependency.exclusions.extend(excluded.clone());
                let is_kotlins = dependency.text.starts_with("org.jetbrains.kotlin:");
                let name = dependency.text.trim_end_matches(':');
                if let Some(version) = self
                    .plugins
                    .get("kotlin")
                    .filter(|_| is_kotlins && name.matches(':').count() == 1)
                {
                    dependency.text = format!("{name}:{version}");
                }
            }
        }
        (self.modules.into_values().collect(), self.unread)
    }
}

/// `group:name` from the arguments of `exclude`. With neither, it matches nothing.
fn exclusion(names: &Names, arguments: &[&str]) -> String {
    match ["group", "module"].map(|key| names.named(arguments, key)) {
        [None, None] => ":".to_owned(),
        parts => parts.map(|it| it.unwrap_or_else(|| "*".to_owned())).join(":"),
    }
}
