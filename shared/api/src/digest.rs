//! The digests of the proof routes, which DTVP recomputes with Python's `json.dumps`.

use std::io;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use sha2::{Digest, Sha256};

pub fn digest(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(hex::encode(Sha256::digest(canonical(value)?)))
}

fn canonical(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut value = serde_json::to_value(value)?;
    value.sort_all_objects();
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, PythonNumbers))?;
    Ok(bytes)
}

struct PythonNumbers;

impl Formatter for PythonNumbers {
    /// `{:?}` switches to exponents at the same values as Python, but omits the sign and the
    /// padding.
    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        let text = format!("{value:?}");
        let Some((digits, exponent)) = text.split_once('e') else {
            return writer.write_all(text.as_bytes());
        };
        let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |e| ('-', e));
        write!(writer, "{digits}e{sign}{exponent:0>2}")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_canonical_form_is_pythons() {
        let value = json!({
            "é": "\u{1}\n\u{7f}😀/",
            "b": [0.0, -0.0, 7, 9.8, 0.0001, 1e-5, 1e-7, 1e15, 1e16, -1.5e300],
            "a": {"z": null, "Z": true},
        });
        let python = concat!(
            r#"{"a":{"Z":true,"z":null},"b":[0.0,-0.0,7,9.8,0.0001,1e-05,1e-07,"#,
            r#"1000000000000000.0,1e+16,-1.5e+300],"é":"\u0001\n"#,
            "\u{7f}😀/\"}",
        );
        assert_eq!(String::from_utf8(canonical(&value).unwrap()).unwrap(), python);
    }
}
