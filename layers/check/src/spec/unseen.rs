//! Telling an object that was made out of the layer's sight from garbage.

use std::collections::VecDeque;

use clmux_kit::{Address, Handle};
use parking_lot::Mutex;

use super::context::RuleContext;

#[derive(Default)]
pub(crate) struct UnseenObjects {
    /// The dispatch tables of the contexts so far. Each object begins with a pointer to one.
    tables: Mutex<Vec<Vec<u8>>>,
    /// The latest objects that calls have returned though they failed, as PoCL does with contexts.
    by_products: Mutex<VecDeque<Handle>>,
}

impl UnseenObjects {
    pub(crate) fn note_context(&self, context: Handle) {
        let mut tables = self.tables.lock();
        if let Some(table) = first_word(context)
            && !tables.contains(&table)
        {
            tables.push(table);
        }
    }

    pub(crate) fn note_by_product(&self, handle: Handle) {
        let mut by_products = self.by_products.lock();
        by_products.push_front(handle);
        by_products.truncate(16);
    }

    /// A release uses it up.
    pub(super) fn is_by_product(&self, handle: Handle, is_release: bool) -> bool {
        let mut by_products = self.by_products.lock();
        let place = by_products.iter().position(|&other| other == handle);
        if is_release && let Some(place) = place {
            by_products.remove(place);
        }
        place.is_some()
    }

    pub(super) fn looks_like_object(&self, cx: &RuleContext<'_>, handle: Handle) -> bool {
        first_word(handle).is_some_and(|word| {
            let is_known = self.tables.lock().contains(&word);
            is_known
                || cx
                    .call
                    .driver()
                    .platforms()
                    .iter()
                    .any(|platform| first_word((*platform).into()).as_ref() == Some(&word))
        })
    }
}

pub(super) fn first_word(handle: Handle) -> Option<Vec<u8>> {
    Address::from(handle).read(0, size_of::<usize>())
}
