//! Running a suite's programs on one driver, with no tool or under one.

use std::ffi::OsStr;

use clmux_tests::{Outcome, Run};

use crate::stage::Stage;

#[derive(Clone, Copy, Debug)]
pub(super) enum Tool {
    None,
    Trace,
    Check,
    Controls,
}

impl Tool {
    /// The arguments of `clmux`. None of them may change a result.
    fn words(self) -> &'static str {
        match self {
            Self::None => "run",
            Self::Trace => {
                "trace --calls --errors --summary --leaks --timeline timeline.json -o trace.txt"
            }
            Self::Check => "check",
            Self::Controls => "run --wait sleep --build-options=-DUNUSED --kernels saved",
        }
    }

    fn layer(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Trace => Some("prefix/lib/libclmux_trace.so"),
            Self::Check => Some("prefix/lib/libclmux_check.so"),
            Self::Controls => Some("prefix/lib/libclmux_tune.so"),
        }
    }
}

/// Its caches, the driver's and the program's, are empty at first and are shared with no other.
pub(super) struct Rig {
    pub(super) stage: Stage,
    tool: Tool,
}

impl Rig {
    pub(super) fn new(driver: &str, tool: Tool) -> Self {
        Self { stage: Stage::ours(&[driver]), tool }
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Run {
        let clmux = self.stage.command(self.stage.sandbox.path("prefix/bin/clmux"));
        let clmux = clmux.without("LD_LIBRARY_PATH").env("RUSTICL_ENABLE", "llvmpipe");
        clmux.logging("info").args(self.tool.words().split(' ')).arg("--").arg(program)
    }

    /// Runs to the end, and requires that our loader did the work, with the tool's layer alone.
    #[track_caller]
    pub(super) fn finish(&self, run: Run) -> Outcome {
        let outcome = self.stage.finish(run);
        match self.tool.layer() {
            Some(layer) => {
                outcome.logs(&["took layer", self.stage.sandbox.path(layer).to_str().unwrap()]);
            }
            None => assert!(!outcome.stderr.contains("took layer"), "{outcome}"),
        }
        outcome
    }
}
