//! A layer that makes the mistake which `MISTAKE` names, for the tests to see from outside.

#![forbid(unsafe_code)]

use clmux_kit::args::{
    Args, BuildProgram, CreateContextFromType, CreateUserEvent, GetMemObjectInfo,
};
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Context, Event, Function, Handle, In, Item, Journal, Layer, Mem};
use clmux_kit::{Outcome, Properties, Queue, Retained, Setup, Staging, Verdict};
use clmux_kit::{export_layer, settings};

const SIZE: usize = 1 << 20;
const NUMBER: u32 = 1;

struct Careless(String);

impl Layer for Careless {
    fn start(setup: &mut Setup) -> Result<Self, String> {
        let mistake = settings::text("MISTAKE").unwrap_or_default();
        setup.journal().allocate(NUMBER, 1).store(&[42]);
        if mistake != "unchosen" {
            setup.before([Function::clReleaseMemObject]);
            setup.intercept(Function::all());
        }
        Ok(Self(mistake))
    }

    fn before(&self, call: &Call) -> Verdict {
        if self.0 == "early" {
            call.forward();
        }
        Verdict::Forward
    }

    fn intercept(&self, call: &Call) -> Outcome {
        let driver = call.driver();
        match (&*self.0, call.args()) {
            ("typo", Args::CreateBuffer(_)) => {
                assert_eq!(call.number("offset"), None);
                call.number("sise");
            }
            ("staging" | "pinned", Args::EnqueueMigrateMemObjects(args)) => {
                let (queue, buffer) = (args.command_queue, args.mem_objects.get(0).unwrap());
                let context = driver.info(queue, CL_QUEUE_CONTEXT).unwrap();
                let staging = match &*self.0 {
                    "pinned" => Staging::pinned(driver, context, queue, SIZE),
                    _ => Staging::new(driver, SIZE),
                };
                let (staging, after) = (staging.unwrap(), call.wait_list().unwrap());
                let _read = staging.read(0, queue, (buffer, 0, SIZE), &after).unwrap();
                eprintln!("copied: {}", staging.copy(0, &mut [0]));
            }
            ("handles", Args::Finish(args)) => {
                let queue = args.command_queue;
                let number = In::from(usize::bytes_of(&[8])).handle().unwrap();
                let casts: [Mem; 2] = [number.cast(), Handle::from(queue).cast()];
                let answers = [CL_QUEUE_PROPERTIES, CL_QUEUE_CONTEXT]
                    .map(|name| driver.info::<Mem>(queue, name));
                assert_eq!(Handle::from(queue).cast::<Queue>(), queue);
                assert!(driver.info::<Context>(queue, CL_QUEUE_CONTEXT).is_ok());
                eprintln!("{:?} {answers:?}", casts.map(Mem::address));
            }
            ("binaries", Args::GetProgramInfo(args)) if args.param_name == CL_PROGRAM_BINARIES => {
                eprintln!("written: {}", args.param_value.write(usize::bytes_of(&[8])));
            }
            ("whole", Args::GetProgramInfo(args)) if args.param_name == CL_PROGRAM_BINARIES => {
                eprintln!("{:?}", call.whole_answer());
            }
            ("elsewhere", Args::GetMemObjectInfo(args)) => {
                let mut room = [0; 8];
                call.forward_with(GetMemObjectInfo {
                    param_value: room.as_mut_slice().into(),
                    ..args
                });
                panic!("before it answers");
            }
            ("user_data", Args::BuildProgram(args)) => {
                return call.forward_with(BuildProgram { user_data: Address::from(8), ..args });
            }
            ("properties", Args::CreateContextFromType(args)) => {
                let list = [CL_CONTEXT_PLATFORM as usize, 8, 0];
                let properties = Properties::new(&list);
                return call.forward_with(CreateContextFromType { properties, ..args });
            }
            ("twice", Args::ReleaseMemObject(_)) => _ = call.forward(),
            ("kind", Args::CreateBuffer(args)) => {
                let made = driver.create(CreateUserEvent { context: args.context });
                let event: Retained<Event> = made.unwrap();
                return Outcome::created(event);
            }
            ("impatient", Args::EnqueueReadBuffer(_)) => {
                return call.forward_without_blocking(|_| {});
            }
            ("failing", Args::EnqueueReadBuffer(_)) => {
                return call.forward_without_blocking(|_| panic!("while it waits"));
            }
            _ => {}
        }
        call.forward()
    }

    fn post_mortem(journal: &'static Journal) -> bool {
        let [number] = journal.blocks(NUMBER)[0].load();
        eprintln!("careless: the journal holds {number}");
        true
    }
}

export_layer!(Careless, "careless");
