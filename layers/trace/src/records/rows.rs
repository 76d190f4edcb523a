//! Finding a row of the journal by what it counts.

use std::hash::Hash;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// The journal frees nothing, so what would need more rows than this gets none.
const MOST_ROWS: usize = 4096;

pub(crate) struct Rows<K, R: 'static>(Mutex<FxHashMap<K, &'static R>>);

impl<K, R> Default for Rows<K, R> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, R> Rows<K, R> {
    #[inline]
    pub(crate) fn get(&self, key: &K) -> Option<&'static R> {
        self.0.lock().get(key).copied()
    }

    /// `new` runs under a lock, so it must call no driver.
    pub(crate) fn get_or_add(&self, key: K, new: impl FnOnce() -> R) -> Option<&'static R> {
        let mut rows = self.0.lock();
        if rows.len() >= MOST_ROWS {
            return rows.get(&key).copied();
        }
        Some(rows.entry(key).or_insert_with(|| Box::leak(Box::new(new()))))
    }
}
