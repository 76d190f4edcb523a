//! The file of `--suppressions`.
//!
//! Each line is `RULES KEY=PATTERN…`, and silences the findings that meet all of its conditions.

use std::fs;
use std::path::Path;

use wildmatch::WildMatch;

use crate::rule::{Rule, RuleSet};

/// One line of such a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Suppression {
    /// As in `clmux.supp:3`.
    pub place: String,
    /// `None` for any.
    rules: Option<RuleSet>,
    conditions: Vec<(Key, WildMatch)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Key {
    Kernel,
    Function,
    File,
    Library,
}

const KEYS: [(&str, Key); 4] = [
    ("kernel", Key::Kernel),
    ("function", Key::Function),
    ("file", Key::File),
    ("library", Key::Library),
];

/// A finding, as far as a suppression looks at it.
pub struct Subject<'a> {
    pub rule: Rule,
    pub kernel: Option<&'a str>,
    pub stack: &'a [SuspectFrame<'a>],
}

#[derive(Clone, Copy, Default)]
pub struct SuspectFrame<'a> {
    pub function: Option<&'a str>,
    pub file: Option<&'a Path>,
    pub module: Option<&'a Path>,
    pub is_users: bool,
}

impl Suppression {
    /// The error names the file, and the line if it has one.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, String> {
        let cannot_read = |reason: String| format!("cannot read {}: {reason}", path.display());
        // Each process of the program reads it anew, and a pipe can be read only once.
        if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
            return Err(cannot_read("it is not a regular file".into()));
        }
        let bytes = fs::read(path).map_err(|error| cannot_read(error.to_string()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::parse_all(&name, &String::from_utf8_lossy(&bytes))
            .map_err(|(line, reason)| format!("{}:{line}: {reason}", path.display()))
    }

    fn parse_all(name: &str, text: &str) -> Result<Vec<Self>, (usize, String)> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut all = Vec::new();
        for (number, line) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
            if line.contains('\0') {
                return Err((number, "this is not UTF-8 text; save the file as that".into()));
            }
            if !is_end(line) {
                let place = format!("{}:{number}", name.escape_debug());
                all.push(Self::parse(place, line).map_err(|reason| (number, reason))?);
            }
        }
        Ok(all)
    }

    fn parse(place: String, line: &str) -> Result<Self, String> {
        let (names, mut rest) = split_rules(line);
        let rules = match names.trim() {
            "*" => None,
            names => Some(RuleSet::parse(names)?),
        };
        if rules == Some(RuleSet::default()) {
            return Err("expected a rule or `*` first, as in `possible-race kernel=blur`".into());
        }
        let mut conditions = Vec::new();
        while !is_end(rest) {
            let Some((name, after)) = rest.split_once('=') else {
                return Err(format!(
                    "expected KEY=PATTERN, not {rest:?}; quote a pattern that has spaces"
                ));
            };
            let Some(&(_, key)) = KEYS.iter().find(|(it, _)| it.eq_ignore_ascii_case(name.trim()))
            else {
                return Err(format!(
                    "there is no key {:?}, but kernel, function, file and library",
                    name.trim()
                ));
            };
            let (pattern, after) = split_pattern(after.trim_start())?;
            conditions.push((key, WildMatch::new_case_insensitive(&pattern.replace('\\', "/"))));
            rest = after.trim_start();
        }
        if rules.is_none() && conditions.is_empty() {
            return Err("`*` alone would silence everything; add a KEY=PATTERN".into());
        }
        Ok(Self { place, rules, conditions })
    }

    pub fn has_rule(&self, rule: Rule) -> bool {
        self.rules.is_none_or(|rules| rules.contains(rule))
    }

    pub fn silences(&self, subject: &Subject<'_>) -> bool {
        let frames = || subject.stack.iter();
        let is_met = |(key, pattern): &(Key, WildMatch)| match key {
            Key::Kernel => subject.kernel.is_some_and(|name| pattern.matches(name)),
            Key::Function => {
                frames().filter_map(|it| it.function).any(|it| is_function(pattern, it))
            }
            Key::File => frames().filter_map(|it| it.file).any(|it| is_file(pattern, it)),
            Key::Library => frames().any(|frame| is_library(pattern, frame)),
        };
        self.has_rule(subject.rule) && self.conditions.iter().all(is_met)
    }
}

fn is_end(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with('#')
}

/// The rules end where the first key or a comment begins.
fn split_rules(line: &str) -> (&str, &str) {
    match line.find(['=', '#']) {
        Some(at) if line[at..].starts_with('=') => line
            .split_at(line[..at].trim_end().trim_end_matches(|it: char| !it.is_whitespace()).len()),
        _ => (line.split('#').next().unwrap_or(line), ""),
    }
}

