//! One call of the program's.

mod forward;
mod inspect;
mod state;

pub use forward::EventCallback;
pub use state::Call;
