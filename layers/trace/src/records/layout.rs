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
        /// That of the summary's JSON.
        json,
        /// When the layer started, and when the last call that it saw ended.
        start,
        last_seen,
        memory,
        peak_memory,
        /// The commands that were watched, less those whose end was recorded.
        untimed,
    }

    /// The commands of one name and line, and for launches of one source, device and size.
    CommandRow = 2 {
        number,
        category,
        name,
        site,
        source,
        device,
        /// Zero for each dimension that was not given.
        global_x, global_y, global_z,
        local_x, local_y, local_z,
        /// How many compute units the device has, and how many of them the launch can occupy.
        units,
        busy_units,
        errors,
        /// The runs that ended well and were timed.
        timed,
        time,
        longest,
        /// When the first was enqueued, and when the last that was not short was seen to have ended.
        first_at,
        last_at,
        bytes,
        /// The block that has the times of some of those, chosen at random.
        times,
        /// The runs that were not timed, and those among the timed ones that stand for them.
        skipped,
        sampled,
        sampled_time,
    }

    /// The builds of one source, with the same options and for the same devices.
    SourceRow = 3 { builds, time, first_time, length, kernels, site }

    /// The calls of one function that ask the same.
    QueryRow = 5 { function, name, calls, errors, probes, time }

    /// The blocking calls of one function and line.
    WaitRow = 6 { function, site, calls, time }

    /// The calls of one line that the program might do without.
    HabitRow = 7 {
        habit,
        site,
        name,
        bytes,
        /// The number of the commands' row, if they are commands or wait for one.
        command,
        /// For objects: how many were made, and how many are released and not yet replaced.
        made,
        spare,
        /// How many could be done without, and the host's time in those.
        count,
        time,
    }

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

    pub(crate) fn raise_to(self, value: u64) {
        if value > self.get() {
            self.0.fetch_max(value, Relaxed);
        }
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

/// A way to lose time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Habit {
    KernelMadeAgain,
    BufferMadeAgain,
    WaitAfterLaunch,
    TinyTransfers,
    SameUpload,
}

impl Habit {
    pub(crate) const ALL: [Self; 5] = [
        Self::KernelMadeAgain,
        Self::BufferMadeAgain,
        Self::WaitAfterLaunch,
        Self::TinyTransfers,
        Self::SameUpload,
    ];
}
