//! Advice for the user, from the doctor and after an install.

/// What to do about something.
pub(crate) struct Remedy {
    pub(crate) advice: String,
    /// A line that is safe to paste into the system's shell.
    pub(crate) command: Option<String>,
}

impl Remedy {
    pub(crate) fn new(advice: impl Into<String>, command: impl Into<Option<String>>) -> Self {
        Self { advice: advice.into(), command: command.into() }
    }
}
