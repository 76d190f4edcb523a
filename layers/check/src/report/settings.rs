//! What the environment asks of the report.

use std::env;

use clmux_check_rules::{RuleSet, Suppression};
use clmux_kit::settings::{path, switch, text};
use clmux_kit::supervisor;

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) disabled: RuleSet,
    pub(super) suppressions: Vec<Suppression>,
    /// Whether findings that are usually folded are written.
    pub(super) is_verbose: bool,
    pub(super) breaks: bool,
    pub(super) seeks_nan: bool,
    /// `None` with no `clmux check` above the process.
    pub(super) shares_stderr: Option<bool>,
}

impl Settings {
    pub(super) fn read() -> Result<Self, String> {
        let disabled = RuleSet::parse(&text("CLMUX_CHECK_DISABLE").unwrap_or_default());
        let mut suppressions = Vec::new();
        for file in env::split_paths(&path("CLMUX_CHECK_SUPPRESSIONS").unwrap_or_default()) {
            if !file.as_os_str().is_empty() {
                suppressions.extend(Suppression::read_all(&file)?);
            }
        }
        Ok(Self {
            disabled: disabled.map_err(|reason| format!("CLMUX_CHECK_DISABLE: {reason}"))?,
            suppressions,
            is_verbose: switch("CLMUX_CHECK_VERBOSE")?,
            breaks: switch("CLMUX_CHECK_BREAK")?,
            seeks_nan: switch("CLMUX_CHECK_NAN")?,
            shares_stderr: supervisor::shares_stderr(),
        })
    }
}
