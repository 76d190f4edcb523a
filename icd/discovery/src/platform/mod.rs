//! Platforms and devices: what is known of them, how that is asked, and their order.

mod domains;
mod driver_name;
mod identity;
pub mod order;
pub(crate) mod query;
mod types;

pub use driver_name::DriverName;
pub use identity::{DeviceIdentity, PciAddress, Uuid};
pub use query::sized_text;
pub(crate) use types::Functions;
pub use types::{Device, DriverKind, Extensions, Handle, Platform, PlatformInfo, Precedence};
