//! Gives a program only `BUDGET_MB` megabytes of buffers, to show how it copes on a smaller card.

#![forbid(unsafe_code)]

use clmux_kit::cl::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use clmux_kit::{Call, Follow, Function, Kind, Layer, Objects, Outcome, Output, Setup, Verdict};
use clmux_kit::{export_layer, settings};

const ALLOCATORS: [Function; 2] =
    [Function::clCreateBuffer, Function::clCreateBufferWithProperties];

struct Budget {
    limit: u64,
    buffers: Objects,
    output: Output,
}

impl Layer for Budget {
    fn start(setup: &mut Setup) -> Result<Self, String> {
        let megabytes = settings::text("BUDGET_MB").and_then(|text| text.parse::<u32>().ok());
        let limit = u64::from(megabytes.ok_or("set BUDGET_MB to a whole number")?) * 1_000_000;
        setup.before(ALLOCATORS);
        let follow = Follow { kinds: |kind| kind == Kind::Mem, sites: true, released: 0 };
        Ok(Self { limit, buffers: Objects::new(setup, follow), output: Output::open(None)? })
    }

    fn before(&self, call: &Call) -> Verdict {
        self.buffers.before(call);
        let Some(wanted) = call.number("size").filter(|_| ALLOCATORS.contains(&call.function()))
        else {
            return Verdict::Forward;
        };
        let mut held = self.buffers.live();
        held.retain(|buffer| ALLOCATORS.contains(&buffer.function));
        if wanted.saturating_add(held.iter().filter_map(|buffer| buffer.size).sum()) <= self.limit {
            return Verdict::Forward;
        }
        let mut report = format!("budget: refused {wanted} bytes at {}\n", call.site());
        for buffer in held {
            if let (Some(size), Some(site)) = (buffer.size, buffer.site) {
                report += &format!("  {buffer} holds {size} bytes, from {site}\n");
            }
        }
        self.output.write(&report);
        Verdict::Refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    }

    fn after(&self, call: &Call, outcome: &Outcome) {
        self.buffers.after(call, outcome, |_| ());
    }
}

export_layer!(Budget, "budget");
