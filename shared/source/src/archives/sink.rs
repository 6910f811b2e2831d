//! Receives the members of every archive format, and applies the same limits and checks to all.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufWriter, Read, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::limits::{Limits, Used};
use super::spool::Spool;
use super::stop::Stop;
use crate::paths;

const MAX_NAME_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Refusal {
    Traversal,
    LongName,
    Link,
    Special,
    Encrypted,
    Duplicate,
    Undecodable,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Folder,
    Refused(Refusal),
}

pub(super) struct Header {
    pub name: String,
    pub kind: Kind,
    /// The declared size. Reading stops with an error beyond it.
    pub size: u64,
}

/// What came out of one archive.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Extracted {
    /// Names and sizes, in the order of their bytes.
    pub members: Vec<(String, u64)>,
    /// For each reason, the first name and the count.
    pub refused: BTreeMap<Refusal, (String, u64)>,
    pub used: Used,
}

pub(super) struct Sink {
    spool: Arc<Spool>,
    limits: Limits,
    before: Used,
    extracted: Extracted,
    names: HashSet<String>,
    /// The member that is being written.
    open: Option<(String, u64)>,
    /// Where the last whole member ends.
    end: u64,
}

impl Sink {
    pub fn new(spool: Arc<Spool>, limits: Limits, before: Used) -> Self {
        let (extracted, names, end) = (Extracted::default(), HashSet::new(), spool.len());
        Self { spool, limits, before, extracted, names, open: None, end }
    }

    /// Refuses an archive by its directory, before anything is unpacked.
    pub fn expect(&self, sizes: impl IntoIterator<Item = u64>) -> Result<(), Stop> {
        let mut used = Used::default();
        sizes.into_iter().try_for_each(|size| {
            used.add(&Used::member(size));
            self.limits.admit(&self.before, &used)
        })
    }

    pub fn expect_members(&self, members: u64) -> Result<(), Stop> {
        self.limits.admit(&self.before, &Used { members, ..Used::default() })
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn member(&mut self, header: Header, content: &mut dyn Read) -> Result<(), Stop> {
        if let Some(writer) = self.begin(header)? {
            let mut writer = BufWriter::with_capacity(64 << 10, writer);
            io::copy(content, &mut writer)?;
            writer.flush()?;
        }
        self.end()
    }

    /// None if the content is skipped. Its size still counts, since a stream must be read past it.
    pub fn begin(&mut self, Header { name, kind, size }: Header) -> Result<Option<Writer>, Stop> {
        self.open = None;
        self.spool.truncate(self.end);
        self.extracted.used.add(&Used::member(size));
        self.limits.admit(&self.before, &self.extracted.used)?;
        let refusal = match (kind, inside(&name)) {
            (Kind::Folder, _) => return Ok(None),
            (Kind::Refused(why), _) | (Kind::File, Err(why)) => why,
            (Kind::File, Ok(path)) if !self.names.insert(path.clone()) => Refusal::Duplicate,
            (Kind::File, Ok(path)) => {
                self.open = Some((path, size));
                return Ok(Some(Writer { spool: self.spool.clone(), left: size }));
            }
        };
        self.refuse(refusal, &name);
        Ok(None)
    }

    /// Keeps the member that was begun, if it is whole.
    pub fn end(&mut self) -> Result<(), Stop> {
        let Some((path, size)) = self.open.take() else { return Ok(()) };
        if self.spool.len() - self.end != size {
            return Err(Stop::Damaged("it is cut short".to_owned()));
        }
        self.end += size;
        self.extracted.members.push((path, size));
        Ok(())
    }

    pub fn refuse(&mut self, why: Refusal, name: &str) {
        self.extracted.refuse(why, name);
    }

    pub fn finish(self) -> Extracted {
        self.spool.truncate(self.end);
        self.extracted
    }
}

/// A member's name as a path below the archive's root.
fn inside(name: &str) -> Result<String, Refusal> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Refusal::LongName);
    }
    let name = name.replace('\\', "/");
    let has_drive = matches!(name.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic());
    let climbs = has_drive || name.contains('\0') || name.split('/').any(|part| part == "..");
    paths::join("", &name).filter(|path| !climbs && !path.is_empty()).ok_or(Refusal::Traversal)
}

pub(super) struct Writer {
    spool: Arc<Spool>,
    left: u64,
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.left = (self.left.checked_sub(bytes.len() as u64))
            .ok_or_else(|| io::Error::other("a member is larger than it states"))?;
        self.spool.append(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Extracted {
    pub fn bytes(&self) -> u64 {
        self.members.iter().map(|(_, size)| size).sum()
    }

    pub fn refuse(&mut self, why: Refusal, name: &str) {
        let first = || (name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned(), 0);
        self.refused.entry(why).or_insert_with(first).1 += 1;
    }
}

impl Kind {
    /// From the file type in a Unix mode, which is 0 where the archive records none.
    pub fn of_mode(mode: u32) -> Self {
        match mode & 0o170_000 {
            0 | 0o100_000 => Self::File,
            0o040_000 => Self::Folder,
            0o120_000 => Self::Refused(Refusal::Link),
            _ => Self::Refused(Refusal::Special),
        }
    }

    /// Extractors disagree on whether to trust the type, so a folder or special file with content
    /// is treated as a file.
    pub fn holding(self, size: u64) -> Self {
        let is_odd = matches!(self, Self::Folder | Self::Refused(Refusal::Special));
        if is_odd && size > 0 { Self::File } else { self }
    }
}

impl Refusal {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Traversal => "a path that leads out of it",
            Self::LongName => "a name longer than 1024 bytes",
            Self::Link => "a link",
            Self::Special => "a special file",
            Self::Encrypted => "an encrypted member",
            Self::Duplicate => "a duplicate member",
            Self::Undecodable => "a member that cannot be unpacked",
        }
    }

    pub fn hides_content(self) -> bool {
        !matches!(self, Self::Link | Self::Special)
    }
}
