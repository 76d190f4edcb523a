//! Contexts and queues.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use clmux_kit::cl::*;
use clmux_kit::{Device, Driver};

use super::device::Limits;
use super::request::QueueRequest;

pub struct Context {
    pub devices: Vec<Arc<Limits>>,
    /// The device of its first queue.
    first_used: OnceLock<Device>,
    uses_several_devices: AtomicBool,
}

pub struct Queue {
    pub device: Arc<Limits>,
    pub request: QueueRequest,
    /// OpenCL 1.0 lets a program change them.
    properties: AtomicU64,
}

impl Context {
    pub(crate) fn of(driver: Driver, context: clmux_kit::Context) -> Option<Self> {
        let devices = driver.info_list::<Device>(context, CL_CONTEXT_DEVICES).ok()?;
        let devices = devices.into_iter().map(|device| Limits::of(driver, device).into()).collect();
        Some(Self { devices, first_used: OnceLock::new(), uses_several_devices: false.into() })
    }

    /// Whether it has had queues on more than one.
    pub fn uses_several_devices(&self) -> bool {
        self.uses_several_devices.load(Relaxed)
    }
}

impl Queue {
    /// `context` is `None` for one that was made out of the layer's sight.
    pub(crate) fn new(driver: Driver, request: QueueRequest, context: Option<&Context>) -> Self {
        let device = request.device;
        if let Some(context) = context
            && *context.first_used.get_or_init(|| device) != device
        {
            context.uses_several_devices.store(true, Relaxed);
        }
        let known = context.and_then(|it| it.devices.iter().find(|limits| limits.device == device));
        let device = known.cloned().unwrap_or_else(|| Limits::of(driver, device).into());
        Self { device, properties: request.flags.into(), request }
    }

    /// Those that the program has asked for, whatever a layer has told the driver.
    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Relaxed)
    }

    pub fn has(&self, property: cl_command_queue_properties) -> bool {
        self.properties() & property != 0
    }

    pub fn is_in_order(&self) -> bool {
        !self.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    }

    /// Whether each command has ended when its call returns.
    pub fn runs_in_caller(&self) -> bool {
        self.has(CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL)
            && self.device.has_extension("cl_intel_exec_by_local_thread")
    }

    pub(crate) fn switch(&self, properties: cl_command_queue_properties, is_on: bool) {
        match is_on {
            true => self.properties.fetch_or(properties, Relaxed),
            false => self.properties.fetch_and(!properties, Relaxed),
        };
    }
}
