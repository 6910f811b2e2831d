//! A [`Triage`] in each format, the same from the command line and over HTTP.

mod csaf;
mod cyclonedx;
mod html;
mod json;
pub(crate) mod listing;
mod openvex;
mod product;
mod sarif;
mod statement;
mod summary;

use std::str::FromStr;

use jiff::Timestamp;

pub use self::product::Product;
pub use self::statement::{Vex, detail};
use triage::Triage;

const TOOL: &str = "Agentyzer";
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
    CycloneDx,
    OpenVex,
    Csaf,
    Sarif,
}

impl Format {
    pub const NAMES: &str = "text, json, markdown, html, cyclonedx, openvex, csaf or sarif";

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Text => "text/plain; charset=utf-8",
            Self::Markdown => "text/markdown; charset=utf-8",
            Self::Html => "text/html; charset=utf-8",
            Self::CycloneDx => "application/vnd.cyclonedx+json",
            Self::Sarif => "application/sarif+json",
            Self::Json | Self::OpenVex | Self::Csaf => "application/json",
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        Ok(match &*typed.trim().to_ascii_lowercase() {
            "text" => Self::Text,
            "json" => Self::Json,
            "markdown" => Self::Markdown,
            "html" => Self::Html,
            "cyclonedx" => Self::CycloneDx,
            "openvex" => Self::OpenVex,
            "csaf" => Self::Csaf,
            "sarif" => Self::Sarif,
            _ => return Err(format!("give {}", Self::NAMES)),
        })
    }
}

/// What a rendering needs beyond the evidence.
#[derive(Clone, Default)]
pub struct RenderOptions {
    pub at: Timestamp,
    /// Whether text carries colour codes.
    pub colour: bool,
    /// Whether a work list in text is a table by package, and not each entry in full.
    pub as_table: bool,
    pub vex: Vex,
}

pub fn render(triage: &Triage, format: Format, options: &RenderOptions) -> String {
    let at = options.at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let document = match format {
        Format::Text if options.as_table && triage.is_work_list() => {
            return summary::text(triage, options.colour);
        }
        Format::Text => return listing::text(triage, options.colour),
        Format::Markdown => return listing::markdown(triage),
        Format::Html => return html::page(triage, &at),
        Format::Json => return json::text(triage),
        Format::CycloneDx => cyclonedx::document(triage, &options.vex, &at),
        Format::OpenVex => openvex::document(triage, &options.vex, &at),
        Format::Csaf => csaf::document(triage, &options.vex, &at),
        Format::Sarif => sarif::document(triage),
    };
    format!("{document:#}\n")
}

/// The schemas take a missing field, but not a null or an empty list.
fn without_blanks(mut value: serde_json::Value) -> serde_json::Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null() && !field.as_array().is_some_and(Vec::is_empty));
    }
    value
}
