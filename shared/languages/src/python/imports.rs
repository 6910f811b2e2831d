//! Lowers Python import statements.

use ir::{Need, Operation, Var};
use ruff_python_ast::{StmtImport, StmtImportFrom};

use super::Lowering;

impl Lowering {
    fn module(&mut self, specifier: &str, need: Need) -> Var {
        let need = if need == Need::Required && self.optional_import_depth > 0 {
            Need::Optional
        } else {
            need
        };
        let specifier = self.out.name(specifier);
        self.out.define(|to| Operation::Import { to, specifier, need })
    }

    pub(super) fn import(&mut self, statement: &StmtImport) {
        for alias in &statement.names {
            let whole = self.module(&alias.name, Need::Required);
            let (name, module) = match (&alias.asname, alias.name.split_once('.')) {
                (Some(name), _) => (name.as_str(), whole),
                (None, Some((first, _))) => (first, self.module(first, Need::Required)),
                (None, None) => (alias.name.as_str(), whole),
            };
            let to = self.target(name);
            self.out.copy(to, module);
        }
    }

    pub(super) fn import_from(&mut self, statement: &StmtImportFrom) {
        let named = statement.module.as_ref().map_or("", |it| it.as_str());
        let specifier = ".".repeat(statement.level as usize) + named;
        let prefix = if named.is_empty() { specifier.clone() } else { format!("{specifier}.") };
        let module = self.module(&specifier, Need::Required);
        for alias in &statement.names {
            if &alias.name == "*" {
                self.out.emit(Operation::Inherit { from: module });
                // The names in a package's `__all__` may be modules.
                let (all, prefix) = (self.load(module, "__all__"), self.out.string(&prefix));
                let key = ir::Key::Any;
                let name = self.out.define(|to| Operation::GetItem {
                    to,
                    object: all,
                    key,
                    access: ir::Access::Direct,
                });
                let specifier =
                    self.out.define(|to| Operation::Template { to, parts: vec![prefix, name] });
                self.out.define(|to| Operation::ImportComputed { to, specifier });
                continue;
            }
            // Loading a submodule makes it a member.
            self.module(&format!("{prefix}{}", alias.name), Need::Speculative);
            let (member, to) = (
                self.load(module, &alias.name),
                self.target(alias.asname.as_ref().unwrap_or(&alias.name)),
            );
            self.out.copy(to, member);
        }
    }
}
