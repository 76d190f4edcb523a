//! `CLMUX_DEVICE_TYPE`: presenting the devices as another type.

use clmux_kit::args::{Args, CreateContextFromType, GetDeviceIDs};
use clmux_kit::cl::*;
use clmux_kit::{Call, Function, Out, Outcome, Setup};

const KINDS: cl_device_type = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR;

pub(crate) struct DeviceType(cl_device_type);

impl DeviceType {
    pub(crate) fn new(setup: &mut Setup, name: &str) -> Option<Self> {
        use Function::*;
        let presented = match name {
            "gpu" => CL_DEVICE_TYPE_GPU,
            "cpu" => CL_DEVICE_TYPE_CPU,
            "accelerator" => CL_DEVICE_TYPE_ACCELERATOR,
            _ => return None,
        };
        setup.intercept([clGetDeviceIDs, clGetDeviceInfo, clCreateContextFromType]);
        Some(Self(presented))
    }

    pub(crate) fn intercept(&self, call: &Call) -> Option<Outcome> {
        match call.args() {
            Args::GetDeviceIDs(args) if args.device_type & KINDS != 0 => {
                Some(self.list(call, args))
            }
            Args::CreateContextFromType(args) if args.device_type & KINDS != 0 => {
                Some(match self.real(args.device_type) {
                    0 => Outcome::status(CL_DEVICE_NOT_FOUND),
                    device_type => call.forward_with(CreateContextFromType { device_type, ..args }),
                })
            }
            Args::GetDeviceInfo(args) if args.param_name == CL_DEVICE_TYPE => {
                let real: cl_device_type = call.driver().info(args.device, CL_DEVICE_TYPE).ok()?;
                // A custom device cannot do the work of the others.
                (real & KINDS != 0).then(|| call.answer(&self.0.to_ne_bytes()))
            }
            _ => None,
        }
    }

    /// What to ask the driver for, or 0 if no device is presented as what the program wants.
    fn real(&self, wanted: cl_device_type) -> cl_device_type {
        if wanted & self.0 != 0 {
            CL_DEVICE_TYPE_ALL
        } else {
            wanted & (CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CUSTOM)
        }
    }

    fn list(&self, call: &Call, args: GetDeviceIDs<'_>) -> Outcome {
        let is_malformed = match args.devices.is_null() {
            true => args.num_devices.is_null(),
            false => args.num_entries == 0,
        };
        let mut count = 0;
        let num_devices = Out::from(&mut count);
        let counting = GetDeviceIDs { num_entries: 0, devices: Out::NULL, num_devices, ..args };
        if is_malformed
            || !matches!(call.driver().call(counting).status, CL_SUCCESS | CL_DEVICE_NOT_FOUND)
        {
            return call.forward();
        }
        match self.real(args.device_type) {
            0 => {
                args.num_devices.write(&[0]);
                Outcome::status(CL_DEVICE_NOT_FOUND)
            }
            device_type => call.forward_with(GetDeviceIDs { device_type, ..args }),
        }
    }
}
