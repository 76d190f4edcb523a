//! The source and its headers, as the user wrote them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use clmux_check_protocol::{Reason, Request};

/// What clang calls the source that the program passed.
pub(crate) const MAIN: &str = "<stdin>";

/// By the names in clang's line markers.
pub(crate) struct Files(pub(super) BTreeMap<String, String>);

/// `# 12 "common.h" 1`: the next line's number and file, and whether that file begins here.
pub(super) struct Marker {
    pub(super) line: u32,
    pub(super) file: String,
    is_entry: bool,
}

impl Marker {
    pub(super) fn parse(line: &str) -> Option<Self> {
        let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
        let (name, flags) = rest.rsplit_once('"')?;
        let is_entry = flags.split(' ').any(|flag| flag == "1");
        Some(Self { line: number.parse().ok()?, file: unescaped(name), is_entry })
    }
}

/// clang writes each byte beyond ASCII in octal.
fn unescaped(name: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), name);
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let octal = after.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(octal.or(after.bytes().next()));
        rest = after.get(if octal.is_some() { 3 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Files {
    pub(crate) fn of(source: &str) -> Self {
        Self([(MAIN.into(), with_plain_breaks(source))].into())
    }

    /// Those that went into `expanded`.
    pub(crate) fn read(request: &Request, expanded: &str) -> Result<Self, Reason> {
        let mut files = Self::of(&String::from_utf8_lossy(&request.source));
        let folder = Path::new(&request.folder);
        for Marker { file, is_entry, .. } in expanded.lines().filter_map(Marker::parse) {
            if !is_entry || file.starts_with('<') || files.0.contains_key(&file) {
                continue;
            }
            let bytes = fs::read(folder.join(&file)).map_err(|_| Reason::Unparsed)?;
            // Drivers differ in whether the current folder comes before those of `-I`.
            let differs = |other: &String| {
                fs::read(folder.join(other).join(&file)).is_ok_and(|namesake| namesake != bytes)
            };
            if file.starts_with("./") && request.options.folders.iter().any(differs) {
                return Err(Reason::Macros);
            }
            files.0.insert(file, with_plain_breaks(&String::from_utf8_lossy(&bytes)));
        }
        Ok(files)
    }

    pub(crate) fn texts(&self) -> Vec<&str> {
        self.0.values().map(String::as_str).collect()
    }
}

fn with_plain_breaks(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}
