//! Flush, sync and close, from the caller's side.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::{Command, Phase, Queue};
use crate::pipeline::Stats;
use crate::{Error, ErrorKind, Result};

/// How long `on_error` is still waited for when storage has used up the whole `stall_timeout`.
const MIN_REPORT_WAIT: Duration = Duration::from_secs(1);

/// How far accepted events must get. Each level includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Flush,
    Sync,
    Close,
}

/// Where the flusher puts the result of a flush.
pub(in crate::pipeline) type Reply = Arc<OnceLock<Result<()>>>;

impl Queue {
    /// Waits until all that has been accepted has reached `level` or has failed to, and until the
    /// reports up to then are delivered.
    pub(in crate::pipeline) fn flush(&self, level: Level) -> Result<()> {
        let start = Instant::now();
        let reply = self.request(level);
        let result = loop {
            if let Some(result) = self.poll_reply(&reply, true) {
                break result;
            }
        };
        self.wait_for_reports(start);
        result
    }

    pub(in crate::pipeline) fn request(&self, level: Level) -> Reply {
        let (reply, (mut state, stall)) = (Reply::default(), self.check_stall(self.lock()));
        if let (Some(stall), true) = (stall, level < Level::Close) {
            // Otherwise a loop that flushes would fill the buffer with batches that are almost empty.
            reply.get_or_init(|| Err(stall));
        } else if matches!(state.phase, Phase::Open) {
            self.send_open_batch(&mut state);
            self.send(&mut state, Command::Flush(level, reply.clone()));
            if level == Level::Close {
                state.phase = Phase::Closing;
                self.changed.notify_all();
            }
        }
        reply
    }

    /// The result of a request, if it is known. Otherwise waits a little, if `may_wait`.
    pub(in crate::pipeline) fn poll_reply(
        &self,
        reply: &Reply,
        may_wait: bool,
    ) -> Option<Result<()>> {
        let (state, stall) = self.check_stall(self.lock());
        match (reply.get(), &state.phase, stall) {
            (Some(result), ..) | (_, Phase::Stopped(result), _) => return Some(result.clone()),
            (.., Some(stall)) => return Some(Err(stall)),
            _ if may_wait => drop(self.wait(state, self.stall.poll_interval())),
            _ => {}
        }
        None
    }

    pub(in crate::pipeline) fn wait_for_reports(&self, start: Instant) {
        let timeout = self.config.stall_timeout();
        self.reporter
            .wait(timeout.saturating_sub(start.elapsed()).max(timeout.min(MIN_REPORT_WAIT)));
    }

    /// The result of a writer's last flush: any event that is not in a file makes it an error.
    pub(in crate::pipeline) fn count_losses(&self, result: Result<()>) -> Result<()> {
        let Stats { accepted, written, discarded, .. } = self.stats();
        match result {
            Ok(()) if discarded == 0 => Ok(()),
            Ok(()) => {
                let message = format_args!("{discarded} of {accepted} events were discarded");
                Err(Error::new(ErrorKind::Io, message).at_path(&self.dir))
            }
            Err(error) if accepted > written => Err(error
                .and(format_args!("{} of {accepted} events were not written", accepted - written))),
            Err(error) => Err(error),
        }
    }

    /// From now on nothing else will flush the writer, so each call does.
    pub(in crate::pipeline) fn flush_each_call(&self) {
        let mut state = self.lock();
        (state.is_exiting, state.checks_each_call) = (true, true);
    }

    pub(in crate::pipeline) fn is_stopped(&self) -> bool {
        matches!(self.lock().phase, Phase::Stopped(_))
    }
}
