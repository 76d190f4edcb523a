//! What the user is told when a program is not built as it is written, or not as the user asked.

use std::collections::BTreeSet;

use clmux_kit::loader;
use parking_lot::Mutex;

/// Each is said once: a program may build thousands of kernels.
#[derive(Default)]
pub(super) struct Notices {
    /// Each with whether it also holds for a binary of what has been built.
    said: Mutex<BTreeSet<(bool, String)>>,
}

impl Notices {
    pub(super) fn say(&self, text: String) {
        self.add(false, text);
    }

    /// For what is to be said again by a run that takes such a build from the program's cache.
    pub(super) fn say_of_build(&self, text: String) {
        self.add(true, text);
    }

    pub(super) fn of_builds(&self) -> Vec<String> {
        let said = self.said.lock();
        said.iter().filter(|(is_of_build, _)| *is_of_build).map(|(_, text)| text.clone()).collect()
    }

    fn add(&self, is_of_build: bool, text: String) {
        if self.said.lock().insert((is_of_build, text.clone())) {
            loader::insist(&text);
        }
    }
}
