//! clmux as a shared library. Each export chooses a table and makes one call through it.

#![allow(non_snake_case, reason = "OpenCL's own names")]

#[rustfmt::skip]
mod generated {
    mod exports;
}

// The unwinder, linked in: loading libgcc_s takes longer than loading all of this library.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}
