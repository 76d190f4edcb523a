//! The objects that were never released, grouped by the stack that made them.

use std::collections::BTreeMap;
use std::fmt::Write;

use clmux_kit::text::counted;
use clmux_kit::{Function, Journal, Kind, Site};

use super::objects::LiveObject;
use crate::text::{grouped, size};

/// How many objects of a group are named.
const NAMED: usize = 3;

/// `leaks` are sorted, and each group comes where its first object does.
pub(super) fn report(journal: &Journal, leaks: &[&LiveObject]) -> String {
    // Stacks that differ only where they are not shown share a group.
    let mut texts = BTreeMap::new();
    for id in leaks.iter().map(|leak| leak.row.site.get()) {
        let text = |site: Site| [site.to_string(), site.callers("    ").to_string()];
        texts.entry(id).or_insert_with(|| journal.site(id).map(text).unwrap_or_default());
    }
    let text_of = |leak: &LiveObject| texts.get(&leak.row.site.get());
    let (mut groups, mut places) = (Vec::<Vec<_>>::new(), BTreeMap::new());
    for &leak in leaks {
        let place =
            *places.entry((leak.kind, leak.function, text_of(leak))).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(leak);
    }
    let mut report = format!(
        "[{}] leaks: {} never released\n",
        journal.process(),
        counted(leaks.len() as u64, "object")
    );
    for group in groups {
        let [site, callers] = text_of(group[0]).cloned().unwrap_or_default();
        let what = if let [only] = group[..] { single(journal, only) } else { many(&group) };
        _ = write!(report, "  {what} at {site}");
        if group.len() > 1 {
            let names = group.iter().take(NAMED).map(|object| object.name(journal));
            let names: Vec<_> = names.chain((group.len() > NAMED).then(|| "...".into())).collect();
            _ = write!(report, ": {}", names.join(", "));
        }
        _ = write!(report, "\n{callers}");
    }
    report
}

fn single(journal: &Journal, object: &LiveObject) -> String {
    format!(
        "{}: {}{}, {}, from {} on t{}",
        object.name(journal),
        object.kind.type_name(),
        object.size().map(|size| format!(" of {}", counted(size, "byte"))).unwrap_or_default(),
        counted(object.row.references.get(), "reference"),
        object.function.name(),
        object.row.thread.get(),
    )
}

fn many(group: &[&LiveObject]) -> String {
    let LiveObject { kind, function, .. } = *group[0];
    let bytes = group.iter().filter_map(|object| object.size()).reduce(u64::saturating_add);
    let bytes = bytes.map(|bytes| format!(" {},", size(bytes))).unwrap_or_default();
    format!(
        "{} {},{bytes} from {}",
        grouped(group.len() as u64),
        plural(kind, function),
        function.name()
    )
}

fn plural(kind: Kind, function: Function) -> String {
    let is_for = |word| function.name().contains(word);
    match kind {
        Kind::Mem if is_for("SubBuffer") => "sub-buffers".into(),
        Kind::Mem if is_for("Buffer") => "buffers".into(),
        Kind::Mem if is_for("Image") || is_for("Texture") => "images".into(),
        Kind::Mem => "memory objects".into(),
        Kind::Svm => "SVM allocations".into(),
        Kind::CommandBuffer => "command buffers".into(),
        _ => format!("{}s", kind.prefix()),
    }
}
