//! A PDF's text, as Markdown.

use std::panic::catch_unwind;

use findings::{Error, PdfText, Result};
use pdf_oxide::PdfDocument;
use pdf_oxide::converters::ConversionOptions;

const MAX_PAGES: usize = 2_000;
const MAX_TEXT_BYTES: usize = 16 << 20;
/// PDF readers search this many bytes at the end for `%%EOF`.
const END_BYTES: usize = 1024;
/// A scan may still carry page numbers or a scanner's stamp as text.
const MIN_LETTERS_PER_PAGE: usize = 20;

pub(super) fn read(pdf: Vec<u8>) -> Result<PdfText> {
    catch_unwind(|| convert(pdf)).unwrap_or_else(|_| Err(broken("its structure is invalid")))
}

fn convert(pdf: Vec<u8>) -> Result<PdfText> {
    // The parser accepts a truncated file, which would silently drop findings.
    let length = pdf
        .iter()
        .rposition(|byte| *byte != 0 && !byte.is_ascii_whitespace())
        .map_or(0, |at| at + 1);
    if !pdf[length.saturating_sub(END_BYTES)..length].windows(5).any(|it| it == b"%%EOF") {
        return Err(broken("it is cut off before its end"));
    }
    let document = PdfDocument::from_bytes(pdf).map_err(unreadable)?;
    if !document.is_authenticated() {
        return Err(encrypted());
    }
    let pages = document.page_count().map_err(unreadable)?;
    match pages {
        0 => return Err(broken("it has no pages")),
        1..=MAX_PAGES => {}
        _ => return Err(Error::Invalid(format!("The PDF has over {MAX_PAGES} pages; split it"))),
    }
    let (options, mut markdown) = (ConversionOptions::default(), String::new());
    let mut pages_without_text = Vec::new();
    for page in 0..pages {
        // Skipping a page could silently drop a finding.
        let text = document.to_markdown(page, &options);
        let text = text.map_err(|error| broken(format!("page {}: {error}", page + 1)))?;
        if text.chars().filter(|c| c.is_alphabetic()).count() < MIN_LETTERS_PER_PAGE {
            pages_without_text.push(page + 1);
        }
        markdown += &text;
        markdown += "\n\n";
        if markdown.len() > MAX_TEXT_BYTES {
            let most = MAX_TEXT_BYTES >> 20;
            return Err(Error::Invalid(format!("The PDF has over {most} MiB of text; split it")));
        }
    }
    if pages_without_text.len() == pages {
        return Err(Error::Invalid(
            "The PDF has next to no text, so it is probably scanned; run OCR on it first".into(),
        ));
    }
    Ok(PdfText { markdown, pages, pages_without_text })
}

fn unreadable(error: pdf_oxide::Error) -> Error {
    match error {
        pdf_oxide::Error::EncryptedPdf => encrypted(),
        error => broken(error),
    }
}

fn encrypted() -> Error {
    Error::Invalid("The PDF is encrypted; save a copy without its password".into())
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("The PDF is broken ({cause}); export it again"))
}
