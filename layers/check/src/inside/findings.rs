//! What is said of a checked kernel's records, and of its source.

use std::collections::HashSet;
use std::mem::discriminant;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_check_protocol::log::{Access, Extent, FIRST_VARIABLE, Fault};
use clmux_check_protocol::{Action, Location, Record, Site, Table, Warning, WarningKind};
use clmux_check_rules::Rule;
use clmux_kit::text::counted;
use clmux_state::{KernelId, Value, hash_of};

use super::checked::Recipe;
use crate::model::{Launch, Tracked};
use crate::report::{Caller, Finding, Reporter};

/// A launch whose records are still to come.
pub(super) struct Launched {
    pub(super) recipe: Arc<Recipe>,
    /// Its index in the table.
    pub(super) kernel: usize,
    pub(super) launch: Arc<Launch>,
    /// One for each parameter that is a pointer.
    pub(super) extents: Vec<Option<Extent>>,
    pub(super) caller: Caller,
    /// Among that kernel's launches, from 1.
    pub(super) number: u64,
}

pub(super) struct Judge {
    reporter: &'static Reporter,
    /// Whether the first NaN is wanted, and has not come yet. Later ones mostly follow from it.
    awaits_nan: AtomicBool,
}

impl Judge {
    pub(super) fn new(reporter: &'static Reporter, nan: bool) -> Self {
        Self { reporter, awaits_nan: nan.into() }
    }

    pub(super) fn wants_each_launch(&self) -> bool {
        self.awaits_nan.load(Relaxed)
    }

    /// Whether a report would say the same of both.
    pub(super) fn joins(&self, one: &Launched, other: &Launched) -> bool {
        let number =
            |launched: &Launched, index| launched.memory(index).map(|memory| memory.number);
        Arc::ptr_eq(&one.recipe, &other.recipe)
            && (one.kernel, one.caller, &one.extents)
                == (other.kernel, other.caller, &other.extents)
            && one.launch.global_size == other.launch.global_size
            && (0..one.extents.len()).all(|index| number(one, index) == number(other, index))
            && !self.wants_each_launch()
    }

    /// For each site and kind of mistake, it names the lowest work-item.
    pub(super) fn report<'a>(
        &self,
        launched: &Launched,
        records: impl Iterator<Item = &'a Record>,
    ) {
        let (mut records, mut seen) = (Vec::from_iter(records), HashSet::new());
        records.sort_by_key(|record| [record.item[2], record.item[1], record.item[0]]);
        for record in records {
            let is_number = matches!(record.fault, Fault::NotFinite { .. });
            if seen.insert((record.site, discriminant(&record.fault)))
                && (!is_number || self.wants_each_launch())
                && let Some(finding) = launched.finding(record)
                && self.reporter.report(launched.caller, &finding).is_some()
                && is_number
            {
                self.awaits_nan.store(false, Relaxed);
            }
        }
    }
}

impl Launched {
    fn table(&self) -> &Table {
        &self.recipe.rewritten.table
    }

    fn site(&self, number: u32) -> Option<&Site> {
        self.table().sites.get((number as usize).checked_sub(1)?)
    }

    /// That of the pointer with this index among the parameters that are pointers.
    fn memory(&self, pointer: usize) -> Option<&Tracked> {
        let (index, _) = self.table().kernels[self.kernel].pointers.get(pointer)?;
        if let Value::Object(memory) = self.launch.arguments.get(*index as usize)? {
            Some(memory)
        } else {
            None
        }
    }

    fn finding(&self, record: &Record) -> Option<Finding> {
        let (Site { action, location }, name) =
            (self.site(record.site)?, &self.table().kernels[self.kernel].name);
        let does = |access: Access| format!("{name} {} {}", verb(*action), amount(access));
        let (rule, message) = match record.fault {
            Fault::Outside(access) => {
                (Rule::KernelOutOfBounds, format!("{} {}", does(access), self.outside(access)))
            }
            Fault::Misaligned { access, alignment } => {
                let message = format!(
                    "{} {}, but that type needs an alignment of {alignment}",
                    does(access),
                    self.within(access)
                );
                (Rule::KernelMisaligned, message)
            }
            Fault::Race { access, other_site, .. } => {
                let other = self.site(other_site).map_or("uses", |site| verb(site.action));
                let message = format!(
                    "{} {}, which another work-item {other} with no barrier between them",
                    does(access),
                    self.within(access)
                );
                (Rule::KernelRace, message)
            }
            Fault::Barrier => (
                Rule::KernelBarrier,
                format!("{name} has a barrier that only some work-items of a group reach"),
            ),
            Fault::NotFinite { is_nan } => {
                let what = if is_nan { "a NaN" } else { "an infinity" };
                (
                    Rule::KernelNan,
                    format!("{name} stores {what}, in its launch number {}", self.number),
                )
            }
        };
        let mut finding = Finding::new(rule, message);
        let (sizes, mut places) = (&self.launch.global_size, vec![place_key(location)]);
        let item = listed(record.item.iter().take(sizes.len()));
        match record.fault {
            Fault::Barrier => {
                _ = finding.in_kernel(format!("in the group of work-item {item}, at"), location)
            }
            Fault::Race { other_site, other_item, own_item, .. } => {
                finding.in_kernel(
                    format!(
                        "in work-item {item} of {}, number {own_item} in its group, at",
                        listed(sizes)
                    ),
                    location,
                );
                if let Some(other) = self.site(other_site) {
                    let who = other_item
                        .map_or("others of that group".into(), |it| format!("number {it}"));
                    finding.in_kernel(format!("and in {who}, at"), &other.location);
                    places.push(place_key(&other.location));
                }
            }
            _ => {
                _ = finding
                    .in_kernel(format!("in work-item {item} of {}, at", listed(sizes)), location)
            }
        }
        // Either side of a race may see it first.
        places.sort_unstable();
        finding.of_kernel(KernelId::of(&self.launch.kernel)).keyed_by(hash_of(places));
        if let Fault::Outside(access) | Fault::Misaligned { access, .. } = record.fault
            && let Some(memory) = self.memory((access.object as usize).wrapping_sub(1))
        {
            finding.about(memory);
        }
        Some(finding)
    }

