//! A question as the body of `/assess`.

use domain::Question;
use domain::question::{AssessmentScope, Location};
use serde_json::{Map, Value, json};

/// What a job echoes when the server, not a caller, wrote its question. A follow-up is built from
/// the echo, so this names the very code that is assessed. Defaults are left out.
pub fn request(question: &Question) -> Map<String, Value> {
    let folder = question.location.as_ref().map(|Location::Folder(path)| path.to_string_lossy());
    let scope = Some(question.scope).filter(|scope| *scope != AssessmentScope::Auto);
    let fields = [
        ("component_name", json!(question.component)),
        ("vuln_id", json!(question.vuln_id)),
        ("focus_path", json!(folder)),
        ("source_commit", json!(question.commit)),
        ("assessment_scope", json!(scope)),
        ("project_versions", json!(question.project_versions)),
        ("dependency_paths", json!(question.dependency_paths)),
        ("cvss_vector", json!(question.cvss_vector)),
        ("user_guidance", json!(question.guidance)),
        ("model", json!(question.model)),
        ("debug", json!(question.debug.then_some(true))),
    ];
    (fields.into_iter())
        .filter(|(_, value)| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty))
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
