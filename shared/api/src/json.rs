//! Parsing a JSON body, with errors in the form of the API's contract.

use std::fmt::Display;

use jobs::RequestFields;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::error::{Error, Place, Result, Violation};

/// A request is returned nested in other objects, and DTVP rejects a depth above 64.
const MAX_DEPTH: usize = 32;

pub fn json_object(bytes: &[u8]) -> Result<RequestFields> {
    let invalid = |kind, message| Error::invalid(&["body"], kind, message);
    let not_json =
        |error: &dyn Display| invalid("json_invalid", format!("The body is not JSON: {error}"));
    // Decoding would replace invalid bytes silently.
    str::from_utf8(bytes).map_err(|error| not_json(&error))?;
    match serde_json::from_str(&source::decode(bytes)) {
        Err(error) => Err(not_json(&error)),
        Ok(value) if depth(&value) > MAX_DEPTH => {
            Err(invalid("too_deep", format!("The body nests deeper than {MAX_DEPTH} levels")))
        }
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err(invalid("dict_type", "The body must be a JSON object".into())),
    }
}

/// The parser's own limit bounds this recursion.
fn depth(value: &Value) -> usize {
    let below = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(fields) => fields.values().map(depth).max(),
        _ => None,
    };
    below.map_or(0, |below| below + 1)
}

/// Reads a body's fields as a type, or says which one is wrong.
pub fn typed<T: DeserializeOwned>(fields: &RequestFields) -> Result<T> {
    serde_path_to_error::deserialize(fields).map_err(|error| {
        let mut loc = vec![Place::Field("body".into())];
        loc.extend(error.path().iter().map(|segment| match segment {
            Segment::Seq { index } => Place::Index(*index),
            other => Place::Field(other.to_string()),
        }));
        let message = error.inner().to_string();
        Error::Invalid(match message.strip_prefix("missing field ") {
            Some(field) => {
                loc.push(Place::Field(field.trim_matches('`').into()));
                Violation { loc, msg: "Field required".into(), r#type: "missing" }
            }
            None => {
                Violation { loc, msg: message.chars().take(300).collect(), r#type: "value_error" }
            }
        })
    })
}
