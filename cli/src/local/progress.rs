//! One line on standard error that says what is going on. Off a terminal, it is written now and then.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const LOG_EVERY: Duration = Duration::from_secs(30);

/// The line is cleared when this is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start() -> Self {
        let progress = Self(ProgressBar::new_spinner());
        progress.style("{spinner} {wide_msg}");
        progress.doing("Starting");
        if progress.0.is_hidden() {
            let bar = progress.0.clone();
            std::thread::spawn(move || log_until_finished(&bar));
        } else {
            progress.0.enable_steady_tick(Duration::from_millis(100));
        }
        progress
    }

    pub fn doing(&self, activity: &'static str) {
        self.0.set_message(activity);
    }

    /// Sets the activity from another thread.
    pub fn status(&self) -> impl Fn(String) + Send + Sync + use<> {
        let bar = self.0.clone();
        move |activity| bar.set_message(domain::untrusted::printable(&activity))
    }

    pub fn count_to(&self, total: usize) {
        self.0.set_length(total as u64);
        self.style("{spinner} {pos}/{len} {wide_msg}");
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }

    fn style(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.0.set_style(style);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

fn log_until_finished(bar: &ProgressBar) {
    loop {
        std::thread::sleep(LOG_EVERY);
        match bar.length() {
            _ if bar.is_finished() => return,
            Some(total) => eprintln!("{}/{total} {}", bar.position(), bar.message()),
            None => eprintln!("{}", bar.message()),
        }
    }
}
