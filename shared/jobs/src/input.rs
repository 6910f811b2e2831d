//! A job's input. A small one is stored in the job's record, and a large one in a blob.

use std::fmt;

use domain::Question;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The request's JSON fields, stored only to be returned unchanged.
pub type RequestFields = Map<String, Value>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Input {
    pub question: Question,
    pub request: RequestFields,
    pub binding: Option<Binding>,
}

/// A caller's secret that proves a submission. `Debug` does not print the value.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Binding(Value);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredInput {
    Inline(Box<Input>),
    Blob { bytes: usize, brief: RequestFields },
}

impl Binding {
    pub fn new(value: Value) -> Self {
        Self(value)
    }

    pub fn expose(&self) -> &Value {
        &self.0
    }
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Binding(..)")
    }
}
