//! Which records describe the flaw that an id names.
//!
//! Aliases are not always an equivalence. One record may bundle several CVEs, and OSV then lists
//! every id of the group on each of its members. So the flaw is anchored on its own CVE, and is
//! never followed through a record that names others.

mod merge;

use std::collections::BTreeSet;

use domain::{Advisory, VulnId};

/// Merges those of the records that describe `asked`. None if none does.
pub fn assemble(asked: &VulnId, records: &[&Advisory]) -> Option<Advisory> {
    let mut flaw =
        Flaw { ids: BTreeSet::from([asked]), cves: BTreeSet::new(), members: Vec::new() };
    let (own, mut rest): (Vec<&Advisory>, Vec<&Advisory>) =
        records.iter().partition(|record| record.id == *asked);
    flaw.cves.extend(asked.is_cve().then_some(asked));
    flaw.admit(&own);

    // A bundle that is asked for by its own id stands for itself.
    let bundle = own.iter().any(|record| is_live(record) && own_cves(record).len() > 1);
    if bundle {
        flaw.ids.extend(own.iter().flat_map(|record| record.ids()));
        rest.clear();
    }
    loop {
        let twins: Vec<&Advisory> = rest.extract_if(.., |record| flaw.is_twin(record)).collect();
        if twins.is_empty() {
            break;
        }
        flaw.admit(&twins);
    }

    // Records that also cover other flaws count only where no dedicated record speaks.
    let linked = rest.iter().copied().filter(|record| flaw.is_linked(record));
    let (bundles, strangers): (Vec<&Advisory>, Vec<&Advisory>) =
        linked.partition(|record| own_cves(record).len() > 1);
    let needed: Vec<&Advisory> = bundles.into_iter().filter(|b| flaw.needs(b)).collect();
    flaw.members.extend(needed);
    if flaw.members.iter().all(|record| record.affected.is_empty()) {
        flaw.members.extend(strangers);
    }
    for record in rest {
        if flaw.members.iter().any(|member| member.id == record.id) {
            flaw.ids.insert(&record.id);
        } else {
            flaw.ids.remove(&record.id);
        }
    }
    merge::merge(asked, flaw.ids, flaw.members)
}

struct Flaw<'a> {
    ids: BTreeSet<&'a VulnId>,
    cves: BTreeSet<&'a VulnId>,
    members: Vec<&'a Advisory>,
}

impl<'a> Flaw<'a> {
    fn admit(&mut self, records: &[&'a Advisory]) {
        if self.cves.is_empty() {
            self.cves.extend(records.iter().flat_map(|record| own_cves(record)));
        }
        for record in records {
            self.ids.insert(&record.id);
            if record.ids().filter(|id| id.is_cve()).count() > 1 && record.withdrawn.is_none() {
                self.ids.extend(own_cves(record));
            } else {
                self.ids.extend(&record.aliases);
            }
        }
        self.members.extend(records);
    }

    fn is_linked(&self, record: &Advisory) -> bool {
        record.ids().any(|id| self.ids.contains(id))
    }

    fn is_twin(&self, record: &Advisory) -> bool {
        self.is_linked(record)
            && match own_cves(record)[..] {
                [] => true,
                [cve] => self.cves.is_empty() || self.cves.contains(cve),
                _ => false,
            }
    }

    fn needs(&self, bundle: &Advisory) -> bool {
        let live = || self.members.iter().filter(|record| is_live(record));
        let known = || live().flat_map(|record| &record.affected).filter(|a| a.names_versions());
        self.members.is_empty()
            || bundle.affected.iter().any(|entry| {
                // Aliases do not say which of a bundle's packages has which flaw.
                known().all(|known| match bundle.inherits {
                    true => known.package != entry.package,
                    false => known.package.ecosystem() != entry.package.ecosystem(),
                })
            })
    }
}

fn is_live(record: &Advisory) -> bool {
    record.withdrawn.is_none() && !record.affected.is_empty()
}

/// The CVEs that a record is about, as far as it tells.
fn own_cves(record: &Advisory) -> Vec<&VulnId> {
    if record.id.is_cve() {
        return vec![&record.id];
    }
    let named: Vec<&VulnId> = record.aliases.iter().filter(|id| id.is_cve()).collect();
    // GitHub assigns an advisory one CVE, and links to that one's page at NVD.
    let has_page = |cve: &&VulnId| {
        let page = format!("/vuln/detail/{cve}");
        record.references.iter().any(|url| url.ends_with(&page))
    };
    if record.id.is_ghsa() && named.len() > 1 && named.iter().any(has_page) {
        return named.into_iter().filter(has_page).collect();
    }
    named
}
