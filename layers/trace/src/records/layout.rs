//! The blocks of the journal. A field that holds text or a site holds its number in the journal, or 0.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::{Block, Journal};

/// Declares a block, as a structure of references to its words.
macro_rules! blocks {
    ($($(#[$doc:meta])* $name:ident = $tag:literal { $($(#[$field_doc:meta])* $field:ident),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name {
            $($(#[$field_doc])* pub(crate) $field: Word),*
        }

        impl $name {
            pub(crate) fn new(journal: &Journal) -> Self {
                let block = journal.allocate($tag, [$(stringify!($field)),*].len());
                Self::of(block).expect("it has a word for each field")
            }

            pub(crate) fn all(journal: &Journal) -> impl Iterator<Item = Self> + use<> {
                journal.blocks($tag).into_iter().filter_map(Self::of)
            }

            fn of(block: Block) -> Option<Self> {
                let [$($field),*] = block.words() else { return None };
                Some(Self { $($field: Word($field)),* })
            }
        }
    )*};
}

blocks! {
    /// There is one for the process.
    Totals = 1 {
        wants_summary,
        wants_leaks,
        /// The path of the text's file.
        output,
        memory,
        peak_memory,
        /// The commands that were watched, less those whose end was recorded.
        untimed,
    }

    /// The commands of one name.
    CommandRow = 2 { category, name, runs, errors, time, bytes }

    /// The builds of one source.
    SourceRow = 3 { builds, time, option_sets, length, kernels, site }

    /// A live object. The block is used again for another.
    ObjectRow = 4 {
        /// Zero while the block is free.
        references,
        kind,
        handle,
        number,
        label,
        /// One more than the size, or zero if it has none.
        size,
        is_owned,
        function,
        thread,
        site,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Word(&'static AtomicU64);

impl Word {
    pub(crate) fn get(self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn set(self, value: impl Into<u64>) {
        self.0.store(value.into(), Relaxed);
    }

    pub(crate) fn add(self, amount: impl Into<u64>) {
        self.0.fetch_add(amount.into(), Relaxed);
    }

    pub(crate) fn subtract(self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }
}

/// What a command does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Category {
    Kernel,
    Transfer,
    Other,
}

impl Category {
    /// Its name in the timeline and the summary.
    pub(crate) fn name(self) -> &'static str {
        ["kernel", "transfer", "command"][self as usize]
    }
}