    /// Its name, and its size if that is known.
    fn object(&self, access: Access) -> (String, Option<u64>) {
        let pointer = (access.object as usize).wrapping_sub(1);
        if let Some((_, name)) = self.table().kernels[self.kernel].pointers.get(pointer) {
            return (format!("`{name}`"), self.extents[pointer].map(|extent| extent.size));
        }
        let name = access
            .object
            .checked_sub(FIRST_VARIABLE)
            .and_then(|it| self.table().variables.get(it as usize));
        (name.map_or("a variable".into(), |name| format!("`{name}`")), access.object_size)
    }

    /// ``just past the end of `starts`, which has 4004 bytes``
    fn outside(&self, access: Access) -> String {
        let ((name, size), offset) = (self.object(access), access.offset);
        let Some(size) = size.filter(|_| access.object != 0) else {
            return if access.object == 0 {
                "outside all of its buffers".into()
            } else {
                format!("outside {name}")
            };
        };
        let distance = |bytes| format!("at {}", counted(bytes, "byte"));
        let side = match offset.unsigned_abs() {
            _ if size == 0 => return format!("through {name}, which is NULL"),
            back if offset < 0 && Some(back) == access.bytes => "just before the start".into(),
            back if offset < 0 => format!("{} before the start", distance(back)),
            at if at < size => format!("at offset {at}, across the end"),
            at if at == size => "just past the end".into(),
            at => format!("{} past the end", distance(at - size)),
        };
        format!("{side} of {name}, which has {}", counted(size, "byte"))
    }

    fn within(&self, access: Access) -> String {
        match access.object {
            0 => format!("at the address {:#x}", access.offset),
            _ => format!("at offset {} of {}", access.offset, self.object(access).0),
        }
    }
}

/// For a launch that adds to `memory` at this site.
pub(super) fn of_sum(launch: &Launch, name: &str, site: &Site, memory: &Tracked) -> Finding {
    let kernel = launch.kernel.label.as_deref().unwrap_or_default();
    let message =
        format!("{kernel} may add to what is in `{name}`, but nothing has written to {memory}");
    let mut finding = Finding::new(Rule::KernelUnsetSum, message);
    finding
        .in_kernel("at".into(), &site.location)
        .of_kernel(KernelId::of(&launch.kernel))
        .about(memory);
    finding.keyed_by(place_key(&site.location));
    finding
}

pub(super) fn of_source(warning: &Warning, program: &Tracked) -> Finding {
    let rule = match warning.kind {
        WarningKind::UnsetVariable => Rule::KernelUnsetVariable,
        WarningKind::NanTest => Rule::KernelNanTest,
    };
    let source = program.data.program().and_then(|program| program.fingerprint);
    let mut finding = Finding::new(rule, format!("{} {}", warning.function, warning.message));
    finding.in_kernel("at".into(), &warning.location).keyed_by(place_key(&warning.location));
    finding.of_kernel(Some(KernelId { name: warning.function.as_str().into(), source }));
    finding
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Read => "reads",
        Action::Write => "writes",
        Action::Update | Action::Barrier => "updates",
    }
}

fn amount(access: Access) -> String {
    access.bytes.map_or("thousands of bytes".into(), |bytes| counted(bytes, "byte"))
}

/// `(3, 4)`
fn listed(numbers: impl IntoIterator<Item = impl ToString>) -> String {
    format!("({})", Vec::from_iter(numbers.into_iter().map(|it| it.to_string())).join(", "))
}

fn place_key(location: &Location) -> u64 {
    hash_of((&location.file, location.line, &location.excerpt))
}
