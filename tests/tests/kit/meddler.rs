//! A layer that does each thing that the kit offers, for the tests to see from outside.

#![forbid(unsafe_code)]

use std::ffi::CString;

use clmux_kit::args::{Args, BuildProgram};
use clmux_kit::cl::*;
use clmux_kit::{Call, Follow, Function, Kind, Layer, Objects, Outcome, Output, Setup};
use clmux_kit::{Param, Verdict, export_layer};

struct Meddler {
    objects: Objects,
    output: Output,
}

impl Layer for Meddler {
    fn start(setup: &mut Setup) -> Result<Self, String> {
        use Function::*;
        setup.intercept([clBuildProgram, clCreateProgramWithSource, clGetDeviceInfo]);
        setup.intercept([clEnqueueReadBuffer, clFlush, clEnqueueNDRangeKernel]);
        setup.before([clSetKernelArg]);
        let objects = Objects::new(setup, Follow { sites: true, released: 2, ..Follow::default() });
        Ok(Self { objects, output: Output::open(None)? })
    }

    fn before(&self, call: &Call) -> Verdict {
        self.objects.before(call);
        if let Args::SetKernelArg(args) = call.args()
            && let Some(mem) = args.arg_value.handle()
            && let Some(gone) = self.objects.released(mem.address())
        {
            let (context, flags) =
                (gone.ancestor(Kind::Context).unwrap(), gone.argument(Param::flags));
            let [made, released] = [gone.site, gone.released_at()].map(Option::unwrap);
            self.output.write(&format!("{gone} of {context}, {flags:?}, {made}, {released}\n"));
            return Verdict::Refuse(CL_INVALID_MEM_OBJECT);
        }
        Verdict::Forward
    }

    fn intercept(&self, call: &Call) -> Outcome {
        match call.args() {
            Args::BuildProgram(args) => {
                let given = args.options.read().unwrap_or_default();
                let options = CString::new([given.as_bytes(), b" -DSTEP=5"].concat()).unwrap();
                call.forward_with(BuildProgram { options: (&*options).into(), ..args })
            }
            Args::CreateProgramWithSource(args) => {
                let Some(source) = args.source() else { return Outcome::status(CL_INVALID_VALUE) };
                let source = String::from_utf8(source).unwrap().replace("-=", "+=");
                call.forward_with_source(&CString::new(source).unwrap())
            }
            Args::GetDeviceInfo(args) if args.param_name == CL_DEVICE_NAME => {
                match call.whole_answer() {
                    Ok(name) => call.answer(&[b"not ", &*name].concat()),
                    Err(status) => Outcome::status(status),
                }
            }
            Args::EnqueueReadBuffer(_) => call.forward_without_blocking(|_| {}),
            Args::EnqueueNDRangeKernel(mut args)
                if args.work_dim == 1 && !args.local_work_size.is_null() =>
            {
                args.work_dim = 3;
                call.forward_with(args)
            }
            Args::Flush(_) => {
                call.forward();
                panic!("after the driver's turn");
            }
            _ => call.forward(),
        }
    }

    fn after(&self, call: &Call, outcome: &Outcome) {
        self.objects.after(call, outcome, |_| ());
    }

    fn finish(&self) {
        self.output.write(&format!("{} objects at the end\n", self.objects.live().len()));
    }
}

export_layer!(Meddler, "meddler");
