//! Who gets room in the buffer. This is arithmetic only: the queue does the waiting.

use super::{Config, Stall};

/// The memory that a writer's events hold, by what will free it.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// Batches and small drafts, which the flusher encodes as soon as it gets to them.
    pub(super) small: usize,
    /// Large events, until they are encoded and handed to their file.
    pub(super) large: usize,
    /// Encoded records, which the flusher writes on its timer or once there are enough.
    pub(super) encoded: usize,
    /// Events for something that is failing. Only storage that recovers frees these.
    pub(super) failing: usize,
}

impl Usage {
    pub(super) fn total(self) -> usize {
        self.small + self.large + self.encoded + self.failing
    }
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            small: self.small + other.small,
            large: self.large + other.large,
            encoded: self.encoded + other.encoded,
            failing: self.failing + other.failing,
        }
    }
}

/// The state of the file that a call's events are bound for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Working,
    Failing,
    /// The flusher hangs in a call to storage, so nothing in the buffer will be freed.
    Stalled,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Decision {
    Admit,
    Wait,
    Refuse,
    Discard,
}

#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub(super) buffer_bytes: usize,
    pub(super) when_stalled: Stall,
}

impl Budget {
    pub(super) fn new(config: &Config) -> Self {
        let buffer_bytes = (config.buffer_bytes as u64).clamp(4 << 10, 16 << 30) as usize;
        Self { buffer_bytes, when_stalled: config.when_stalled }
    }

    /// The memory of one batch. An event that needs more than that is large.
    pub(super) fn batch_bytes(self) -> usize {
        (self.buffer_bytes / 16).min(512 << 10)
    }

    /// The part of the buffer that large events and failing runs may fill.
    fn shared_bytes(self) -> usize {
        self.buffer_bytes - self.buffer_bytes / 8
    }

    /// The most that small events may hold. It is never less than an eighth of the buffer.
    pub(super) fn small_bytes(self, usage: Usage) -> usize {
        self.shared_bytes().saturating_sub(usage.total() - usage.small).max(self.buffer_bytes / 8)
    }

    /// A copy must stay a small event, and must not take room that events may come to need.
    pub(super) fn room_for_copy(self, usage: Usage) -> usize {
        if usage.total() < self.buffer_bytes / 4 { self.batch_bytes() / 3 } else { 0 }
    }

    /// Whether failing runs hold so much that they cannot be given another `bytes`.
    pub(super) fn is_full_of_failures(self, usage: Usage, bytes: usize) -> bool {
        usage.failing + bytes.max(self.batch_bytes()) > self.shared_bytes()
    }

    /// Decides on a call that needs `bytes` more memory.
    pub(super) fn decide(self, usage: Usage, bytes: usize, is_large: bool, to: Target) -> Decision {
        // An event that is larger than its part of the buffer gets that part to itself.
        let fits = match is_large {
            true => usage.large == 0 || usage.total() + bytes <= self.shared_bytes(),
            false => usage.small == 0 || usage.small + bytes <= self.small_bytes(usage),
        };
        let waiting_is_useless = match to {
            Target::Working => false,
            Target::Failing => self.is_full_of_failures(usage, bytes),
            Target::Stalled => !fits,
        };
        match (waiting_is_useless, self.when_stalled) {
            (false, _) if fits => Decision::Admit,
            (false, _) | (true, Stall::Wait) => Decision::Wait,
            (true, Stall::Fail) => Decision::Refuse,
            (true, Stall::Discard) => Decision::Discard,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Admit, Discard, Refuse, Wait};
    use super::Target::{Failing, Stalled, Working};
    use super::*;

    #[test]
    fn decisions() {
        // A batch is 100 bytes, and 200 are kept for small events.
        let budget = |when_stalled| Budget { buffer_bytes: 1600, when_stalled };
        let table = [
            // small, large, failing, bytes, target, decision
            (1300, 0, 0, 100, Working, Admit),
            (1400, 0, 0, 100, Working, Wait),
            (100, 9000, 1400, 100, Working, Admit),
            (200, 9000, 0, 100, Working, Wait),
            (1400, 0, 0, 9000, Working, Admit),
            (0, 500, 0, 900, Working, Admit),
            (0, 500, 0, 901, Working, Wait),
            (0, 0, 1400, 900, Working, Admit),
            (0, 0, 1300, 100, Failing, Admit),
            (200, 9000, 0, 100, Failing, Wait),
            (0, 0, 1301, 0, Failing, Refuse),
            (0, 0, 600, 900, Failing, Refuse),
            (1300, 0, 0, 100, Stalled, Admit),
            (1400, 0, 0, 100, Stalled, Refuse),
        ];
        for row @ (small, large, failing, bytes, target, decision) in table {
            let usage = Usage { small, large, failing, encoded: 0 };
            let decide = |stall| budget(stall).decide(usage, bytes, bytes > 100, target);
            let expected = if decision == Refuse { [Refuse, Wait, Discard] } else { [decision; 3] };
            assert_eq!([Stall::Fail, Stall::Wait, Stall::Discard].map(decide), expected, "{row:?}");
        }
    }
}
