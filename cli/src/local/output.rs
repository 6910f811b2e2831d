//! Where a result goes.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// These lead to a file that another process holds open, and would go on reading.
const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];

/// A file, or standard output. Colour codes reach only a terminal.
pub struct Output<'a>(Option<&'a Path>);

impl<'a> Output<'a> {
    /// Checks the place before the work starts, and leaves an existing file as it is until then.
    pub fn to(file: Option<&'a Path>) -> Result<Self> {
        let file = file.filter(|file| *file != Path::new("-"));
        if let Some(file) = file {
            let folder = file.parent().filter(|folder| *folder != Path::new(""));
            ensure!(
                folder.is_none_or(Path::is_dir) && !file.is_dir(),
                "cannot write {}; give --output a file in a folder that exists",
                file.display()
            );
        }
        Ok(Self(file))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        // Looking for codes costs a fraction of taking them out, and most results have none.
        let is_plain =
            !text.bytes().fold(false, |any, it| any | (it.is_ascii_control() & (it != b'\n')));
        let Some(file) = self.0 else {
            let written = match is_plain {
                true => io::stdout().write_all(text.as_bytes()),
                false => anstream::stdout().write_all(text.as_bytes()),
            };
            return match written {
                // A reader such as `head` has seen enough.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
                written => written.context("cannot write to standard output"),
            };
        };
        let stripped = (!is_plain).then(|| anstream::adapter::strip_str(text).to_string());
        save(file, stripped.as_deref().unwrap_or(text))
            .with_context(|| format!("cannot write {}", file.display()))
    }
}

fn save(file: &Path, text: &str) -> io::Result<()> {
    let is_plain = file.is_file() && !DESCRIPTORS.iter().any(|it| file.starts_with(it));
    if is_plain && replace(&file.canonicalize()?, text)? { Ok(()) } else { fs::write(file, text) }
}

/// Writes beside the file and then renames, so that a full disk leaves the old content. False if
/// no new file can take its place, as in a read-only folder or at a mount point.
fn replace(file: &Path, text: &str) -> io::Result<bool> {
    // A rename would get past the file's own write protection.
    let old = File::options().write(true).open(file)?.metadata()?;
    let mut draft = match NamedTempFile::new_in(file.parent().unwrap_or(file)) {
        Ok(draft) => draft,
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            return Err(error);
        }
        Err(_) => return Ok(false),
    };
    if !stands_in(draft.as_file(), &old) {
        return Ok(false);
    }
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(file).is_ok())
}

/// Gives the temporary file the old file's owner and mode. Hard links cannot be handed on.
fn stands_in(draft: &File, old: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        if old.nlink() > 1 || fchown(draft, Some(old.uid()), Some(old.gid())).is_err() {
            return false;
        }
    }
    draft.set_permissions(old.permissions()).is_ok()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn write(file: &Path, text: &str) {
        Output::to(Some(file)).unwrap().write(text).unwrap();
    }

    #[test]
    fn a_file_is_replaced_whole_and_keeps_its_mode_and_links() {
        let folder = tempfile::tempdir().unwrap();
        let [file, soft, hard] = ["file", "soft", "hard"].map(|name| folder.path().join(name));
        write(&file, "old");
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("file", &soft).unwrap();
        let old = File::open(&file).unwrap();

        write(&soft, "new");
        assert_eq!(io::read_to_string(old).unwrap(), "old");
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);

        fs::hard_link(&file, &hard).unwrap();
        write(&file, "newer");
        assert_eq!(fs::read_to_string(&hard).unwrap(), "newer");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_descriptor_is_written_in_place() {
        let held = NamedTempFile::new().unwrap();
        write(format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&held)).as_ref(), "new");
        assert_eq!(io::read_to_string(held).unwrap(), "new");
    }
}
