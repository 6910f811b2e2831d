//! Requests to stop the process.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

/// How long a stopped command has to clean up, if it is in the middle of a blocking read.
const GRACE: Duration = Duration::from_secs(3);

/// Runs a command until it ends or is stopped. Its package clients are stopped with it.
pub async fn or_stopped(
    command: impl Future<Output = anyhow::Result<ExitCode>>,
) -> anyhow::Result<ExitCode> {
    let (signal, (notify, stopped)) = (signal()?, tokio::sync::oneshot::channel());
    tokio::spawn(async move {
        let status = signal.await;
        notify.send(status).ok();
        tokio::time::sleep(GRACE).await;
        std::process::exit(status.into());
    });
    tokio::select! {
        outcome = command => outcome,
        Ok(status) = stopped => {
            source::published::stop_clients();
            Ok(ExitCode::from(status))
        }
    }
}

/// Ends with the exit status that a shell gives for the signal.
#[cfg(unix)]
pub fn signal() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}

#[cfg(not(unix))]
pub fn signal() -> io::Result<impl Future<Output = u8>> {
    Ok(async { tokio::signal::ctrl_c().await.map_or(1, |()| 130) })
}
