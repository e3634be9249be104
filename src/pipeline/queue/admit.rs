//! How events get into the queue, and what happens when there is no room.

use std::sync::MutexGuard;

use super::{Depth, Queue, State};
use crate::Result;
use crate::draft::Draft;
use crate::pipeline::Stall;
use crate::pipeline::batch::{Label, Need};

/// A batch is sent early once its drafts weigh this many times its own size.
const DRAFT_WEIGHT: usize = 4;

impl Queue {
    /// The hot path: one lock, one stamp and two appends.
    #[inline]
    pub(in crate::pipeline) fn push_scalar(
        &self,
        label: Label<'_>,
        wall_time: Option<f64>,
        value: f32,
    ) -> Result<()> {
        let mut state = self.lock();
        if !state.open.fits(Need { entries: 1, text: label.text_len(), draft_bytes: 0 }) {
            drop(state);
            return self.push_scalars(&[(label, value)], wall_time);
        }
        let stamp = state.clock.stamp(wall_time);
        state.open.push_scalar(label, stamp, value);
        Ok(())
    }

    /// Accepts all of the values, under one stamp, or none.
    #[inline(never)]
    pub(in crate::pipeline) fn push_scalars(
        &self,
        values: &[(Label<'_>, f32)],
        wall_time: Option<f64>,
    ) -> Result<()> {
        if values.is_empty() {
            return self.check_open();
        }
        let text = values.iter().map(|(label, _)| label.text_len()).sum();
        if let Some(mut state) = self.admit(Need { entries: values.len(), text, draft_bytes: 0 })? {
            let stamp = state.clock.stamp(wall_time);
            for &(label, value) in values {
                state.open.push_scalar(label, stamp, value);
            }
        }
        Ok(())
    }

    /// Accepts all of the drafts, with nothing between them, or none.
    pub(in crate::pipeline) fn push_drafts(
        &self,
        drafts: Vec<(Label<'_>, Draft)>,
        wall_time: Option<f64>,
    ) -> Result<()> {
        let text = drafts.iter().map(|(label, _)| label.text_len()).sum();
        let draft_bytes = drafts.iter().map(|(_, draft)| draft.bytes).sum();
        if let Some(mut state) = self.admit(Need { entries: drafts.len(), text, draft_bytes })? {
            let stamp = state.clock.stamp(wall_time);
            for (label, draft) in drafts {
                state.open.push_draft(label, stamp, draft);
            }
            if state.open.draft_bytes() >= DRAFT_WEIGHT * state.pool.batch_bytes() {
                self.seal_locked(&mut state);
            }
        }
        Ok(())
    }

    /// Locks the state with room in its open batch, or gives `None` if the events were discarded.
    fn admit(&self, need: Need) -> Result<Option<MutexGuard<'_, State>>> {
        let mut state = self.lock();
        let mut has_claim = false;
        let admitted = loop {
            if let Err(closed) = self.check_phase(&state) {
                break Err(closed);
            }
            if (has_claim || !state.room_is_claimed) && self.try_reserve(&mut state, need) {
                break Ok(true);
            }
            // While batches are on their way, those of runs that work may yet make room.
            let fault = state.progress.fault.clone().filter(|_| state.sealed_bytes == 0);
            match (fault.or_else(|| self.stall_error()), self.config.when_stalled) {
                (Some(fault), Stall::Fail) => {
                    break Err(fault.and("the buffer is full, so the event was not accepted"));
                }
                (Some(_), Stall::Discard) => {
                    state.dropped_events += need.entries as u64;
                    break Ok(false);
                }
                (Some(_), Stall::Wait) if self.unreported_stall(&state).is_some() => {
                    // The callback may log, and must not wait on this call's claim.
                    self.release_claim(&mut state, std::mem::take(&mut has_claim));
                    self.report_stall(state);
                    state = self.lock();
                    continue;
                }
                (Some(_), Stall::Wait) => {}
                // The timer may be a long way off.
                (None, _) => _ = self.ask(&mut state, Depth::Flush),
            }
            // Without a claim, a stream of small events could starve a large one for ever. The
            // flusher itself, calling from `on_error`, must not wait on a claim that it holds up.
            has_claim |= !std::mem::replace(&mut state.room_is_claimed, true);
            has_claim |= self.is_on_flusher();
            let waited;
            (state, waited) = self.wait(state);
            if let Err(error) = waited {
                break Err(error);
            }
        };
        self.release_claim(&mut state, has_claim);
        if matches!(admitted, Ok(true)) {
            return Ok(Some(state));
        }
        self.report_stall(state);
        admitted.map(|_| None)
    }

    fn release_claim(&self, state: &mut State, has_claim: bool) {
        if has_claim {
            state.room_is_claimed = false;
            self.changed.notify_all();
        }
    }

    /// Makes room in the open batch if the budget allows. An empty queue takes anything.
    fn try_reserve(&self, state: &mut State, need: Need) -> bool {
        if !state.open.fits(need) {
            self.seal_locked(state);
        }
        let needs_batch = state.open.len() == 0;
        let cost = need.draft_bytes + if needs_batch { state.pool.batch_bytes() } else { 0 };
        let queued = state.sealed_bytes + state.open.footprint() + state.progress.backlog_bytes;
        let used = queued + state.progress.held_bytes;
        if used > 0 && used + cost > self.budget {
            return false;
        }
        if needs_batch {
            state.open = state.pool.take();
            state.open.reserve(need);
        }
        state.pool.trim(self.budget.saturating_sub(queued + cost));
        true
    }
}
