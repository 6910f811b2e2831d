//! Downloads from loopback registries.

mod archives;
mod clients;
mod crates;
mod go;
mod maven;
mod npm;
mod pypi;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use domain::Ecosystem;
use serde_json::json;
use sha2::{Digest, Sha256, Sha512};
use wiremock::ResponseTemplate;

use super::*;
use crate::testing::{Server, header};

/// `me:hunter2`
const LOGIN: &str = "Basic bWU6aHVudGVyMg==";

#[derive(Default)]
struct MemoryCache(Mutex<BTreeMap<String, Vec<u8>>>);

impl Cache for MemoryCache {
    fn get(&self, key: &str) -> Option<Vec<u8>> {
        self.0.lock().unwrap().get(key).cloned()
    }

    fn put(&self, key: &str, bytes: &[u8]) {
        assert!(key.chars().all(|c| c.is_ascii_alphanumeric() || "._@+-/".contains(c)), "{key}");
        self.0.lock().unwrap().insert(key.to_owned(), bytes.to_vec());
    }
}

/// Serves fixed files by path, to anyone or only to [`LOGIN`].
#[derive(Default)]
struct Site {
    files: BTreeMap<String, Vec<u8>>,
    is_private: bool,
}

impl Site {
    fn with(mut self, path: &str, body: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.to_owned(), body.into());
        self
    }

    fn private(self) -> Self {
        Self { is_private: true, ..self }
    }

    fn npm(mut self, name: &str, versions: &[&str]) -> Self {
        let mut listed = serde_json::Map::new();
        for version in versions {
            let (path, archive) = (format!("/{name}/-/{version}.tgz"), npm_archive(name, version));
            let dist =
                json!({"tarball": format!("ORIGIN{path}"), "integrity": integrity(&archive)});
            listed
                .insert((*version).into(), json!({"name": name, "version": version, "dist": dist}));
            self = self.with(&path, archive);
        }
        let packument =
            json!({"name": name, "dist-tags": {"latest": versions[0]}, "versions": listed});
        self.with(&format!("/{}", name.replace('/', "%2f")), packument.to_string())
    }

    /// A name may be followed by a space and attributes for its link.
    fn pypi(mut self, name: &str, files: &[&str]) -> Self {
        let mut page = String::from("<!DOCTYPE html><html><body>");
        for file in files {
            let (file, attributes) = file.split_once(' ').unwrap_or((file, ""));
            let hash = sha256(file).replace(':', "=");
            page += &format!("<a {attributes} href=\"../../files/{file}#{hash}\">{file}</a>\n");
            self = self.with(&format!("/files/{file}"), python_archive(file));
        }
        self.with(&format!("/simple/{name}/"), page)
    }

    fn serve(self) -> Server {
        Server::start(move |request| {
            if self.is_private && header(request, "authorization") != LOGIN {
                return ResponseTemplate::new(401);
            }
            let path = request.url.path();
            let Some(body) = self.files.get(path).or(self.files.get(&path.replace("%21", "!")))
            else {
                return ResponseTemplate::new(404);
            };
            let origin = format!("http://{}", header(request, "host"));
            let (body, kind) = match str::from_utf8(body) {
                Ok(json) if json.starts_with('{') => {
                    (json.replace("ORIGIN", &origin).into_bytes(), "application/json")
                }
                Ok(_) => (body.clone(), "text/html"),
                Err(_) => (body.clone(), "application/octet-stream"),
            };
            ResponseTemplate::new(200).set_body_raw(body, kind)
        })
    }
}

fn tar(files: &[(&str, &str)]) -> tar::Builder<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, text) in files {
        tar.append(&tar_header(path, text.len() as u64), text.as_bytes()).unwrap();
    }
    tar
}

fn tar_header(path: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    header
}

fn gzip(tar: tar::Builder<Vec<u8>>) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&tar.into_inner().unwrap()).unwrap();
    gzip.finish().unwrap()
}

fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        zip.start_file(*path, zip::write::SimpleFileOptions::DEFAULT).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn npm_archive(name: &str, version: &str) -> Vec<u8> {
    let manifest = json!({"name": name, "version": version, "scripts": {"prepack": "exit 1"}});
    gzip(tar(&[("package/package.json", &manifest.to_string()), ("package/origin", version)]))
}

/// Its file `origin` holds the archive's name.
fn python_archive(file: &str) -> Vec<u8> {
    let [name, version, ..] = file.split('-').collect::<Vec<_>>()[..] else { panic!("{file}") };
    if !file.ends_with(".whl") {
        return gzip(tar(&[("top/setup.py", "raise SystemExit(1)"), ("top/origin", file)]));
    }
    let info = format!("{name}-{version}.dist-info");
    let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
    let (about, wheel) = (format!("{info}/METADATA"), format!("{info}/WHEEL"));
    zip(&[("origin", file), (&about, &metadata), (&wheel, "Wheel-Version: 1.0\n")])
}

fn sha256(python_file: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(python_archive(python_file))))
}

fn integrity(archive: &[u8]) -> String {
    format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(archive)))
}

fn configured(address: &str, offline: bool, cache: Arc<dyn Cache>) -> Downloader {
    let registries =
        [(Ecosystem::Npm, address.to_owned()), (Ecosystem::PyPI, format!("{address}/simple"))];
    Downloader::new(
        DownloadSettings { offline, registries: registries.into(), ..DownloadSettings::default() },
        cache,
    )
}

fn at(ecosystem: Ecosystem, server: &Server) -> DownloadSettings {
    DownloadSettings { registries: [(ecosystem, server.url())].into(), ..Default::default() }
}

fn write(folder: &std::path::Path, path: &str, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(folder.join(crate::paths::parent(path))).unwrap();
    std::fs::write(folder.join(path), bytes).unwrap();
}

fn uncached(server: &Server) -> Downloader {
    configured(&server.url(), false, Arc::new(NoCache))
}

fn exact(version: &str) -> VersionRequest {
    VersionRequest::Exact { version: version.into(), hashes: Vec::new() }
}

fn locked(version: &str, hash: String) -> VersionRequest {
    VersionRequest::Exact { version: version.into(), hashes: vec![hash] }
}

fn newest(range: &str) -> VersionRequest {
    VersionRequest::Newest { range: range.into() }
}

/// The file `origin` of a release such as `npm/left`, or why there is none.
fn origin(downloader: &Downloader, package: &str, want: VersionRequest) -> String {
    let (ecosystem, name) = package.split_once('/').unwrap();
    match downloader.fetch(&PackageId::new(Ecosystem::from_name(ecosystem), name), &want) {
        Ok(release) => release.tree.read_text("origin").unwrap(),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn assert_says(message: String, expected: &str) {
    assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
}
