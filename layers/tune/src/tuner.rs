//! Starting the controls that are on, and giving each its calls.

use std::path::{self, PathBuf};

use clmux_kit::{Call, Follow, Kind, Layer, Outcome, Setup, Verdict, loader};
use clmux_state::Wanted;

use crate::device_type::DeviceType;
use crate::extensions::HiddenExtensions;
use crate::origin::{Origin, State};
use crate::programs::Programs;
use crate::wait::Waiter;

pub(crate) struct Tuner {
    state: &'static State,
    waiter: Option<Waiter>,
    programs: Option<Programs>,
    device_type: Option<DeviceType>,
    extensions: Option<HiddenExtensions>,
    /// Absolute, so that it stays the same for a program or a child that changes its directory.
    folder: Option<PathBuf>,
}

impl Tuner {
    fn new(setup: &mut Setup, folder: Option<PathBuf>) -> Self {
        // Which hooks have calls depends on the controls.
        setup.before([]);
        setup.intercept([]);
        setup.after([]);
        let text = |name| loader::setting(name).and_then(|value| str::from_utf8(value).ok());
        // Kernels may keep a released program alive for any time.
        let follow = Follow { kinds: is_followed, sites: false, released: usize::MAX };
        let described = |kind| kind == Kind::Program && is_followed(kind);
        let state =
            &*Box::leak(Box::new(State::new(setup, Wanted { follow, described, loans: false })));
        Self {
            state,
            waiter: text("CLMUX_WAIT").map(|_| Waiter::new(setup, state)),
            programs: Programs::new(setup, state, text("CLMUX_BUILD_OPTIONS"), folder.as_deref()),
            device_type: text("CLMUX_DEVICE_TYPE").and_then(|name| DeviceType::new(setup, name)),
            extensions: text("CLMUX_HIDE_EXTENSIONS")
                .map(|list| HiddenExtensions::new(setup, list)),
            folder,
        }
    }
}

/// The calls on other kinds of object keep the loader's fast path.
fn is_followed(kind: Kind) -> bool {
    let is_on = |name| loader::setting(name).is_some();
    match kind {
        Kind::Queue => is_on("CLMUX_WAIT"),
        Kind::Program => is_on("CLMUX_BUILD_OPTIONS") || is_on("CLMUX_KERNELS"),
        _ => false,
    }
}

impl Layer for Tuner {
    fn start(setup: &mut Setup) -> Result<Self, String> {
        if !loader::is_linked() {
            return Err("not started, since it needs clmux's loader: use `clmux run`".into());
        }
        let folder = loader::setting("CLMUX_KERNELS").map(clmux_os::path_from_bytes);
        Ok(Self::new(setup, folder.map(|folder| path::absolute(&folder).unwrap_or(folder))))
    }

    fn restart(&self, setup: &mut Setup) -> Result<Self, String> {
        Ok(Self::new(setup, self.folder.clone()))
    }

    fn before(&self, call: &Call) -> Verdict {
        self.state.meet_program(call, Origin::Other);
        self.state.before(call);
        if let Some(waiter) = &self.waiter {
            waiter.before(call);
        }
        Verdict::Forward
    }

    /// No two controls want the same call.
    fn intercept(&self, call: &Call) -> Outcome {
        (self.waiter.as_ref().and_then(|waiter| waiter.intercept(call)))
            .or_else(|| self.programs.as_ref()?.intercept(call))
            .or_else(|| self.device_type.as_ref()?.intercept(call))
            .or_else(|| self.extensions.as_ref()?.intercept(call))
            .unwrap_or_else(|| call.forward())
    }

    fn after(&self, call: &Call, outcome: &Outcome) {
        self.state.after(call, outcome, |_, _| call.take_note().unwrap_or_default());
        if let Some(waiter) = &self.waiter {
            waiter.after(call, outcome);
        }
    }
}
