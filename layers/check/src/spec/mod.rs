//! The specification's conditions on each call.
//!
//! What can be told from the arguments is told before the driver's turn, since a driver may crash
//! on it or let it through. What only the driver knows is asked after it has refused a call.

mod answers;
mod call_findings;
mod context;
mod handles;
mod kernels;
mod memory;
mod objects;
mod parameters;
mod plan;
mod rules;
mod stop;
mod unseen;

pub(crate) use call_findings::CallFindings;
pub(crate) use context::{Given, RuleContext};
pub(crate) use plan::{HostUse, Plan, Touch};
pub(crate) use rules::examine;
pub(crate) use unseen::UnseenObjects;
