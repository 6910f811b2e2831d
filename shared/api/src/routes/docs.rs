//! The OpenAPI document and its two viewers. Links are relative, so they work behind a path prefix.

use std::sync::Arc;

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Json, Router};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Info, OpenApi, Server};

use crate::App;
use crate::error::Error;

const SWAGGER_UI: &str = r##"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Agentyzer API</title>
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="api"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({url: "openapi.json", dom_id: "#api", validatorUrl: null})</script>
</html>
"##;

/// The page shares its origin with the console, which holds the token, so the script is pinned to
/// the hash of that file in the npm package.
const REDOC: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Agentyzer API</title>
<redoc spec-url="openapi.json"></redoc>
<script src="https://cdn.jsdelivr.net/npm/redoc@2.5.0/bundles/redoc.standalone.js"
  integrity="sha384-4vOjrBu7SuDWXcAw1qFznVLA/sKL+0l4nn+J1HY8w7cpa6twQEYuh4b0Cwuo7CyX"
  crossorigin="anonymous"></script>
</html>
"#;

pub fn routes(mut document: OpenApi) -> Router<App> {
    document.info = Info::new("Agentyzer", crate::VERSION);
    document.info.description =
        Some("Tells whether a code base is really affected by a CVE, with proof.".into());
    document.servers = Some(vec![Server::new(".")]);
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", token);
    // The empty requirement describes a server without tokens.
    document.security =
        Some(vec![SecurityRequirement::new("token", [""; 0]), SecurityRequirement::default()]);
    let document = Arc::new(document);
    Router::new()
        .route("/openapi.json", get(async move || Json(document)))
        .route("/docs", get(async || Html(SWAGGER_UI)))
        .route("/docs/", get(async || Redirect::permanent("../docs")))
        .route("/docs/{file}", get(swagger_file))
        .route("/redoc", get(async || Html(REDOC)))
}

async fn swagger_file(Path(name): Path<String>) -> Response {
    let used = ["swagger-ui.css", "swagger-ui-bundle.js"].contains(&name.as_str());
    match used.then(|| utoipa_swagger_ui::serve(&name, Arc::default())) {
        Some(Ok(Some(file))) => {
            let kind = format!("{}; charset=utf-8", file.content_type);
            ([(header::CONTENT_TYPE, kind)], file.bytes).into_response()
        }
        _ => Error::new(StatusCode::NOT_FOUND, "No such file").into_response(),
    }
}
