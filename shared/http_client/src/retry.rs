//! Retries with exponential backoff that honour `Retry-After`.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use jiff::Timestamp;
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// Whether a failed attempt may be repeated.
pub enum Retry {
    Never,
    /// After the delay that the server asked for, or else after the policy's backoff.
    After(Option<Duration>),
}

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    /// Attempts after the first.
    pub retries: u32,
    /// The delay before the first retry, which doubles for each later one.
    pub backoff: Duration,
    /// If a delay would be longer than this, the error is returned at once.
    pub max_delay: Duration,
    /// If a delay would end after this, the error is returned at once.
    pub deadline: Option<Instant>,
}

impl RetryPolicy {
    /// Two retries, each after at most 15 seconds.
    pub const fn new(backoff: Duration) -> Self {
        Self { retries: 2, backoff, max_delay: Duration::from_secs(15), deadline: None }
    }

    pub async fn run<T, E, F: Future<Output = Result<T, E>>>(
        self,
        attempt: impl FnMut() -> F,
        classify: fn(&E) -> Retry,
    ) -> Result<T, E> {
        let delay = move |error: &E, backoff| self.delay(classify(error), backoff);
        attempt.retry(self.schedule()).adjust(delay).await
    }

    pub fn run_blocking<T, E>(
        self,
        mut attempt: impl FnMut() -> Result<T, E>,
        classify: fn(&E) -> Retry,
    ) -> Result<T, E> {
        // backon's blocking API cannot adjust a delay, so only its schedule is used here.
        let mut backoffs = self.schedule().build();
        loop {
            let result = attempt();
            match result.as_ref().err().and_then(|it| self.delay(classify(it), backoffs.next())) {
                Some(delay) => std::thread::sleep(delay),
                None => return result,
            }
        }
    }

    fn schedule(&self) -> ExponentialBuilder {
        ExponentialBuilder::new()
            .with_min_delay(self.backoff)
            .with_max_delay(self.backoff * 64)
            .with_max_times(self.retries as usize)
    }

    /// None to give up. `backoff` is None once the retries are used up.
    fn delay(&self, retry: Retry, backoff: Option<Duration>) -> Option<Duration> {
        let (Retry::After(requested), Some(backoff)) = (retry, backoff) else { return None };
        let delay = requested.unwrap_or(backoff);
        let time_left = self.deadline.map(|it| it.saturating_duration_since(Instant::now()));
        (delay <= self.max_delay && time_left.is_none_or(|left| delay < left)).then_some(delay)
    }
}

/// The `Retry-After` header, given in seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let until = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
    Some(until.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempts(backoff: Duration, classify: fn(&()) -> Retry) -> u32 {
        let mut count = 0;
        let fail = || {
            count += 1;
            Err::<(), ()>(())
        };
        RetryPolicy::new(backoff).run_blocking(fail, classify).unwrap_err();
        count
    }

    #[test]
    fn retries_are_bounded_and_the_servers_delay_replaces_the_backoff() {
        const HOUR: Duration = Duration::from_hours(1);
        assert_eq!(attempts(Duration::ZERO, |()| Retry::Never), 1);
        assert_eq!(attempts(Duration::ZERO, |()| Retry::After(None)), 3);
        assert_eq!(attempts(Duration::ZERO, |()| Retry::After(Some(HOUR))), 1);
        assert_eq!(attempts(HOUR, |()| Retry::After(Some(Duration::ZERO))), 3);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read =
            |text: &str| retry_after(&HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]));
        assert_eq!(read("1.5"), Some(Duration::from_millis(1500)));
        assert_eq!(read("Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert_eq!([read("-1"), read("soon")], [None, None]);
    }
}
