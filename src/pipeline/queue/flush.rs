//! How a caller asks for a flush, a sync or a close, and waits for the answer.

use std::ops::Deref;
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

type Reply = Arc<OnceLock<Result<()>>>;

/// A flush on its way. It follows the events that it covers, through the encoder and the embeddings.
pub(in crate::pipeline) struct Flush {
    pub(in crate::pipeline) level: Level,
    /// The first failure that it has met.
    pub(in crate::pipeline) result: Result<()>,
    pub(in crate::pipeline) reply: Reply,
}

impl Queue {
    /// Waits until all that has been accepted has reached `level` or has failed to, and until the
    /// reports up to then are delivered. Once the writer is closed, gives the result of that.
    pub(crate) fn flush(&self, level: Level) -> Result<()> {
        Self::flush_together(&[self], level, |_, result| result)
    }

    /// Asks all the queues before it waits for any, so that one that hangs holds up no other.
    /// Returns the first error that `judge` returns.
    pub(in crate::pipeline) fn flush_together(
        queues: &[impl Deref<Target = Self>],
        level: Level,
        judge: impl Fn(&Self, Result<()>) -> Result<()>,
    ) -> Result<()> {
        let (start, mut first) = (Instant::now(), Ok(()));
        let mut awaited: Vec<_> = queues.iter().map(|it| (it, it.request(level))).collect();
        while !awaited.is_empty() {
            // All are polled each time, so that writers that hang time out together.
            let mut may_wait = true;
            awaited.retain(|(queue, reply)| {
                let result = queue.poll_reply(reply, std::mem::take(&mut may_wait));
                result.map(|result| first = first.clone().and(judge(queue, result))).is_none()
            });
        }
        queues.iter().for_each(|queue| queue.wait_for_reports(start));
        first
    }

    fn request(&self, level: Level) -> Reply {
        let (reply, mut state) = (Reply::default(), self.lock());
        if let Some(stall) = self.check_stall(&mut state).filter(|_| level < Level::Close) {
            // Otherwise a loop that flushes would fill the buffer with batches that are almost empty.
            reply.get_or_init(|| Err(stall));
        } else if matches!(state.phase, Phase::Open) {
            self.send_open_batch(&mut state);
            let flush = Flush { level, result: Ok(()), reply: reply.clone() };
            self.send(&mut state, Command::Flush(flush));
            if level == Level::Close {
                state.phase = Phase::Closing;
                self.changed.notify_all();
            }
        }
        reply
    }

    pub(in crate::pipeline) fn answer(&self, flush: Flush) {
        // Under the lock, so that it cannot come between a caller's look and the start of its wait.
        let _state = self.lock();
        flush.reply.get_or_init(|| flush.result);
        self.changed.notify_all();
    }

    /// The result of a request, if it is known. Otherwise waits a little, if `may_wait`.
    fn poll_reply(&self, reply: &Reply, may_wait: bool) -> Option<Result<()>> {
        let mut state = self.lock();
        let stall = self.check_stall(&mut state);
        match (reply.get(), &state.phase, stall) {
            (Some(result), ..) | (_, Phase::Stopped(result), _) => return Some(result.clone()),
            (.., Some(stall)) => return Some(Err(stall)),
            _ if may_wait => drop(self.wait(state, self.stall.poll_interval())),
            _ => {}
        }
        None
    }

    pub(crate) fn wait_for_reports(&self, start: Instant) {
        let timeout = self.config.stall_timeout();
        self.reporter
            .wait(timeout.saturating_sub(start.elapsed()).max(timeout.min(MIN_REPORT_WAIT)));
    }

    /// The result of a writer's last flush: any event that is not in a file makes it an error.
    pub(crate) fn count_losses(&self, result: Result<()>) -> Result<()> {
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
    pub(crate) fn flush_each_call(&self) {
        let mut state = self.lock();
        (state.is_exiting, state.checks_each_call) = (true, true);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        matches!(self.lock().phase, Phase::Stopped(_))
    }
}
