//! Go: `go get` edits `go.mod` itself. Neither it nor `go mod` runs a module's code.

use source::paths;

use super::staging::Staging;
use super::{ChangedFiles, Error, Job};

/// Another toolchain would be a download that is then run.
const ENV: [(&str, &str); 4] =
    [("GOTOOLCHAIN", "local"), ("GO111MODULE", "on"), ("GOWORK", "off"), ("GOFLAGS", "-mod=mod")];

pub(super) fn apply(job: &mut Job) -> Result<ChangedFiles, Error> {
    let vendor = job.path("vendor");
    let is_wanted = |path: &str| {
        let is_go = path.ends_with(".go") || matches!(paths::file_name(path), "go.mod" | "go.sum");
        is_go && paths::below(&vendor, path).is_none()
    };
    if job.tree.contains(&job.path("go.work")) {
        return Err(Error::uneditable(&job.path("go.work"), "run `fix` in each module's folder"));
    }
    let staging = Staging::new(job, is_wanted)?;
    let targets =
        job.changes.iter().map(|it| format!("{}@v{}", it.package, it.to.trim_start_matches('v')));
    staging.run("go get --", &targets.collect::<Vec<_>>(), &ENV)?;
    // `-e` goes on when only a dependency's own tests need a module that cannot be had.
    staging.run("go mod tidy -e", &[], &ENV)?;
    let mut paths = vec![job.path("go.mod"), job.path("go.sum")];
    if job.tree.contains(&format!("{vendor}/modules.txt")) {
        staging.run("go mod vendor", &[], &ENV)?;
        paths.extend(job.tree.files_in(&vendor).iter().map(|file| file.path.clone()));
        for entry in walkdir::WalkDir::new(staging.path(&vendor)) {
            let entry = entry.map_err(std::io::Error::from)?;
            let in_tree = entry
                .path()
                .strip_prefix(staging.path(""))
                .ok()
                .filter(|_| entry.file_type().is_file());
            paths.extend(in_tree.map(|it| it.to_string_lossy().replace('\\', "/")));
        }
    }
    Ok(staging.read(&paths))
}
