//! Call tracing, as a layer on the kit.
//!
//! Lines and the timeline are written as the calls return, so a crash loses none. What the reports
//! need is kept in the kit's journal, from which they are made at exit, or by `clmux trace` for a
//! process that did not get that far.

#![forbid(unsafe_code)]

mod device;
mod line;
mod probe;
mod profile;
mod records;
mod report;
mod settings;
mod text;
mod timeline;
mod tracer;

clmux_kit::export_layer!(tracer::Tracer, "clmux trace");
