//! Packs and unpacks a tar.gz file, then searches and hashes its files.

use std::{fs, io};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use regex::Regex;
use sha2::{Digest, Sha256};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (source, copy) = (tempfile::tempdir()?, tempfile::tempdir()?);
    fs::write(source.path().join("a".repeat(120)), "2020-01-02 ERROR café is closed\n".repeat(50))?;

    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    builder.append_dir_all("logs", source.path())?;
    let packed = builder.into_inner()?.finish()?;
    tar::Archive::new(GzDecoder::new(&packed[..])).unpack(copy.path())?;

    let line = Regex::new(r"(?m)^(?<day>[0-9-]{10}) (?i:error|warn) (\p{Ll}+)\b")?;
    let words = Regex::new("closed|open|busy")?;
    for entry in walkdir::WalkDir::new(copy.path()).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            let text = fs::read_to_string(entry.path())?;
            let days: Vec<_> =
                line.captures_iter(&text).map(|found| found["day"].to_owned()).collect();
            let mut hasher = Sha256::new();
            io::copy(&mut words.replace_all(&text, "<$0>").as_bytes(), &mut hasher)?;
            println!("{} {:x}", days.len(), hasher.finalize());
        }
    }
    if let Err(error) = Regex::new("(a") {
        println!("{error}");
    }
    Ok(())
}
