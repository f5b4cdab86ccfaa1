//! Results by the content of what was compiled. The least recently used go first.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lru::LruCache;
use siphasher::sip128::{Hasher128, SipHasher13};

/// The words for each shader of a job, or why there are none. A refusal is worth keeping too.
pub(super) type Compiled = Result<Vec<Arc<[u32]>>, String>;

/// About what an entry takes besides its words: a key, links and the allocator's headers.
const OVERHEAD: usize = 256;

pub(super) fn key(job: &impl Hash) -> u128 {
    let mut hasher = SipHasher13::new();
    job.hash(&mut hasher);
    hasher.finish128().as_u128()
}

fn bytes(compiled: &Compiled) -> usize {
    let words = |modules: &Vec<Arc<[u32]>>| modules.iter().map(|words| size_of_val(&**words)).sum();
    OVERHEAD + compiled.as_ref().map_or_else(String::len, words)
}

#[derive(Debug)]
pub(super) struct Cache {
    most_bytes: usize,
    contents: Mutex<Contents>,
}

#[derive(Debug)]
struct Contents {
    entries: LruCache<u128, Compiled>,
    /// The sum of [`bytes`] over the entries.
    bytes: usize,
}

impl Cache {
    pub(super) fn new(most_bytes: usize) -> Self {
        Self { most_bytes, contents: Mutex::new(Contents { entries: LruCache::unbounded(), bytes: 0 }) }
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn get(&self, key: u128) -> Option<Compiled> {
        self.contents().entries.get(&key).cloned()
    }

    pub(super) fn put(&self, key: u128, compiled: Compiled) {
        if bytes(&compiled) > self.most_bytes {
            return;
        }
        let mut contents = self.contents();
        contents.bytes += bytes(&compiled);
        // Two threads may have compiled the same thing.
        if let Some(twin) = contents.entries.put(key, compiled) {
            contents.bytes -= bytes(&twin);
        }
        while contents.bytes > self.most_bytes
            && let Some((_, oldest)) = contents.entries.pop_lru()
        {
            contents.bytes -= bytes(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(words: usize) -> Compiled {
        Ok(vec![vec![0; words].into()])
    }

    #[test]
    fn the_least_recently_used_make_room() {
        let cache = Cache::new(3 * bytes(&entry(100)));
        for key in [1, 2, 2, 3] {
            cache.put(key, entry(100));
        }
        assert!(cache.get(1).is_some());
        cache.put(4, entry(100));
        cache.put(5, entry(1000));
        assert_eq!([1, 2, 3, 4, 5].map(|key| cache.get(key).is_some()), [true, false, true, true, false]);
        assert_eq!(cache.contents().bytes, cache.most_bytes);
    }
}
