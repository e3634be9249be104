//! S3 and Google Cloud Storage as a store.

mod client;
mod object;

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use object_store::ObjectStoreExt;
use object_store::path::Path as Key;

use super::{Listed, Sink, Store};
use crate::Result;
use client::Client;
use object::{Download, GrowingObject};

pub(super) struct Bucket(Arc<Client>);

impl Bucket {
    /// Makes no request.
    pub(super) fn new(scheme: &str, url: &Path) -> Result<Self> {
        Ok(Self(Arc::new(Client::new(scheme, url)?)))
    }
}

/// What follows the scheme and the bucket.
fn key(url: &Path) -> io::Result<Key> {
    let parts: Vec<_> = url.iter().skip(2).map(|part| part.to_string_lossy()).collect();
    Key::parse(parts.join("/")).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))
}

impl Store for Bucket {
    fn list(&self, dir: &Path) -> io::Result<Vec<Listed>> {
        let found = self.0.wait(self.0.objects.list_with_delimiter(Some(&key(dir)?)))?;
        let dirs = found.common_prefixes.iter().map(|prefix| (prefix, None));
        let files = found.objects.iter().map(|object| (&object.location, Some(object.size)));
        let listed = |(key, len): (&Key, _)| Some(Listed { name: key.filename()?.into(), len });
        Ok(dirs.chain(files).filter_map(listed).collect())
    }

    fn read(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let key = key(path)?;
        let len = self.0.wait(self.0.objects.head(&key))?.size;
        Ok(Box::new(Download::new(self.0.clone(), key, offset..len)))
    }

    /// A directory is only a prefix, which exists once something is stored under it.
    fn create_dir(&self, dir: &Path) -> io::Result<bool> {
        Ok(self.list(dir)?.is_empty())
    }

    /// The name's random token is what keeps writers apart. Not every server honours a conditional
    /// put, and one that is retried can find its own first attempt in the way.
    fn create(&self, path: &Path) -> io::Result<Box<dyn Sink>> {
        Ok(Box::new(GrowingObject::new(self.0.clone(), key(path)?)))
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.0.wait(self.0.objects.put(&key(path)?, bytes.to_vec().into())).map(drop)
    }

    fn is_remote(&self) -> bool {
        true
    }
}
