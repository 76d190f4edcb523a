//! `clmux.toml`. Keys are case-blind, and `-` is as good as `_`.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use clmux_os::is_bare;

use super::controls::{self, Control};
use super::origin::{Complaint, Origin, SettingValue};
use crate::choice::Pattern;
use crate::files::{FileFault, small_file};

pub const FILE_NAME: &str = "clmux.toml";

/// The variables that have a key, beside those of the controls. One string, since an array's
/// pointers would be relocated at every start.
const VARIABLES: &str = "CLMUX_DRIVERS CLMUX_DEVICES CLMUX_BACKEND CLMUX_DEEPBIND CLMUX_LOG \
                         CLMUX_LOG_FILE CLMUX_PROBE CLMUX_PROBE_TIMEOUT";

/// What a file says to one program. Its own section comes before the rest.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Contents {
    pub(super) values: Vec<SettingValue>,
    pub(super) switches: Vec<Switch>,
    pub(super) complaints: Vec<Complaint>,
}

/// A line of an `[enabled]` table.
#[derive(Debug, PartialEq)]
pub(super) struct Switch {
    /// In lower case.
    pub(super) driver: String,
    pub(super) enabled: bool,
    pub(super) origin: Origin,
}

pub(super) fn read(path: &Path, program: &dyn Fn() -> Vec<String>) -> Contents {
    match small_file::read_text(path) {
        Ok(bytes) => parse(path, &String::from_utf8_lossy(&bytes), program),
        Err(FileFault::Absent) => Contents::default(),
        Err(fault) => {
            let origin = Origin::File { path: path.into(), line: None };
            let problem = format!("the file is ignored: {fault}; {}", fault.remedy());
            Contents { complaints: vec![Complaint { origin, problem }], ..Contents::default() }
        }
    }
}

#[cold]
#[inline(never)]
pub(super) fn parse(path: &Path, text: &str, program: &dyn Fn() -> Vec<String>) -> Contents {
    let mut reader = Reader { path, text, contents: Contents::default() };
    match DeTable::parse(text) {
        Ok(document) => reader.document(document.get_ref(), program),
        Err(error) => {
            let offset = error.span().map_or(0, |span| span.start);
            reader.complain(offset, format!("the file is ignored: {}", error.message()));
        }
    }
    reader.contents
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    contents: Contents,
}

/// A key as it is compared, where it stands, and its value.
type Entry<'a> = (String, usize, &'a DeValue<'a>);

fn entries<'a>(table: &'a DeTable<'a>) -> impl Iterator<Item = Entry<'a>> {
    table.iter().map(|(key, value)| {
        (key.get_ref().trim().to_lowercase(), key.span().start, value.get_ref())
    })
}

