//! Starting the controls that are on, and giving each its calls.

use std::path::{self, PathBuf};

use clmux_kit::{Call, Layer, Outcome, Setup, Verdict, loader};

use crate::device_type::DeviceType;
use crate::extensions::HiddenExtensions;
use crate::programs::Programs;
use crate::wait::Waiter;

pub(crate) struct Tuner {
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
        Self {
            waiter: text("CLMUX_WAIT").map(|_| Waiter::new(setup)),
            programs: Programs::new(setup, text("CLMUX_BUILD_OPTIONS"), folder.as_deref()),
            device_type: text("CLMUX_DEVICE_TYPE").and_then(|name| DeviceType::new(setup, name)),
            extensions: text("CLMUX_HIDE_EXTENSIONS")
                .map(|list| HiddenExtensions::new(setup, list)),
            folder,
        }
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
        self.waiter.as_ref().inspect(|waiter| waiter.before(call));
        self.programs.as_ref().inspect(|programs| programs.before(call));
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
        self.waiter.as_ref().inspect(|waiter| waiter.after(call, outcome));
    }
}
