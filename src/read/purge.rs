//! Looks ahead for restarts, so that a stream can leave out what they disown.

use prost::Message;

use super::source::{Meter, Next, Source, Stop};
use super::{Event, EventFile, Kind, Run, shortcut};
use crate::Result;
use crate::proto::{self, event::What, session_log::SessionStatus};

/// What a stream does about restarts.
pub(super) enum Purges {
    /// It passes them on, along with what they disown.
    Kept,
    Applied {
        /// Where each restart still to come is, and its step. The nearest is last, and lowest.
        ahead: Vec<(u64, i64)>,
        /// Where the open file starts. Positions count bytes as if the run were one file.
        file_start: u64,
    },
}

impl Purges {
    /// Checks every record but decodes no summary. Damage is left for the stream to report.
    pub(super) fn find(run: &Run, files: &[EventFile], meter: &mut Meter) -> Result<Self> {
        let mut ahead = Vec::new();
        let mut file_start = 0;
        for file in files {
            let mut source = Source::open(run, file, 0, meter.next(file.size))?;
            loop {
                match source.next() {
                    Next::Record { data, .. } if shortcut::is_summary(data) => {}
                    Next::Record { offset, data } => {
                        let Some(step) = restart_step(data) else { continue };
                        // Going back as far or further disowns all that an earlier restart did.
                        while ahead.pop_if(|(_, earlier)| *earlier >= step).is_some() {}
                        ahead.push((file_start + offset, step));
                    }
                    Next::Stop(Stop::Gap(_)) => {}
                    Next::Stop(Stop::End { .. }) => break,
                    Next::Stop(Stop::Failed { error, .. }) => return Err(error),
                }
            }
            file_start += file.size;
        }
        ahead.reverse();
        Ok(Self::Applied { ahead, file_start: 0 })
    }

    pub(super) fn pass_file(&mut self, size: u64) {
        if let Self::Applied { file_start, .. } = self {
            *file_start += size;
        }
    }

    /// Whether a later restart disowns a value at `offset` in the open file.
    #[inline]
    pub(super) fn disown(&mut self, offset: u64, step: i64) -> bool {
        let Self::Applied { ahead, file_start } = self else { return false };
        while ahead.pop_if(|(restart, _)| *restart < *file_start + offset).is_some() {}
        ahead.last().is_some_and(|(_, from)| step >= *from)
    }

    pub(super) fn hide(&mut self, offset: u64, event: &Event) -> bool {
        match event.kind() {
            Kind::Purge => !matches!(self, Self::Kept),
            // TensorBoard keeps these as metadata, which no purge touches.
            _ if event.plugin() == Some("hparams") => false,
            _ => self.disown(offset, event.step()),
        }
    }
}

fn restart_step(record: &[u8]) -> Option<i64> {
    let event = proto::Event::decode(record).ok()?;
    event.what.as_ref().is_some_and(is_restart).then_some(event.step)
}

/// TensorBoard's Python loader ignores a run's first `START`. Here each one counts, because one is
/// all that PyTorch writes for `purge_step`, and one that opens a run has nothing to disown.
pub(super) fn is_restart(what: &What) -> bool {
    matches!(what, What::SessionLog(log) if log.status() == SessionStatus::Start)
}
