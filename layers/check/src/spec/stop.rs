//! Why the rules may not get to the end of a call.
//!
//! A broken condition is a finding in the `RuleContext`, and as a rule the checks go on. They stop
//! only for want of something that the rest of them need. A lone condition that nothing else
//! depends on asks for what it needs with `if let`.

/// The model does not know something, such as an object that was made out of the layer's sight,
/// or what an extension means by a value. Nothing is said of what depends on it.
pub(super) struct Unknown;

pub(super) enum Stop {
    Unknown,
    /// A condition is broken, and there is a finding that says so.
    Broken,
}

impl From<Unknown> for Stop {
    fn from(Unknown: Unknown) -> Self {
        Self::Unknown
    }
}
