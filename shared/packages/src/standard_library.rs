//! Packages that come with a language's runtime or toolchain, so that no lock file lists them.

use domain::inventory::{InventoryGap, Project};
use domain::{Ecosystem, Gap, GapKind, PackageId};

use crate::layout::is_one_of;

/// The default and bundled gems of Ruby 2.7 to 3.4.
const RUBY: &str = "abbrev base64 benchmark bigdecimal bundler cgi csv date dbm debug delegate \
    did_you_mean digest drb english erb error_highlight etc fcntl fiddle fileutils find forwardable \
    gdbm getoptlong io-console io-nonblock io-wait ipaddr irb json logger matrix mutex_m net-ftp \
    net-http net-imap net-pop net-protocol net-smtp nkf observer open-uri open3 openssl optparse \
    ostruct pathname pp prettyprint prime prism pstore psych racc rake rbs rdoc readline reline \
    resolv resolv-replace rexml rinda rss rubygems-update sdbm securerandom set shellwords \
    singleton stringio strscan syslog tempfile time timeout tmpdir tsort un uri weakref webrick \
    yaml zlib";
const DOTNET: [&str; 8] = [
    "system.",
    "runtime.",
    "microsoft.netcore.",
    "microsoft.aspnetcore.",
    "microsoft.windowsdesktop.",
    "microsoft.extensions.",
    "microsoft.win32.",
    "microsoft.net.",
];

/// The platform that the package can come with.
pub fn platform_of(package: &PackageId) -> Option<&'static str> {
    let name = package.name().to_ascii_lowercase();
    let (platform, comes_with_it) = match package.ecosystem() {
        Ecosystem::Go => ("Go", is_one_of(&name, "stdlib toolchain")),
        Ecosystem::CratesIo => ("Rust", is_one_of(&name, "std core alloc rustc rustdoc cargo")),
        Ecosystem::Npm => ("Node.js", is_one_of(&name, "node npm")),
        Ecosystem::PyPI => ("Python", is_one_of(&name, "pip setuptools wheel")),
        Ecosystem::RubyGems => ("Ruby", is_one_of(&name, RUBY)),
        Ecosystem::NuGet => (".NET", DOTNET.iter().any(|prefix| name.starts_with(prefix))),
        _ => return None,
    };
    comes_with_it.then_some(platform)
}

/// The gap for such a package in a project that lists no copy of its own.
pub fn gap(project: &Project, package: &PackageId) -> Option<InventoryGap> {
    platform_of(package).map(|platform| InventoryGap {
        scope: project.scope,
        gap: Gap::new(
            GapKind::UnlistedCopy,
            package.name(),
            format!("it can come with {platform} itself, whose version the project does not fix"),
            format!("check the {platform} installation that builds and runs the project"),
        ),
    })
}
