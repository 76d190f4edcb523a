//! What the environment asks for.

use std::path::PathBuf;

use clmux_kit::settings::{items, path, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Modes {
    pub(crate) calls: bool,
    pub(crate) errors: bool,
    pub(crate) summary: bool,
    pub(crate) leaks: bool,
    pub(crate) timeline: bool,
}

impl Modes {
    fn parse(list: &str) -> Result<Self, String> {
        let mut modes = Self::default();
        for word in items(list) {
            match word.to_ascii_lowercase().as_str() {
                "calls" => modes.calls = true,
                "errors" => modes.errors = true,
                "summary" => modes.summary = true,
                "leaks" => modes.leaks = true,
                "timeline" => modes.timeline = true,
                _ => {
                    let known = "calls, errors, summary, leaks and timeline";
                    return Err(format!("CLMUX_TRACE has {word:?}, but the modes are {known}"));
                }
            }
        }
        Ok(modes)
    }

    pub(crate) fn time_the_device(self) -> bool {
        self.summary || self.timeline
    }

    /// Whether events are named and counted, which costs more than all else in a launch.
    pub(crate) fn follow_events(self) -> bool {
        self.calls || self.leaks || self.timeline
    }

    /// Whether any output shows a call that failed.
    pub(crate) fn show_failures(self) -> bool {
        self.calls || self.errors || self.summary || self.timeline
    }
}

pub(crate) struct Settings {
    pub(crate) modes: Modes,
    /// Where text goes, if not to stderr.
    pub(crate) file: Option<PathBuf>,
    pub(crate) timeline: Option<PathBuf>,
    /// Where the summary goes as JSON.
    pub(crate) json: Option<PathBuf>,
}

impl Settings {
    pub(crate) fn read() -> Result<Self, String> {
        let (file, timeline) = (path("CLMUX_TRACE_FILE"), path("CLMUX_TRACE_TIMELINE"));
        let mut modes = Modes::parse(&text("CLMUX_TRACE").unwrap_or_default())?;
        if modes.timeline && timeline.is_none() {
            return Err("the timeline needs a file: set CLMUX_TRACE_TIMELINE".into());
        }
        modes.timeline = timeline.is_some();
        let json = path("CLMUX_TRACE_JSON");
        modes.summary |= json.is_some();
        modes.calls |= modes == Modes::default();
        Ok(Self { modes, file, timeline, json })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn case_spaces_and_empty_items_change_nothing(
            list in "([ \t]{0,2}([cC][aA]lls|[lL]ea[kK]s|[sS]ummar[yY]|ERRORS|timeline|)[ \r\n]{0,2},){0,6}"
        ) {
            let has = |word| list.to_lowercase().contains(word);
            let [calls, errors, summary, leaks, timeline] =
                ["calls", "errors", "summary", "leaks", "timeline"].map(has);
            prop_assert_eq!(Modes::parse(&list), Ok(Modes { calls, errors, summary, leaks, timeline }));
        }

        #[test]
        fn another_word_is_named_in_the_refusal(word in "x[^,]{0,8}x") {
            let quoted = format!("{word:?}");
            let refusal = Modes::parse(&format!("calls,{word}")).unwrap_err();
            prop_assert!(refusal.contains(&quoted));
        }
    }
}
