//! An object as a file that grows.
//!
//! An upload that got no answer may be stored at any later time, and would then undo the uploads
//! after it. Two rules prevent that. Each upload is conditional on the one before, where the server
//! allows it. And an upload in doubt is repeated with the very same bytes, which end the object.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use object_store::path::Path as Key;
use object_store::{PutMode, PutPayload};

use super::Client;
use super::failure::Failure;
use super::growth::{Copies, Growth, Kept};
use crate::store::Sink;

/// After a bucket refuses to replace an object, no object grows for this long.
const REFUSAL_KEPT: Duration = Duration::from_secs(600);

/// What the objects of one writer share.
pub(super) struct Uploads {
    client: Arc<Client>,
    copies: Arc<Copies>,
    last_refusal: Mutex<Option<Instant>>,
}

impl Uploads {
    pub(super) fn new(client: Arc<Client>) -> Self {
        Self { client, copies: Arc::default(), last_refusal: Mutex::new(None) }
    }

    fn note_refusal(&self) {
        *self.last_refusal.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    fn refuses_to_replace(&self) -> bool {
        let last = *self.last_refusal.lock().unwrap_or_else(PoisonError::into_inner);
        last.is_some_and(|time| time.elapsed() < REFUSAL_KEPT)
    }
}

pub(super) struct GrowingObject {
    uploads: Arc<Uploads>,
    key: Key,
    growth: Growth,
    /// The condition for the next upload.
    mode: PutMode,
    doubt: Option<Doubt>,
}

/// An upload that failed, but may have been stored or may yet be.
struct Doubt {
    before: Kept,
    /// How many bytes it added. The caller still has them.
    added: usize,
}

enum Outcome {
    Stored,
    /// The server is working and accepts the credentials, but will not take this upload.
    Refused(Failure),
}

impl GrowingObject {
    pub(super) fn new(uploads: Arc<Uploads>, key: Key) -> Self {
        let growth = Growth::new(uploads.copies.clone(), Instant::now());
        Self { uploads, key, growth, mode: PutMode::Create, doubt: None }
    }

    /// Tries with the condition and then without, since some servers do not support conditions.
    fn upload(&mut self, payload: &PutPayload, in_doubt: &mut bool) -> Result<Outcome, Failure> {
        let client = &self.uploads.client;
        let mut mode = self.mode.clone();
        loop {
            let refusal = match client.put(&self.key, payload, &mode, in_doubt) {
                Ok(stored) => {
                    self.mode = match mode {
                        PutMode::Overwrite => mode,
                        _ => client.replacing(stored.into()),
                    };
                    return Ok(Outcome::Stored);
                }
                Err(failure) if failure.is_refusal() => failure,
                Err(failure) => return Err(failure),
            };
            // What is in the way may be an earlier attempt at this same upload.
            let found = client.find(&self.key)?;
            if found.is_some_and(|object| object.size == payload.content_length() as u64) {
                *in_doubt = true;
                return Ok(Outcome::Stored);
            }
            if std::mem::replace(&mut mode, PutMode::Overwrite) == PutMode::Overwrite {
                return Ok(Outcome::Refused(refusal));
            }
        }
    }
}

impl Sink for GrowingObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut bytes = bytes.to_vec();
        let mut in_doubt = self.doubt.is_some();
        let before = match self.doubt.take() {
            Some(Doubt { before, added }) => {
                bytes.truncate(added);
                before
            }
            None => self.growth.take().ok_or(io::ErrorKind::Unsupported)?,
        };
        let added = bytes.len();
        let payload = before.followed_by(bytes.into());
        let started = Instant::now();
        let failure = match self.upload(&payload, &mut in_doubt) {
            Ok(Outcome::Stored) => {
                drop(before);
                self.growth.uploaded(payload, started.elapsed(), Instant::now());
                if in_doubt || self.uploads.refuses_to_replace() {
                    self.growth.end();
                }
                return Ok(added);
            }
            // An attempt that is still on its way will be refused too.
            Ok(Outcome::Refused(_)) if self.growth.len() > 0 => {
                self.uploads.note_refusal();
                return Err(io::ErrorKind::Unsupported.into());
            }
            Ok(Outcome::Refused(failure)) | Err(failure) => failure,
        };
        if in_doubt {
            self.doubt = Some(Doubt { before, added });
        } else {
            self.growth.put_back(before);
        }
        Err(failure.into())
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// No need to ask: if the object has been deleted, the next upload restores all of it.
    fn len(&mut self) -> io::Result<u64> {
        Ok(self.growth.len() as u64)
    }

    fn is_full(&self) -> bool {
        self.doubt.is_none() && self.growth.has_ended()
    }

    fn may_be_left(&self) -> bool {
        self.doubt.is_none()
    }
}
