//! A build's options, parted into those for the preprocessor and the rest.

use serde::{Deserialize, Serialize};

use crate::request::Reason;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// Each `-DNAME=VALUE` and `-UNAME`, as one word.
    pub definitions: Vec<String>,
    /// Those of `-I`.
    pub folders: Vec<String>,
    /// What the checked source is built with.
    pub others: Vec<String>,
}

impl Options {
    /// Drivers agree on quotes around a folder, and on no others.
    pub fn parse(text: &str) -> Result<Self, Reason> {
        let (mut options, mut words) = (Self::default(), words_of(text)?.into_iter());
        while let Some(word) = words.next() {
            let (flag, rest) = word.split_at_checked(2).unwrap_or((word, ""));
            let mut value = || if rest.is_empty() { words.next() } else { Some(rest) };
            match flag {
                "-I" => options.folders.push(value().ok_or(Reason::Options)?.replace('"', "")),
                "-D" | "-U" => {
                    let value = value().filter(|it| !it.contains(['"', '\'', '\\']));
                    options.definitions.push(format!("{flag}{}", value.ok_or(Reason::Options)?));
                }
                // With `-s`, Intel's driver takes the source from a file.
                _ if ["-include", "-imacros", "-isystem", "-iquote", "-x", "-s"]
                    .contains(&word) =>
                {
                    return Err(Reason::Options);
                }
                _ if word == "-Werror" => {}
                _ => options.others.push(word.replace('"', "")),
            }
        }
        Ok(options)
    }

    /// The `CL2.0` of `-cl-std=CL2.0`.
    pub fn language(&self) -> Option<&str> {
        self.others.iter().rev().find_map(|option| option.strip_prefix("-cl-std="))
    }

    /// The option by which the compiler may take each number to be finite.
    pub fn assuming_finite(&self) -> Option<&str> {
        self.any_of(["-cl-fast-relaxed-math", "-cl-finite-math-only"])
    }

    /// Whether the order of arithmetic is the compiler's choice, which any change may upset.
    pub fn reorder_arithmetic(&self) -> bool {
        self.any_of(["-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"]).is_some()
    }

    fn any_of(&self, names: [&'static str; 2]) -> Option<&'static str> {
        names.into_iter().find(|name| self.others.iter().any(|option| option == name))
    }
}

/// A word keeps its quotes.
fn words_of(text: &str) -> Result<Vec<&str>, Reason> {
    let mut is_quoted = false;
    let ends_word = |letter: char| {
        is_quoted ^= letter == '"';
        !is_quoted && letter.is_ascii_whitespace()
    };
    let words = text.split(ends_word).filter(|word| !word.is_empty()).collect();
    if is_quoted { Err(Reason::Options) } else { Ok(words) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quotes_are_taken_around_a_folder_and_not_in_a_macro() {
        assert_eq!(Options::parse(r#"-I "my kernels""#).unwrap().folders, ["my kernels"]);
        for text in [r#"-D NAME="a b""#, r"-DNAME=a\ b", r#"-I "open"#, "-D", "-include a.h"] {
            assert_eq!(Options::parse(text), Err(Reason::Options), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn spaces_change_nothing(gap in "[ \t\r\n]{1,3}", inner in " {0,2}", name in "[A-Z]{1,4}") {
            let text = format!("{gap}-D{inner}{name}=1{gap}-Werror -I{inner}é{gap}-cl-std=CL2.0{gap}");
            let options = Options::parse(&text).unwrap();
            prop_assert_eq!(options.language(), Some("CL2.0"));
            prop_assert_eq!(options.definitions, [format!("-D{name}=1")]);
            prop_assert_eq!((options.folders, options.others.len()), (vec!["é".into()], 1));
        }

        #[test]
        fn any_text_gives_options_or_a_reason(text in r#"(-[DIU]|[ "\\=é]|\PC){0,12}"#) {
            if let Ok(options) = Options::parse(&text) {
                prop_assert!(options.definitions.iter().all(|it| it.len() > 2 && !it.contains('"')));
            }
        }
    }
}
