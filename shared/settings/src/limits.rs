//! The variables that limit how many jobs run and how long they are kept.

use std::time::Duration;

use anyhow::Result;
use jobs::Policy;

use crate::Env;

/// Without `has_owners` all jobs have one owner, so the per-owner limit applies only if it is set.
pub fn policy(env: &Env, has_owners: bool) -> Result<Policy> {
    let limit = |name, default| Ok::<_, anyhow::Error>(env.number(name, 0)?.unwrap_or(default));
    let unless_zero = |limit: u32| (limit > 0).then_some(limit);
    let per_owner = limit("AGENTYZER_MAX_ACTIVE_JOBS_PER_OWNER", if has_owners { 10 } else { 0 })?;
    let defaults = Policy::default();
    let lease = env.number("AGENTYZER_LEASE_SECONDS", 3)?;
    Ok(Policy {
        max_running: unless_zero(limit("AGENTYZER_MAX_CONCURRENT_JOBS", 0)?),
        max_pending: unless_zero(limit("AGENTYZER_MAX_QUEUED_JOBS", 100)?),
        max_unfinished_per_owner: unless_zero(per_owner),
        lease: lease.map_or(defaults.lease, |seconds| Duration::from_secs(seconds.into())),
        ..defaults
    })
}

/// How long a finished job is kept. DTVP refers to a job for up to a week.
pub fn retention(env: &Env) -> Result<Duration> {
    let days = env.number("AGENTYZER_JOB_RETENTION_DAYS", 7)?.unwrap_or(30);
    Ok(Duration::from_hours(24 * u64::from(days)))
}

pub fn one_stage_per_message(env: &Env) -> Result<bool> {
    env.flag("AGENTYZER_ONE_STAGE_PER_MESSAGE")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_have_the_contracts_defaults_and_zero_lifts_one() {
        let limits = |pairs, has_owners| {
            let policy = policy(&Env::of(pairs), has_owners).unwrap();
            (policy.max_running, policy.max_pending, policy.max_unfinished_per_owner)
        };
        assert_eq!(limits(&[], true), (None, Some(100), Some(10)));
        let set = [("AGENTYZER_MAX_CONCURRENT_JOBS", "2"), ("AGENTYZER_MAX_QUEUED_JOBS", "0")];
        assert_eq!(limits(&set, false), (Some(2), None, None));
    }

    #[test]
    fn jobs_stay_for_a_week_at_least() {
        let days = |days| retention(&Env::of(&[("AGENTYZER_JOB_RETENTION_DAYS", days)]));
        assert_eq!(days("7").unwrap(), Duration::from_hours(7 * 24));
        assert!(days("6").unwrap_err().to_string().contains("7 or more"));
    }
}
