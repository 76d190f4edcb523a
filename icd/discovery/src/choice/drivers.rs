//! `CLMUX_DRIVERS`, and drivers disabled by name.

use super::terms::{Pattern, Term, parse_terms, rank};
use crate::platform::DriverName;
use crate::rejection::Rejection;

fn is_match(name: &DriverName, pattern: &Pattern) -> bool {
    pattern.matches(name.as_str())
        || name.alias().is_some_and(|alias| pattern.is(alias))
        || name.with_lib().is_some_and(|name| pattern.matches(&name))
}

#[derive(Clone, Debug, Default)]
pub struct DriverChoice {
    terms: Vec<Term<Pattern>>,
    /// In lower case.
    disabled: Vec<String>,
    /// Whether a driver that the list asks for, other than by `*`, is used though it is disabled.
    overrules: bool,
}

impl DriverChoice {
    /// The error says what was expected.
    pub fn parse(list: &str) -> Result<Self, &'static str> {
        let terms =
            parse_terms(list, |text| Ok(Pattern::new(if text == "all" { "*" } else { text })))?;
        Ok(Self { terms, ..Self::default() })
    }

    pub(crate) fn disabling(self, disabled: Vec<String>, overrules: bool) -> Self {
        Self { disabled, overrules, ..self }
    }

    /// The driver's place in the order; a lower one goes first.
    pub fn rank(&self, name: &DriverName) -> Result<usize, Rejection> {
        let rank =
            rank(&self.terms, |pattern| is_match(name, pattern)).ok_or(Rejection::LeftOut)?;
        let names_it = |term: &Term<Pattern>| {
            !term.excludes && !term.selector.matches("") && is_match(name, &term.selector)
        };
        let asked_for = self.overrules && self.terms.iter().any(names_it);
        if !asked_for && self.disabled.iter().any(|disabled| name.is(disabled)) {
            return Err(Rejection::Disabled);
        }
        Ok(rank)
    }

    /// Whether the list asks for this driver. An empty one asks for none.
    pub fn includes(&self, name: &DriverName) -> bool {
        !self.terms.is_empty() && self.rank(name).is_ok()
    }

    /// The patterns that match none of `names`.
    pub fn unmatched<'a>(&'a self, names: &'a [&DriverName]) -> impl Iterator<Item = &'a str> {
        let idle = |term: &&Term<Pattern>| !names.iter().any(|name| is_match(name, &term.selector));
        self.terms.iter().filter(idle).map(|term| term.text.as_str())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;

    use super::*;

    fn rank(list: &str, name: &str) -> Option<usize> {
        DriverChoice::parse(list).unwrap().rank(&DriverName::new(name)).ok()
    }

    #[test]
    fn the_list_gives_the_order_and_exclusion_wins() {
        assert_eq!(rank("pocl,nvidia*", "NVIDIA-open"), Some(1));
        assert_eq!(rank("pocl,nvidia*", "pocl2"), None);
        assert_eq!(rank("!rusticl", "pocl"), Some(0));
        assert_eq!(rank("*,!rusticl", "rusticl"), None);
        assert_eq!(rank("pocl,all", "intel"), Some(1));
        assert!(DriverChoice::parse("pocl,!").is_err());
    }

    #[test]
    fn only_a_pattern_that_singles_a_driver_out_overrules_its_disabling() {
        let is_used = |list| {
            let choice = DriverChoice::parse(list).unwrap().disabling(vec!["bad".into()], true);
            choice.rank(&DriverName::new("bad")).is_ok()
        };
        assert_eq!(["bad", "b*", "*,bad"].map(is_used), [true; 3]);
        assert_eq!(["*", "all", "pocl,**", "!pocl"].map(is_used), [false; 4]);
    }

    #[test]
    fn a_library_is_named_by_its_stem() {
        let name = |library| DriverName::of_library(Path::new(library));
        assert_eq!(name("/x/libpocl.so.2.10.0").as_str(), "pocl");
        assert_eq!(name("libnvidia-opencl.so").as_str(), "nvidia-opencl");
        assert_eq!(name("amdocl64.dll").as_str(), "amdocl64");
        assert_eq!(DriverChoice::parse("libpocl").unwrap().rank(&name("libpocl.so")), Ok(0));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn case_spaces_and_stray_commas_change_nothing(
            terms in prop::collection::vec("!?[a-c*?]{1,3}", 0..4),
            name in "[a-c]{1,3}",
        ) {
            let messy = format!(" ,{} ,", terms.join(" ,, ").to_uppercase().replace('!', "! "));
            prop_assert_eq!(rank(&messy, &name), rank(&terms.join(","), &name));
        }

        #[test]
        fn a_pattern_and_its_negation_divide_the_names(pattern in "[a-c*?]{1,4}", name in "[a-c]{1,4}") {
            prop_assert_ne!(rank(&pattern, &name), rank(&format!("!{pattern}"), &name));
        }
    }
}
