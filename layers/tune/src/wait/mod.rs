//! `CLMUX_WAIT=sleep`: waiting for the device without spinning.
//!
//! The layer sleeps until the work is done, and then makes the program's own call, which has
//! nothing left to wait for. So results and error codes are the driver's.
//!
//! It polls, since a callback would not do: NVIDIA's driver delivers one up to 20 ms late, from a
//! thread that spins meanwhile.

mod pace;
mod pinned;
mod spinners;
mod waiter;

pub(crate) use waiter::Waiter;
