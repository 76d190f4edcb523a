//! Call tracing, as an ordinary OpenCL layer.
