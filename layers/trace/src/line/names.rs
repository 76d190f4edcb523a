//! What a line calls the objects of a running program.

use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::cl::CL_DEVICE_NAME;
use clmux_kit::{Call, Device, Driver, Kernel, Kind, Param};
use clmux_state::Parameter;

use super::writer::Naming;
use crate::records::{State, Tracked};

/// The names of the live objects, and of those that a call has just released.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub(crate) state: &'a State,
    pub(crate) driver: Driver,
    pub(crate) changed: &'a [Tracked],
    /// Whether to say which device is meant, where the program first gets one.
    pub(crate) shows_devices: bool,
}

impl Naming for Names<'_> {
    fn push_name(
        &self,
        text: &mut String,
        kind: Option<Kind>,
        address: usize,
        is_new: bool,
    ) -> bool {
        let is_it = |it: &&Tracked| {
            it.handle.address() == address && kind.is_none_or(|kind| kind == it.kind)
        };
        let changed = self.changed.iter().find(is_it).cloned();
        let live = || {
            kind.map_or_else(
                || self.state.objects.at(address),
                |kind| self.state.objects.of_kind_at(kind, address),
            )
        };
        let Some(object) = changed.or_else(live) else { return false };
        text.push_str(object.kind.prefix());
        text.push_str(itoa::Buffer::new().format(object.number));
        if let Some(label) = &object.label {
            _ = write!(text, "<{}>", label.escape_debug());
        }
        if object.kind == Kind::Device
            && is_new
            && self.shows_devices
            && !object.data.own.is_introduced.swap(true, Relaxed)
            && let Ok(name) = self.driver.info_text(object.handle.cast::<Device>(), CL_DEVICE_NAME)
        {
            _ = write!(text, "<{}>", name.escape_debug());
        }
        true
    }

    fn declaration(&self, call: &Call) -> Option<String> {
        if !call.function().name().starts_with("clSetKernelArg") {
            return None;
        }
        let kernel = self.state.get(call.first::<Kernel>()?)?;
        let ask = || Parameter::all_of(self.driver, kernel.handle.cast()).unwrap_or_default();
        let parameter = kernel
            .data
            .own
            .parameters
            .get_or_init(ask)
            .get(call.number(Param::arg_index)? as usize)?;
        Some(parameter.as_ref()?.declaration.clone())
    }
}
