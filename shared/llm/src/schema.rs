//! JSON schemas of answer types, reduced to the subset that every provider accepts: no references,
//! no bounds, no nulls, and every property required.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    strict(settings.into_generator().into_root_schema_for::<T>().as_value())
}

fn strict(schema: &Value) -> Value {
    if let Some(properties) = schema["properties"].as_object() {
        let required: Vec<&String> = properties.keys().collect();
        let properties: Map<_, _> =
            properties.iter().map(|(name, field)| (name.clone(), strict(field))).collect();
        return json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    }
    if let Some(items) = schema.get("items") {
        return json!({ "type": "array", "items": strict(items) });
    }
    match &variants(schema)[..] {
        // An `Option` has the types `[T, "null"]`.
        [] => json!({ "type": schema["type"].get(0).unwrap_or(&schema["type"]) }),
        variants => json!({ "type": "string", "enum": variants }),
    }
}

/// The values of an enum. schemars lists a variant that has a doc comment as a separate schema.
fn variants(schema: &Value) -> Vec<&str> {
    let list = |key| schema[key].as_array().into_iter().flatten();
    let own = list("enum").chain([&schema["const"]]).filter_map(Value::as_str);
    own.chain(list("oneOf").chain(list("anyOf")).flat_map(variants)).collect()
}

/// Adds a required property at the front of an object's schema.
pub(crate) fn prepend(schema: &mut Value, name: &str, property: Value) {
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.shift_insert(0, name.into(), property);
    }
    if let Some(required) = schema["required"].as_array_mut() {
        required.insert(0, name.into());
    }
}

/// The schema as a short sketch for a prompt, since a server enforces a schema without showing it.
pub(crate) fn outline(schema: &Value) -> String {
    if let Some(properties) = schema["properties"].as_object() {
        let fields = properties.iter().map(|(name, field)| format!("{name:?}: {}", outline(field)));
        format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
    } else if let Some(words) = schema["enum"].as_array() {
        words.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ")
    } else if let Some(items) = schema.get("items") {
        format!("[{}]", outline(items))
    } else {
        schema["type"].as_str().unwrap_or_default().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code)]
    struct Outer {
        reason: Option<String>,
        /// A doc comment is not sent.
        items: Vec<Inner>,
    }

    #[derive(JsonSchema)]
    #[expect(dead_code)]
    struct Inner {
        line: u8,
        choice: Option<Choice>,
    }

    #[derive(JsonSchema)]
    #[expect(dead_code)]
    enum Choice {
        Yes,
        /// Documented.
        No,
    }

    #[test]
    fn a_schema_is_inline_and_requires_every_field_in_order() {
        let schema = of::<Outer>();
        assert_eq!(
            outline(&schema),
            r#"{"reason": string, "items": [{"line": integer, "choice": "Yes" | "No"}]}"#
        );
        assert_eq!(schema["required"], json!(["reason", "items"]));
        let inner = &schema["properties"]["items"]["items"];
        assert_eq!(inner["additionalProperties"], false);
        assert_eq!(inner["properties"]["line"], json!({ "type": "integer" }));
    }
}
