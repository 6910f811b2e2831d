//! Weighs an advisory's list, its fix and its text into one record.

mod agreement;
mod lists;
mod placing;
mod proving;
mod shown;

use domain::code::TargetSource;
use domain::evidence::Fix;
use domain::flaw::Flaw;
use domain::inventory::Installed;
use domain::{Advisory, Gap, GapKind};
use source::git::fixes::Commits;
use source::published::VersionRequest;

pub use self::lists::{from_list, without_source};
use self::placing::Placing;
use crate::advisory::text;
use crate::fix::changes::Changes;
use crate::fix::commits::{self, Candidate, Found};
use crate::fix::releases;
use crate::places::counterparts::Locator;
use crate::{Language, Record, Release, Releases};

/// One advisory, and one installed copy whose source is at hand.
#[derive(Clone, Copy)]
pub struct Subject<'s> {
    pub advisory: &'s Advisory,
    pub fix: &'s Fix,
    pub copy: &'s Installed,
    pub installed: &'s dyn Release,
    pub releases: &'s dyn Releases,
    pub language: &'s dyn Language,
}

/// The work on a record, once the fix commits are known.
pub struct Derivation<'s> {
    subject: Subject<'s>,
    found: Found,
}

/// One account of the fix: a commit, or the difference between two releases.
struct Account<'c> {
    changes: Changes,
    source: TargetSource,
    commit: Option<&'c Candidate>,
    /// A commit that the releases bear out, so that its changes are the fix.
    is_fix: bool,
}

impl Subject<'_> {
    pub(crate) fn fixed_version(&self) -> Option<&str> {
        match self.fix {
            Fix::Upgrade { to } => Some(to),
            Fix::PinOneOf { fixed } => fixed.last().map(String::as_str),
            Fix::NotNeeded | Fix::UpgradePast { .. } | Fix::NoFixPublished => None,
        }
    }

    fn gap(&self, cause: String, remedy: &str) -> Gap {
        Gap::new(GapKind::UnknownFunction, self.copy.label(), cause, remedy)
    }
}

impl<'s> Derivation<'s> {
    pub fn new(subject: Subject<'s>, commits: &dyn Commits) -> Self {
        Self { found: commits::find(&subject, commits), subject }
    }

    /// Beside the subject, all that the record depends on.
    pub fn commits(&self) -> String {
        let ids = self.found.candidates.iter().map(|it| (&it.commit.id, it.marks_release));
        format!("{:?} {:?}", ids.collect::<Vec<_>>(), self.found.failure)
    }

    /// The fix commits for a reader, where a list places the flaw.
    pub fn flaw(&self) -> Flaw {
        let mut accounts = self.accounts();
        accounts.retain(|it| it.changes.has_code() && it.commit.is_some_and(|it| it.is_own));
        accounts.iter_mut().for_each(|it| it.is_fix = true);
        shown::flaw(&accounts, None, |_| true)
    }

    pub fn record(&self) -> Record {
        let subject = &self.subject;
        let exact = |version: &str| VersionRequest::Exact {
            version: version.to_owned(),
            hashes: Vec::new(),
        };
        let fetched = subject.fixed_version().map(|it| subject.releases.fetch(&exact(it)));
        let fixed = fetched.as_ref().and_then(|it| it.as_ref().ok());
        let (catalog, later) = (subject.installed.catalog(), fixed.map(|(_, it)| &**it));
        let locator = Locator::new(subject, &catalog, later);
        let description = text::description(&subject.advisory.summary, &subject.advisory.details);

        let mut accounts = self.accounts();
        let is_file_named = agreement::is_file_named(&accounts, &description);
        accounts.retain(|account| agreement::is_relevant(&locator, account, is_file_named));
        for account in &mut accounts {
            account.is_fix = agreement::is_fix(subject, &locator, later, account);
        }
        later.into_iter().for_each(|fixed| agreement::keep_own_line(subject, fixed, &mut accounts));
        let is_narrowed =
            accounts.iter().any(|it| it.is_fix && agreement::is_located(&locator, it))
                && !self.found.is_partial;
        let mut gaps = lists::missing(subject);
        if is_narrowed {
            accounts.retain(|it| it.is_fix || it.commit.is_some_and(|it| it.marks_release));
        } else if let Some((version, fixed)) = fixed {
            let (changes, source) = releases::compare(subject, version, &**fixed);
            accounts.push(Account { changes, source, commit: None, is_fix: false });
        } else if let Some(Err(error)) = &fetched {
            let cause = format!("the fixed release could not be compared: {}", error.cause);
            gaps.push(subject.gap(cause, &error.remedy));
        }
        for (path, cause) in accounts.iter().flat_map(|it| &it.changes.unread).take(1) {
            let cause = format!("the fix changed {path}, which could not be read: {cause}");
            gaps.push(subject.gap(cause, "state the flawed functions with --functions"));
        }

        let mut placing = Placing::new(subject, &locator, &description);
        if fixed.is_none() && (self.found.is_partial || accounts.iter().all(|it| !it.is_fix)) {
            placing.widen("there is no fix to compare");
        }
        let proven = placing.add_all(&accounts);
        let failure = self.found.failure.clone().filter(|_| !is_narrowed);
        let flaw = shown::flaw(&accounts, failure, |it| proven.contains(&std::ptr::from_ref(it)));
        Record { gaps, flaw, settings: text::settings(&description), ..placing.finish() }
    }

    fn accounts(&self) -> Vec<Account<'_>> {
        let account = |candidate| Account {
            commit: Some(candidate),
            changes: candidate.changes(&self.subject),
            source: TargetSource::Commit { id: candidate.commit.id.clone() },
            is_fix: false,
        };
        self.found.candidates.iter().map(account).collect()
    }
}
