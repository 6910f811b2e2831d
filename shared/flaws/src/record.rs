//! The result of this crate: where one flaw lies in one installed release.

use domain::Gap;
use domain::advisory::StatedCondition;
use domain::code::{Target, TargetSource};
use domain::flaw::Flaw;
use serde::{Deserialize, Serialize};

use crate::{FunctionKey, Named};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub places: Vec<Place>,
    /// Set if the flaw may also lie anywhere else in the package: a clause that says why.
    pub unplaced: Option<String>,
    /// Settings such as `verify=False` that the advisory's text gives as a condition.
    pub settings: Vec<(String, String)>,
    /// Why the flaw may lie outside the package's code.
    pub gaps: Vec<Gap>,
    /// The fix's commits and diff, for display.
    pub flaw: Flaw,
}

/// Code that may hold the flaw. Reaching any place prevents "not affected".
#[derive(Debug, Serialize, Deserialize)]
pub struct Place {
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub scope: Scope,
    /// Whether reaching the place makes the project affected.
    pub proves: bool,
    pub sources: Vec<TargetSource>,
    /// For each changed statement, the branches that contain it. Empty if any statement is
    /// unconditional.
    pub guards: Vec<Vec<Guard>>,
    pub only_if: Option<StatedCondition>,
}

/// The code that a place stands for.
#[derive(Debug, Serialize, Deserialize)]
pub enum Scope {
    Functions(Vec<FunctionKey>),
    /// Making an instance of the class, or of a subclass.
    Instances,
    /// Reading a top-level name of the file from outside the package.
    Value,
    /// Every function of the file.
    File,
    /// Every function of the files directly in this folder.
    Folder(String),
    /// A member of a native module, or of a package without source.
    Unread {
        named: Named,
        is_exact: bool,
    },
    /// Code in a part of the package that the project does not have.
    NotBuiltIn,
}

/// A branch of the installed code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    pub test: String,
    pub holds: bool,
    /// The first and last line of each of the function's branches with this test.
    pub lines: Vec<(u32, u32)>,
}

impl Place {
    pub(crate) fn new(name: String, scope: Scope, source: &TargetSource) -> Self {
        Self {
            name,
            file: None,
            line: None,
            scope,
            proves: false,
            sources: vec![source.clone()],
            guards: Vec::new(),
            only_if: None,
        }
    }

    pub fn target(&self) -> Target {
        Target {
            name: self.name.clone(),
            file: self.file.clone(),
            line: self.line,
            sources: self.sources.clone(),
            certain: self.proves,
        }
    }

    /// The guards that contain every changed statement.
    pub fn common_guards(&self) -> impl Iterator<Item = &Guard> {
        let first = self.guards.first().into_iter().flatten();
        first.filter(|guard| self.guards.iter().all(|other| other.contains(guard)))
    }
}