impl Reader<'_> {
    fn document(&mut self, document: &DeTable<'_>, program: &dyn Fn() -> Vec<String>) {
        let (programs, general): (Vec<_>, _) =
            entries(document).partition(|(key, ..)| key == "program");
        let mut sections: Vec<_> =
            programs.into_iter().flat_map(|entry| self.table(entry)).collect();
        let names = if sections.is_empty() { Vec::new() } else { program() };
        // The first value wins, so the section that fits best goes first.
        sections.sort_by_cached_key(|(name, at, _)| (fit(name, &names), *at));
        for (name, at, section) in sections {
            for entry in self.table((format!("program.{name}"), at, section)) {
                let is_key = |key: &str| key == "enabled" || variable_for(key).is_some();
                if entry.2.is_table() && !is_key(&entry.0) {
                    let whole = dotted(&name, entry.clone());
                    let problem =
                        format!("a name with a dot needs quotes: write [program.\"{whole}\"]");
                    self.complain(entry.1, problem);
                } else {
                    self.entry(entry, fit(&name, &names).is_some());
                }
            }
        }
        for entry in general {
            self.entry(entry, true);
        }
    }

    /// Checks an entry, and keeps it if it `applies` to this program.
    fn entry(&mut self, (key, at, value): Entry<'_>, applies: bool) {
        if key == "enabled" {
            return self.switches((key, at, value), applies);
        }
        let Some(name) = variable_for(&key) else {
            let known = variables().map(key_for).collect::<Vec<_>>().join(", ");
            return self.complain(
                at,
                format!("unknown key `{key}`; the keys are {known}, [enabled] and [program.NAME]"),
            );
        };
        match as_text(value, if name == "CLMUX_BUILD_OPTIONS" { " " } else { "," }) {
            None => self.complain(
                at,
                format!("`{key}` is ignored: it cannot be a value of type {}", value.type_str()),
            ),
            Some(text) if applies => {
                let given =
                    SettingValue { name, text: self.anchored(name, text), origin: self.origin(at) };
                self.contents.values.push(given);
            }
            Some(_) => {}
        }
    }

    fn switches(&mut self, entry: Entry<'_>, applies: bool) {
        for (driver, at, value) in self.table(entry) {
            match value.as_bool() {
                None => self.complain(at, format!("`{driver}` is ignored: expected true or false")),
                Some(enabled) if applies => {
                    self.contents.switches.push(Switch {
                        driver,
                        enabled,
                        origin: self.origin(at),
                    });
                }
                Some(_) => {}
            }
        }
    }

    fn table<'a>(&mut self, (key, at, value): Entry<'a>) -> Vec<Entry<'a>> {
        if !value.is_table() {
            self.complain(at, format!("`{key}` is ignored: expected a table"));
        }
        value.as_table().into_iter().flat_map(entries).collect()
    }

    /// A relative path in the file is relative to the file, not to each program's directory.
    fn anchored(&self, name: &str, text: String) -> OsString {
        let is_path = match name {
            "CLMUX_BACKEND" => !is_bare(Path::new(&text)),
            "CLMUX_KERNELS" => controls::folder(text.as_ref()).is_ok(),
            _ => name == "CLMUX_LOG_FILE",
        };
        match self.path.parent() {
            Some(folder) if is_path && !text.is_empty() => folder.join(text).into(),
            _ => text.into(),
        }
    }

    fn origin(&self, offset: usize) -> Origin {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Origin::File { path: self.path.into(), line: Some(line) }
    }

    fn complain(&mut self, offset: usize, problem: String) {
        self.contents.complaints.push(Complaint { origin: self.origin(offset), problem });
    }
}

fn variables() -> impl Iterator<Item = &'static str> {
    VARIABLES.split(' ').chain(Control::variables())
}

fn key_for(variable: &str) -> String {
    variable["CLMUX_".len()..].to_ascii_lowercase()
}

fn variable_for(key: &str) -> Option<&'static str> {
    let key = key.replace('-', "_");
    variables().find(|variable| key_for(variable) == key)
}

/// How well a section's name fits a program with these `names`; a lower one fits better. A whole
/// name beats a pattern, and then the more particular name wins.
fn fit(section: &str, names: &[String]) -> Option<(bool, usize)> {
    let pattern = Pattern::new(section);
    let is_named = |name: &String| {
        let name = name.to_lowercase();
        pattern.matches(&name)
            || name.strip_suffix(EXE_SUFFIX).is_some_and(|it| pattern.matches(it))
    };
    Some((section.contains(['*', '?']), names.iter().position(is_named)?))
}

/// The name that TOML took apart at its dots.
fn dotted(start: &str, (key, _, value): Entry<'_>) -> String {
    let name = format!("{start}.{key}");
    let mut inner = value.as_table().into_iter().flat_map(entries);
    let next = inner.find(|(key, _, value)| value.is_table() && key != "enabled");
    next.map_or(name.clone(), |next| dotted(&name, next))
}

/// The value as it would stand in a variable.
fn as_text(value: &DeValue<'_>, separator: &str) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.as_str().to_owned()),
        DeValue::Boolean(switch) => Some(switch.to_string()),
        DeValue::Array(items) => {
            let items: Option<Vec<_>> =
                items.iter().map(Spanned::get_ref).map(DeValue::as_str).collect();
            Some(items?.join(separator))
        }
        DeValue::Datetime(_) | DeValue::Table(_) => None,
    }
}
