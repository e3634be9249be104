//! How events get into the open batch, and how a caller waits when there is no room.

use std::iter::{once, repeat_with};
use std::sync::MutexGuard;
use std::time::Duration;

use super::{Level, Progress, Queue, State};
use crate::draft::{Draft, Kind};
use crate::pipeline::batch::{Label, Need, Payload};
use crate::pipeline::budget::{Decision, Target, Usage};
use crate::{Error, Result};

/// A batch is sent early once its drafts hold this many times its own size.
const DRAFT_WEIGHT: usize = 4;
/// How often a caller who waits for spare batches checks that the flusher is free to make them.
const POOL_POLL_INTERVAL: Duration = Duration::from_millis(1);

impl Queue {
    #[inline(always)]
    pub(crate) fn push_scalar(
        &self,
        label: Label<'_>,
        time: Option<f64>,
        value: f32,
    ) -> Result<()> {
        self.push_scalars(once((label, value)), time)
    }

    /// The hot path: one lock, one stamp and two appends for each value.
    ///
    /// `values` is run more than once, and under the lock, so it must not call the user's code.
    #[inline(always)]
    pub(crate) fn push_scalars<'a>(
        &self,
        values: impl Iterator<Item = (Label<'a>, f32)> + Clone,
        time: Option<f64>,
    ) -> Result<()> {
        let need = Need::of(values.clone().map(|(label, _)| label));
        let mut state = self.lock();
        if need.entries == 0 || state.checks_each_call || !state.open.fits(need) {
            drop(state);
            let scalars = values.clone().map(|(_, value)| Payload::Scalar(value));
            return self.push(values.map(|(label, _)| label), scalars, 0, Kind::Quick, time);
        }
        let stamp = state.clock.stamp(time);
        for (label, value) in values {
            state.open.push(label, stamp, Payload::Scalar(value));
        }
        Ok(())
    }

    pub(crate) fn push_draft(
        &self,
        label: Label<'_>,
        time: Option<f64>,
        draft: Draft,
    ) -> Result<()> {
        let Draft { bytes, kind, .. } = draft;
        self.push(once(label), once(Payload::Draft(draft)), bytes, kind, time)
    }

    pub(crate) fn push_purges(&self, labels: &[Label<'_>], time: Option<f64>) -> Result<()> {
        let markers = repeat_with(|| Payload::Draft(Draft::purge()));
        let bytes = labels.len() * Draft::purge().bytes;
        self.push(labels.iter().copied(), markers, bytes, Kind::Purge, time)
    }

    /// Accepts the events of one call under one stamp, with nothing between them, or refuses all.
    /// `Stall::Discard` drops only those that are bound for something that is failing.
    #[inline(never)]
    fn push<'a>(
        &self,
        labels: impl Iterator<Item = Label<'a>> + Clone,
        payloads: impl Iterator<Item = Payload>,
        draft_bytes: usize,
        kind: Kind,
        time: Option<f64>,
    ) -> Result<()> {
        let need = Need::of(labels.clone());
        if need.entries == 0 {
            return self.check_open();
        }
        let mut state = self.lock();
        let slow_series = &state.progress.slow_series;
        let is_large = !kind.is_quick()
            || need.bytes() + draft_bytes > self.budget.batch_bytes()
            || !slow_series.is_empty()
                && labels.clone().any(|it| slow_series.contains(&it.series()));
        let cost = match is_large {
            true => Usage { large: need.bytes() + draft_bytes, ..Usage::default() },
            false => Usage { small: draft_bytes, ..Usage::default() },
        };
        state.calls += 1;
        let (call, mut stall, mut skips_failing) = (state.calls, None, false);
        let admitted = loop {
            if let Err(closed) = self.check_phase(&state) {
                break Err(closed);
            }
            let failure = labels.clone().find_map(|label| state.failure(label, kind));
            let failure = failure.filter(|_| !skips_failing);
            let everywhere = || state.failure_everywhere(self.budget.buffer_bytes);
            let failure =
                failure.or_else(|| everywhere().filter(|_| is_large && kind != Kind::Purge));
            let (target, error) = match (stall.take(), failure) {
                (Some(stall), _) => (Target::Stalled, Some(stall)),
                (None, Some(failure)) => (Target::Failing, Some(failure.clone())),
                _ => (Target::Working, None),
            };
            let must_yield = is_large && state.waiting_calls.first().is_some_and(|&it| it < call);
            let has_working =
                |state: &State| labels.clone().any(|it| state.failure(it, kind).is_none());
            match (self.try_make_room(&mut state, need, cost, target, must_yield), error) {
                (Decision::Admit, _) => break Ok(true),
                (Decision::Discard, _)
                    if target == Target::Failing && !skips_failing && has_working(&state) =>
                {
                    skips_failing = true;
                }
                (Decision::Discard, _) => break Ok(false),
                (Decision::Refuse, Some(error)) => {
                    break Err(error.and("the buffer is full, so the event was not accepted"));
                }
                _ => {
                    // Large calls take turns. Otherwise each thread in turn could fill the whole
                    // buffer, and the allocator would keep that much memory for every one of them.
                    if is_large && target == Target::Working {
                        state.waiting_calls.insert(call);
                    } else {
                        state.waiting_calls.remove(&call);
                    }
                    state = self.wait_for_room(state, is_large, target);
                    stall = self.check_stall(&mut state);
                }
            }
        };
        if state.waiting_calls.remove(&call) {
            self.changed.notify_all();
        }
        if !admitted? {
            state.dropped_events += need.entries as u64;
            return Ok(());
        }
        let stamp = state.clock.stamp(time);
        for (label, payload) in labels.zip(payloads) {
            if skips_failing && state.failure(label, kind).is_some() {
                state.dropped_events += 1;
            } else {
                state.open.push(label, stamp, payload);
            }
        }
        if state.open.draft_bytes >= DRAFT_WEIGHT * self.budget.batch_bytes() {
            self.send_open_batch(&mut state);
        }
        let is_exiting = state.is_exiting;
        drop(state);
        if is_exiting { self.flush(Level::Flush) } else { Ok(()) }
    }