fn split_pattern(text: &str) -> Result<(&str, &str), String> {
    let (pattern, rest) = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split_once(quote).ok_or("a quote is not closed")?,
        _ => {
            let (pattern, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            // Taken as it stands, such a pattern would quietly match nothing.
            if pattern.contains(['=', ',', ';', '#', '“', '”', '‘', '’']) {
                return Err(format!(
                    "{pattern:?} is not one pattern; give each its own line, or quote it with \""
                ));
            }
            (pattern, rest)
        }
    };
    match pattern.trim() {
        "" => Err("a pattern is empty".into()),
        pattern if pattern.contains(char::REPLACEMENT_CHARACTER) => {
            Err("this is not UTF-8 text; save the file as that".into())
        }
        pattern => Ok((pattern, rest)),
    }
}

/// With or without its arguments, and the namespaces before it.
fn is_function(pattern: &WildMatch, name: &str) -> bool {
    let bare = name.split('(').next().unwrap_or(name);
    let plain = bare.split('<').next().unwrap_or(bare);
    [name, bare, plain].iter().any(|name| tails(name, &[':', ' ']).any(|it| pattern.matches(it)))
}

/// With any number of the folders before it.
fn is_file(pattern: &WildMatch, file: &Path) -> bool {
    tails(&file.to_string_lossy().replace('\\', "/"), &['/']).any(|it| pattern.matches(it))
}

/// A shared library, with or without its `lib` and `.so.1`, or the folder of a package.
fn is_library(pattern: &WildMatch, frame: &SuspectFrame<'_>) -> bool {
    let name = frame.module.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    if !name.is_empty()
        && [&name, stem, stem.trim_start_matches("lib")].iter().any(|it| pattern.matches(it))
    {
        return true;
    }
    let Some(folder) = frame.file.or(frame.module).and_then(Path::parent) else { return false };
    let is_package = |name: &str| {
        // A crate's folder has its version.
        let unversioned = name.rsplit_once('-').filter(|it| it.1.starts_with(char::is_numeric));
        pattern.matches(name) || unversioned.is_some_and(|it| pattern.matches(it.0))
    };
    !frame.is_users && folder.iter().any(|name| is_package(&name.to_string_lossy()))
}

/// `text`, and what follows each separator in it.
fn tails<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    [text].into_iter().chain(text.match_indices(separators).map(move |(at, _)| &text[at + 1..]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn silences(line: &str) -> bool {
        let frame = |function, file: &'static str, module: &'static str, is_users| SuspectFrame {
            function: Some(function),
            file: Some(file.as_ref()),
            module: Some(module.as_ref()),
            is_users,
        };
        let stack = [
            frame(
                "void fast::run<int>(int)",
                "/r/registry/src/fast-1.2.0/a.h",
                "/lib/libFast.so.1",
                false,
            ),
            frame("app::blur(Image const&)", "/home/app/src/my blur.cpp", "/home/app/viewer", true),
        ];
        let subject = Subject { rule: Rule::Pitch, kernel: Some("scale"), stack: &stack };
        Suppression::parse_all("s", line).unwrap()[0].silences(&subject)
    }

    #[test]
    fn each_key_takes_the_names_that_people_would_write() {
        for condition in [
            "",
            "kernel=sc*",
            "function=blur",
            "function=app::blur",
            "function=run",
            "function=fast::*",
            "file='my blur.cpp'",
            "file=src/*.cpp",
            r"file=src\my*",
            "library=fast",
            "library=libfast.so.1",
            "library=viewer",
            "kernel=scale function=blur",
        ] {
            assert!(silences(&format!("pitch {condition}")), "{condition}");
        }
        for line in [
            "data-race",
            "* kernel=scal",
            "* function=lur",
            "* file=blur.cpp",
            "* library=app",
            "* kernel=scale function=sharpen",
        ] {
            assert!(!silences(line), "{line}");
        }
    }

    #[test]
    fn a_mistake_is_refused_with_its_line() {
        for line in [
            "*",
            "pitsh",
            "kernel=a",
            "pitch kernel",
            "pitch kernel=",
            "pitch kernal=a",
            "pitch kernel=a b",
            "pitch kernel=a,b",
            "pitch file=\"a",
            "pitch kernel:a",
            "pitch kernel= file=a",
            "p\0i\0",
        ] {
            let refusal = Suppression::parse_all("s", &format!("# fine\r\n\r\n{line}"));
            assert_eq!(refusal.map_err(|it| it.0), Err(3), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn case_spaces_and_line_ends_change_nothing(
            text in "\u{feff}?[ \t]{0,2}[pP]itch ?, ?DATA-race[ \t]{1,2}[kK]ernel ?= ?(a\\*|\"a\\*\"|'a\\*') +FILE ?= ?b( | # x=y)?(\n|\r\n|\r| \n\n#\n)?"
        ) {
            let clean = Suppression::parse_all("s", "pitch,data-race kernel=a* file=b");
            prop_assert!(clean.is_ok());
            prop_assert_eq!(Suppression::parse_all("s", &text), clean);
        }

        #[test]
        fn any_text_is_read_or_refused_with_one_of_its_lines(text in "(pitch|kernel|[ =\"'#*,é\u{a0}\n]|\\PC){0,12}") {
            if let Err((line, _)) = Suppression::parse_all("s", &text) {
                prop_assert!((1..=text.split('\n').count()).contains(&line));
            }
        }
    }
}
