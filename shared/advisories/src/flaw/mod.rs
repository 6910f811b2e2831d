//! Which records describe the flaw that an id names.
//!
//! Aliases are not always equivalent. One record may cover several CVEs (a bundle), and OSV then
//! lists all their ids as aliases of each other. So the search starts from the flaw's own CVE, and
//! never follows the aliases of a bundle.

mod merge;

use std::collections::BTreeSet;

use domain::{Advisory, VulnId};

/// Merges the records that describe `asked`. None if there are none.
pub fn assemble(asked: &VulnId, records: &[&Advisory]) -> Option<Advisory> {
    let mut flaw =
        Flaw { ids: BTreeSet::from([asked]), cves: BTreeSet::new(), members: Vec::new() };
    let (own, mut rest): (Vec<&Advisory>, Vec<&Advisory>) =
        records.iter().partition(|record| record.id == *asked);
    flaw.cves.extend(asked.is_cve().then_some(asked));
    flaw.add(&own);

    // A bundle that is requested by its own id is not merged with other records.
    let bundle = own.iter().any(|record| is_active(record) && own_cves(record).len() > 1);
    if bundle {
        flaw.ids.extend(own.iter().flat_map(|record| record.ids()));
        rest.clear();
    }
    loop {
        let duplicates: Vec<&Advisory> =
            rest.extract_if(.., |record| flaw.is_duplicate(record)).collect();
        if duplicates.is_empty() {
            break;
        }
        flaw.add(&duplicates);
    }

    // A bundle is used only for packages that no record dedicated to this flaw covers.
    let linked = rest.iter().copied().filter(|record| flaw.is_linked(record));
    let (bundles, other_cves): (Vec<&Advisory>, Vec<&Advisory>) =
        linked.partition(|record| own_cves(record).len() > 1);
    let needed: Vec<&Advisory> = bundles.into_iter().filter(|b| flaw.needs(b)).collect();
    flaw.members.extend(needed);
    if flaw.members.iter().all(|record| record.affected.is_empty()) {
        flaw.members.extend(other_cves);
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
    fn add(&mut self, records: &[&'a Advisory]) {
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

    fn is_duplicate(&self, record: &Advisory) -> bool {
        self.is_linked(record)
            && match own_cves(record)[..] {
                [] => true,
                [cve] => self.cves.is_empty() || self.cves.contains(cve),
                _ => false,
            }
    }

    fn needs(&self, bundle: &Advisory) -> bool {
        let live = || self.members.iter().filter(|record| is_active(record));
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

fn is_active(record: &Advisory) -> bool {
    record.withdrawn.is_none() && !record.affected.is_empty()
}

/// The CVEs that a record describes, as opposed to those that it only lists as aliases.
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
