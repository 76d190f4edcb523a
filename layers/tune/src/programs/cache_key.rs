//! Giving the builds under a control a place of their own in the program's cache of binaries.
//!
//! Such a cache goes by the versions of the platform, the device or the driver. Each of these gets a
//! tag that follows from the controls, so this run and runs without them share no binaries.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Call, Outcome, Site};
use sha2::{Digest, Sha256};

/// How the modules begin whose caches are tested to go by the tag: pyopencl's, OpenCV's and hashcat's.
const HEEDING: [&str; 5] = ["_cl.", "cv2.", "libopencv_core.", "hashcat", "libhashcat."];

pub(super) struct CacheKey {
    /// `clmux-1a2b3c4d`
    pub(super) tag: String,
    /// Whether the program has had it.
    is_read: AtomicBool,
}

impl CacheKey {
    /// `state` is all that decides what the controls make of a source.
    pub(super) fn new(state: &str) -> Self {
        Self { tag: format!("clmux-{:.8x}", Sha256::digest(state)), is_read: false.into() }
    }

    /// Whether the code that takes a binary at `site` is known to keep it under the tag.
    pub(super) fn is_heeded_by(&self, site: Site) -> bool {
        let module = site.frames()[0].module().and_then(|module| module.file_name()?.to_str());
        let is_known =
            module.is_some_and(|name| HEEDING.iter().any(|start| name.starts_with(start)));
        is_known && self.is_read.load(Relaxed)
    }

    /// `None` for a call that asks for no version.
    pub(super) fn answer(&self, call: &Call) -> Option<Outcome> {
        let (query, room) = match call.args() {
            Args::GetPlatformInfo(it) if it.param_name == CL_PLATFORM_VERSION => {
                (it.param_name, it.param_value)
            }
            Args::GetDeviceInfo(it)
                if matches!(it.param_name, CL_DEVICE_VERSION | CL_DRIVER_VERSION) =>
            {
                (it.param_name, it.param_value)
            }
            _ => return None,
        };
        let own = match call.whole_answer() {
            Ok(own) => own,
            Err(status) => return Some(Outcome::status(status)),
        };
        let text = own.split(|&byte| byte == 0).next().unwrap_or_default();
        let tagged = [text, b" ", self.tag.as_bytes(), b"\0"].concat();
        // A program whose room has a fixed size must not fail for the tag.
        if !room.is_null() && room.len() < tagged.len() {
            return Some(call.answer(&own));
        }
        // Programs, and the checker, ask for the device's only to learn what it can do.
        if !room.is_null() && query != CL_DEVICE_VERSION {
            self.is_read.store(true, Relaxed);
        }
        Some(call.answer(&tagged))
    }
}
