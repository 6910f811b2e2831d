//! Deduplicates matching advisories and sorts them, the most severe first.

use std::collections::HashSet;

use domain::{Advisory, VulnId};

pub fn one_per_flaw(mut advisories: Vec<Advisory>) -> Vec<Advisory> {
    advisories.retain(|advisory| advisory.withdrawn.is_none());
    // A record that bundles several CVEs comes last, and stays only if it adds one.
    advisories.sort_by_cached_key(|advisory| (cves(advisory).count() > 1, advisory.id.clone()));
    let mut seen: HashSet<VulnId> = HashSet::new();
    let mut ranked = Vec::new();
    for mut advisory in advisories {
        let own: Vec<VulnId> = cves(&advisory).cloned().collect();
        if seen.contains(&advisory.id) || !own.is_empty() && own.iter().all(|id| seen.contains(id))
        {
            continue;
        }
        if own.len() <= 1 {
            seen.extend(advisory.ids().cloned());
        }
        if let ([_], Some(cve)) = (&own[..], advisory.aliases.iter_mut().find(|id| id.is_cve())) {
            std::mem::swap(&mut advisory.id, cve);
            advisory.aliases.sort();
        }
        ranked.push((advisory.score().unwrap_or_default(), advisory));
    }
    ranked.sort_by(|(a, x), (b, y)| b.total_cmp(a).then_with(|| x.id.cmp(&y.id)));
    ranked.into_iter().map(|(_, advisory)| advisory).collect()
}

fn cves(advisory: &Advisory) -> impl Iterator<Item = &VulnId> {
    advisory.ids().filter(|id| id.is_cve())
}
