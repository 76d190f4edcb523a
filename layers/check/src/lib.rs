//! `clmux check`: a layer that finds a program's OpenCL mistakes. `docs/checking.md` is the guide.
//!
//! Each part builds only on those above it:
//!
//! | part | its job |
//! |---|---|
//! | `order` | which commands are in order |
//! | `report` | writing and counting findings |
//! | `model` | its own part of each object, beside what `clmux_state` knows |
//! | `spec` | the specification's conditions, and the plan of each command |
//! | `schedule` | races, mapped memory, and memory that was never written |
//! | `argument_names` | a build of the layer's own, which describes kernels' arguments |
//! | `guards` | the zones around buffers, and their hiding |
//! | `inside` | checked twins of the program's kernels, which run in their stead |
//! | `callbacks` | which of the program's callbacks are running |
//! | `waits` | what the program has learnt |
//! | `faults` | which kernel a failed wait is due to |
//! | `checker` | the hooks |

#![forbid(unsafe_code)]

mod argument_names;
mod callbacks;
mod checker;
mod faults;
mod guards;
mod inside;
mod model;
mod order;
mod report;
mod schedule;
mod spec;
mod waits;

clmux_kit::export_layer!(checker::Checker, "clmux check");
clmux_kit::export_handle_guard!();
