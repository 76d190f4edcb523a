//! A clock that costs one instruction, for calls whose time is wanted only if they fail.

use std::ops::Range;
use std::sync::OnceLock;

use super::system::now;

/// Both clocks at one moment, from which their rates are compared.
static ORIGIN: OnceLock<[u64; 2]> = OnceLock::new();

#[inline(always)]
pub(crate) fn ticks() -> u64 {
    cfg_select! {
        // SAFETY: every such processor has the instruction, which only reads a counter.
        target_arch = "x86_64" => unsafe { std::arch::x86_64::_rdtsc() },
        _ => now(),
    }
}

pub(crate) fn start_ticks() {
    ORIGIN.get_or_init(|| [ticks(), now()]);
}

/// From a reading of [`ticks`] until now, on the clock of [`now`].
#[cold]
pub(crate) fn time_since(start: u64) -> Range<u64> {
    let (end_ticks, end) = (ticks(), now());
    let [first_ticks, first] = ORIGIN.get().copied().unwrap_or_default();
    let [elapsed, all_ticks, all] = [(end_ticks, start), (end_ticks, first_ticks), (end, first)]
        .map(|(to, from)| u128::from(to.saturating_sub(from)));
    end.saturating_sub((elapsed * all / all_ticks.max(1)) as u64)..end
}