    /// Makes room in the open batch, if the budget admits the call.
    fn try_make_room(
        &self,
        state: &mut State,
        need: Need,
        mut cost: Usage,
        target: Target,
        must_yield: bool,
    ) -> Decision {
        if !state.open.fits(need) {
            self.send_open_batch(state);
        }
        let (usage, needs_batch) = (state.usage(), !state.has_open_batch());
        // At the start of a burst, a flusher that has time for it allocates for the scalars' caller.
        let awaits_pool = needs_batch
            && cost.total() == 0
            && state.pool.awaits_burst()
            && usage.small > 0
            && usage.large == 0
            && !self.stall.is_in_a_call();
        cost.small += if needs_batch { self.budget.batch_bytes() } else { 0 };
        match self.budget.decide(usage, cost.total(), cost.large > 0, target) {
            Decision::Admit if must_yield || awaits_pool => return Decision::Wait,
            Decision::Admit => {}
            other => return other,
        }
        if needs_batch {
            state.open = state.pool.take();
            state.open.reserve(need);
        }
        state.open.usage = state.open.usage + cost;
        self.trim_pool(state);
        Decision::Admit
    }

    /// Returns when there may be room, and at once when a stall is first seen.
    fn wait_for_room<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        is_large: bool,
        target: Target,
    ) -> MutexGuard<'a, State> {
        if !is_large || state.open.usage.large > 0 {
            self.send_open_batch(&mut state);
        }
        if target == Target::Stalled || self.stall.error(&self.dir).is_none() {
            let interval = self.stall.poll_interval();
            let interval = if state.pool.awaits_burst() { POOL_POLL_INTERVAL } else { interval };
            state = self.wait(state, interval);
        }
        state
    }
}

impl State {
    fn failure(&self, label: Label<'_>, kind: Kind) -> Option<&Error> {
        let Progress { failing_runs, failing_embeddings, embeddings_stall, .. } = &self.progress;
        match kind {
            Kind::Quick | Kind::Slow => failing_runs.get(&label.run),
            Kind::Files => embeddings_stall.as_ref().or(failing_embeddings.get(&label.series())),
            Kind::Purge => None,
        }
    }

    /// On a full disk, each run is let in with one large event before it is known to fail. Once
    /// several such have overfilled the buffer, the next run is taken to be failing too.
    fn failure_everywhere(&self, buffer_bytes: usize) -> Option<&Error> {
        let Progress { failing_runs, failing_embeddings, usage, .. } = &self.progress;
        let mut failures = failing_runs.values().chain(failing_embeddings.values());
        (usage.failing > buffer_bytes + buffer_bytes / 8).then(|| failures.nth(2))?
    }
}
