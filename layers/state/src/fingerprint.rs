//! Telling sources, binaries and findings apart.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// It is the same in each process of a run.
pub fn hash_of(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
