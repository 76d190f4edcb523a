//! One call of the program's.

mod changes;
mod forward;
mod inspect;
mod relay;
mod state;
mod twin;

pub use relay::EventCallback;
pub use state::Call;
pub(crate) use state::Stage;
pub use twin::Twin;
