//! The objects that the program holds: their names, and which of them leak.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::Arc;

use crate::api::Kind;
use crate::text::counted;

/// What an object is called, such as `mem3` or `kernel1<add>`. No name is used twice.
#[derive(Clone)]
pub(crate) struct Name {
    kind: Kind,
    number: u64,
    /// A kernel's function.
    pub(crate) label: Option<Arc<str>>,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.words().0)?;
        f.write_str(itoa::Buffer::new().format(self.number))?;
        self.label.iter().try_for_each(|label| write!(f, "<{}>", label.escape_debug()))
    }
}

#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) function: &'static str,
    pub(crate) thread: u32,
    pub(crate) size: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Object {
    number: u64,
    label: Option<Arc<str>>,
    /// `None` for platforms and root devices, which nobody owns.
    origin: Option<Origin>,
    references: u64,
}

impl Object {
    pub(crate) fn new(label: Option<Arc<str>>, origin: Option<Origin>) -> Self {
        Self { number: 0, label, origin, references: 1 }
    }

    fn name(&self, kind: Kind) -> Name {
        Name { kind, number: self.number, label: self.label.clone() }
    }
}

/// A release that can be taken back.
pub(crate) struct Released {
    kind: Kind,
    handle: u64,
    object: Object,
}

impl Released {
    pub(crate) fn name(&self) -> Name {
        self.object.name(self.kind)
    }
}

/// An object is forgotten with its last release, so this grows only as the program does.
#[derive(Default)]
pub(crate) struct Objects {
    live: BTreeMap<(u64, Kind), Object>,
    named: [u64; Kind::COUNT],
}

impl Objects {
    pub(crate) fn add(&mut self, kind: Kind, handle: u64, object: Object) {
        // Devices are listed again and again, and asking for the default queue again retains it.
        let may_recur = object.origin.is_none() || kind == Kind::Queue;
        if !(may_recur && self.retain(kind, handle)) {
            self.named[kind as usize] += 1;
            self.live
                .insert((handle, kind), Object { number: self.named[kind as usize], ..object });
        }
    }

    /// Says whether the object is known.
    pub(crate) fn retain(&mut self, kind: Kind, handle: u64) -> bool {
        self.live.get_mut(&(handle, kind)).map(|object| object.references += 1).is_some()
    }

    pub(crate) fn release(&mut self, kind: Kind, handle: u64) -> Option<Released> {
        let live = self.live.get_mut(&(handle, kind)).filter(|object| object.origin.is_some())?;
        let object = Object { references: 1, ..live.clone() };
        live.references -= 1;
        if live.references == 0 {
            self.live.remove(&(handle, kind));
        }
        Some(Released { kind, handle, object })
    }

    pub(crate) fn restore(&mut self, Released { kind, handle, object }: Released) {
        if !self.retain(kind, handle) {
            self.live.insert((handle, kind), object);
        }
    }

    pub(crate) fn name(&self, kind: Kind, handle: u64) -> Option<Name> {
        Some(self.live.get(&(handle, kind))?.name(kind))
    }

    /// The name of an object of any kind.
    pub(crate) fn any_name(&self, handle: u64) -> Option<Name> {
        let mut here = self.live.range((handle, Kind::Platform)..=(handle, Kind::Svm));
        here.next().map(|(&(_, kind), object)| object.name(kind))
    }

    pub(crate) fn leak_report(&self, process: u32) -> String {
        let owned = self
            .live
            .iter()
            .filter_map(|(&(_, kind), object)| Some((kind, object, object.origin.as_ref()?)));
        let mut leaks: Vec<_> = owned.collect();
        leaks.sort_by_key(|&(kind, object, _)| (kind, object.number));
        let mut report = format!(
            "[{process}] leaks: {} never released\n",
            counted(leaks.len() as u64, "object")
        );
        for (kind, object, origin) in leaks {
            let size = origin.size.map(|size| format!(" of {}", counted(size, "byte")));
            _ = writeln!(
                report,
                "  {}: {}{}, {}, from {} on t{}",
                object.name(kind),
                kind.words().1,
                size.unwrap_or_default(),
                counted(object.references, "reference"),
                origin.function,
                origin.thread,
            );
        }
        report
    }
}
