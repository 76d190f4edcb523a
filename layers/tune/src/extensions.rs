//! `CLMUX_HIDE_EXTENSIONS`: taking extensions out of the lists.

use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Call, Function, Outcome, Setup, settings};
use wildmatch::WildMatch;

pub(crate) struct HiddenExtensions {
    hidden: Vec<WildMatch>,
    /// The patterns that came after a `!`.
    spared: Vec<WildMatch>,
}

impl HiddenExtensions {
    pub(crate) fn new(setup: &mut Setup, list: &str) -> Self {
        setup.intercept([Function::clGetPlatformInfo, Function::clGetDeviceInfo]);
        Self::of(list)
    }

    fn of(list: &str) -> Self {
        let items = || settings::items(list);
        Self {
            hidden: items().filter(|it| !it.starts_with('!')).map(WildMatch::new).collect(),
            spared: items().filter_map(|it| it.strip_prefix('!')).map(WildMatch::new).collect(),
        }
    }

    pub(crate) fn intercept(&self, call: &Call) -> Option<Outcome> {
        let (query, as_text, with_versions) = match call.args() {
            Args::GetPlatformInfo(args) => {
                (args.param_name, CL_PLATFORM_EXTENSIONS, CL_PLATFORM_EXTENSIONS_WITH_VERSION)
            }
            Args::GetDeviceInfo(args) => {
                (args.param_name, CL_DEVICE_EXTENSIONS, CL_DEVICE_EXTENSIONS_WITH_VERSION)
            }
            _ => return None,
        };
        (query == as_text || query == with_versions).then(|| match call.whole_answer() {
            Ok(list) if query == as_text => call.answer(&self.text_without(&list)),
            Ok(list) => call.answer(&self.entries_without(&list)),
            Err(status) => Outcome::status(status),
        })
    }

    fn hides(&self, name: &[u8]) -> bool {
        let name = String::from_utf8_lossy(name).to_ascii_lowercase();
        let is_among = |patterns: &[WildMatch]| patterns.iter().any(|it| it.matches(&name));
        (self.hidden.is_empty() || is_among(&self.hidden)) && !is_among(&self.spared)
    }

    /// Each name keeps the spaces after it, since some programs search for `"name "`.
    fn text_without(&self, list: &[u8]) -> Vec<u8> {
        let names = up_to_nul(list).split_inclusive(u8::is_ascii_whitespace);
        let mut is_kept = true;
        let kept = names.filter(|name| {
            if !name.trim_ascii().is_empty() {
                is_kept = !self.hides(name.trim_ascii());
            }
            is_kept
        });
        kept.flatten().copied().chain([0]).collect()
    }

    /// For an array of `cl_name_version`.
    fn entries_without(&self, list: &[u8]) -> Vec<u8> {
        let entries = list.as_chunks::<{ size_of::<cl_name_version>() }>().0.iter();
        let kept =
            entries.filter(|entry| !self.hides(up_to_nul(&entry[size_of::<cl_version>()..])));
        kept.flatten().copied().collect()
    }
}

fn up_to_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_pattern_takes_whole_names_in_any_case_and_an_exception_wins() {
        let left = |list| HiddenExtensions::of(list).text_without(b"cl_a cl_ab cl_APPLE_b\0");
        assert_eq!(left("cl_a"), b"cl_ab cl_APPLE_b\0");
        assert_eq!(left("cl_apple_*,cl_a?"), b"cl_a \0");
        assert_eq!(left("!cl_ab,*b"), b"cl_a cl_ab \0");
        assert_eq!(left("!cl_ab"), b"cl_ab \0");
        assert_eq!(left("*"), b"\0");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_rest_of_a_list_stays_as_it_was(
            items in prop::collection::vec(("(x|y)_[a-c]{1,3}", " {1,3}"), 0..8)
        ) {
            let joined = |keep: fn(&str) -> bool| {
                let kept = items.iter().filter(|(name, _)| keep(name));
                kept.map(|(name, gap)| format!("{name}{gap}")).collect::<String>() + "\0"
            };
            let left = HiddenExtensions::of("x*").text_without(joined(|_| true).as_bytes());
            prop_assert_eq!(left, joined(|name| name.starts_with('y')).into_bytes());
        }
    }
}
