use std::time::Duration;

use jiff::Timestamp;

/// Zero for a moment in the future.
pub(crate) fn age(moment: Timestamp) -> Duration {
    Timestamp::now().duration_since(moment).try_into().unwrap_or_default()
}
