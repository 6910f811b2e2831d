//! How much one tree's archives may hold.

use serde::{Deserialize, Serialize};

use super::stop::Stop;

/// A decoder's memory limit for its dictionary or headers.
pub(super) const DECODER_MEMORY: u32 = 256 << 20;

const INPUT_BYTES: &str = "AGENTYZER_ARCHIVE_MAX_INPUT_BYTES";
const ARCHIVES: &str = "AGENTYZER_ARCHIVE_MAX_ARCHIVES";
const NESTING: &str = "AGENTYZER_ARCHIVE_MAX_NESTING";
const MEMBERS: &str = "AGENTYZER_ARCHIVE_MAX_MEMBERS";
const MEMBER_BYTES: &str = "AGENTYZER_ARCHIVE_MAX_MEMBER_BYTES";
const EXTRACTED_BYTES: &str = "AGENTYZER_ARCHIVE_MAX_EXTRACTED_BYTES";

/// Inclusive maximums, shared by all archives of a tree including nested ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Of one archive.
    pub input_bytes: u64,
    pub archives: u64,
    /// The nesting depth.
    pub nesting: u64,
    pub members: u64,
    pub member_bytes: u64,
    pub extracted_bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Used {
    pub archives: u64,
    pub members: u64,
    pub bytes: u64,
    pub largest: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            input_bytes: 1 << 30,
            archives: 25,
            nesting: 2,
            members: 50_000,
            member_bytes: 256 << 20,
            extracted_bytes: 2 << 30,
        }
    }
}

impl Limits {
    /// `setting` gives the value of an environment variable, if it is set.
    pub fn read<E>(setting: impl Fn(&str) -> Result<Option<u64>, E>) -> Result<Self, E> {
        let default = Self::default();
        Ok(Self {
            input_bytes: setting(INPUT_BYTES)?.unwrap_or(default.input_bytes),
            archives: setting(ARCHIVES)?.unwrap_or(default.archives),
            nesting: setting(NESTING)?.unwrap_or(default.nesting),
            members: setting(MEMBERS)?.unwrap_or(default.members),
            member_bytes: setting(MEMBER_BYTES)?.unwrap_or(default.member_bytes),
            extracted_bytes: setting(EXTRACTED_BYTES)?.unwrap_or(default.extracted_bytes),
        })
    }

    /// Counts the archive if it may be opened.
    pub(super) fn admit_archive(&self, used: &mut Used, size: u64, depth: u64) -> Result<(), Stop> {
        within(size, self.input_bytes, INPUT_BYTES, "it is larger than # bytes")?;
        within(depth, self.nesting, NESTING, "it is nested more than # deep")?;
        within(used.archives + 1, self.archives, ARCHIVES, "there are more than # archives")?;
        used.archives += 1;
        Ok(())
    }

    pub(super) fn admit(&self, before: &Used, more: &Used) -> Result<(), Stop> {
        let mut all = *before;
        all.add(more);
        within(
            all.members,
            self.members,
            MEMBERS,
            "with it, the archives have more than # members",
        )?;
        within(all.largest, self.member_bytes, MEMBER_BYTES, "a member is larger than # bytes")?;
        let cause = "with it, the archives unpack to more than # bytes";
        within(all.bytes, self.extracted_bytes, EXTRACTED_BYTES, cause)
    }
}

/// `#` in `cause` stands for the limit.
fn within(value: u64, limit: u64, variable: &'static str, cause: &str) -> Result<(), Stop> {
    match value <= limit {
        true => Ok(()),
        false => Err(Stop::Limit { cause: cause.replace('#', &limit.to_string()), variable }),
    }
}

impl Used {
    pub fn member(size: u64) -> Self {
        Self { archives: 0, members: 1, bytes: size, largest: size }
    }

    pub fn add(&mut self, more: &Self) {
        self.members = self.members.saturating_add(more.members);
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.largest = self.largest.max(more.largest);
    }
}
