//! When shared virtual memory ends, and what still uses it then.

use std::collections::VecDeque;
use std::sync::Arc;

use clmux_check_rules::Rule;
use clmux_kit::args::SVMFree;
use clmux_kit::{Kind, has_unseen_functions};

use crate::model::Tracked;
use crate::order::{Command, Order};
use crate::report::Finding;
use crate::spec::{RuleContext, Touch};

/// The allocations of earlier ones stay lent for good.
const MOST_HELD: usize = 1024;

/// The commands that free an allocation, and that the host is holding back. Until it lets one go,
/// the program may use that allocation.
#[derive(Default)]
pub(super) struct HeldFrees(VecDeque<(Arc<Command>, Tracked)>);

impl HeldFrees {
    pub(super) fn add(&mut self, order: &Order, free: &Arc<Command>, allocation: &Tracked) {
        let Some(storage) = allocation.data.own.storage() else { return };
        if !order.is_held(free) {
            return;
        }
        allocation.data.lend();
        *storage.freed_by.lock() = Some(free.clone());
        if self.0.len() == MOST_HELD {
            self.0.pop_front();
        }
        self.0.push_back((free.clone(), allocation.clone()));
    }

    /// Ends the loans of those that may now run.
    pub(super) fn review(&mut self, order: &Order) {
        self.0.retain(|(free, allocation)| {
            let is_held = order.is_held(free);
            if !is_held {
                allocation.data.end_loan();
            }
            is_held
        });
    }
}

/// For a command that is given an allocation while that is lent.
pub(super) fn used_after_free(
    touch: &Touch,
    subject: impl FnOnce() -> String,
    comes_after: impl FnOnce(&Command) -> bool,
) -> Option<Finding> {
    let allocation = &touch.memory;
    if allocation.kind != Kind::Svm || allocation.references() > 0 {
        return None;
    }
    let free = allocation.data.own.storage()?.freed_by.lock().clone()?;
    if !comes_after(&free) {
        return None;
    }
    let message = format!("{}, which an earlier command frees", subject());
    let mut finding = Finding::new(Rule::UseAfterRelease, message);
    finding.note("clEnqueueSVMFree was enqueued", allocation.released_at()).about(allocation);
    Some(finding)
}

/// `clSVMFree` waits for nothing.
pub(super) fn freed_in_use(cx: &RuleContext<'_>, args: SVMFree, order: &Order) -> Option<Finding> {
    // A function that the layer does not see may have waited.
    if has_unseen_functions() {
        return None;
    }
    let allocation = cx.model.objects.released(args.svm_pointer.address())?;
    let history = allocation.data.own.storage()?.history.lock();
    let user = &history.last_in_flight(order)?.about;
    let (name, operand) = (user.name(), user.operand());
    let message = format!("{name} has {operand}, and the program has not waited for it to end");
    let mut finding = Finding::new(Rule::FreedInUse, message);
    finding.note(format!("{name} was enqueued"), user.caller.site).about(&allocation);
    Some(finding)
}
