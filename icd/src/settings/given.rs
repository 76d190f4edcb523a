//! Values as users gave them, and which of several wins.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;

use super::file::Contents;
use super::values::Parsed;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Environment,
    File { path: PathBuf, line: Option<usize> },
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Environment => f.write_str("the environment"),
            Self::File { path, line: None } => write!(f, "{}", path.display()),
            Self::File { path, line: Some(line) } => write!(f, "{}, line {line}", path.display()),
        }
    }
}

/// One setting as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    /// The variable's name, also for the same setting in a file; or `disabled`.
    pub name: &'static str,
    pub text: OsString,
    pub origin: Origin,
}

/// Something that was ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    pub origin: Origin,
    pub problem: String,
}

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.problem)
    }
}

/// The environment, then each file in the order added. The first well-formed value wins.
pub(super) struct Offers<'a> {
    variable: &'a dyn Fn(&str) -> Option<OsString>,
    files: Contents,
    refused: Vec<&'static str>,
    pub(super) in_force: Vec<Given>,
    pub(super) complaints: Vec<Complaint>,
}

impl<'a> Offers<'a> {
    pub(super) fn new(variable: &'a dyn Fn(&str) -> Option<OsString>) -> Self {
        let (files, refused, in_force, complaints) = Default::default();
        Self { variable, files, refused, in_force, complaints }
    }

    pub(super) fn add_file(&mut self, file: Contents) {
        self.files.values.extend(file.values);
        self.files.switches.extend(file.switches);
        self.complaints.extend(file.complaints);
    }

    pub(super) fn take<T>(
        &mut self,
        name: &'static str,
        parse: fn(&OsStr) -> Parsed<T>,
    ) -> Option<T> {
        for given in self.offered(name) {
            match parse(&given.text) {
                Ok(value) => {
                    self.in_force.push(given);
                    return Some(value);
                }
                Err(expected) => self.refuse(given, expected),
            }
        }
        None
    }

    /// The drivers for which the first word in any file is "off".
    pub(super) fn take_disabled(&mut self) -> Vec<String> {
        let mut disabled = Vec::new();
        for (index, switch) in self.files.switches.iter().enumerate() {
            let earlier = &self.files.switches[..index];
            if !switch.enabled && !earlier.iter().any(|other| other.driver == switch.driver) {
                let (text, origin) = (switch.driver.clone().into(), switch.origin.clone());
                self.in_force.push(Given { name: "disabled", text, origin });
                disabled.push(switch.driver.clone());
            }
        }
        disabled
    }

    pub(super) fn was_refused(&self, name: &str) -> bool {
        self.refused.contains(&name)
    }

    pub(super) fn came_from_environment(&self, name: &str) -> bool {
        self.in_force.iter().any(|given| given.name == name && given.origin == Origin::Environment)
    }

    /// An empty variable counts as unset.
    #[inline(never)]
    fn offered(&self, name: &'static str) -> Vec<Given> {
        let text = (self.variable)(name).filter(|text| !text.is_empty());
        let variable = text.map(|text| Given { name, text, origin: Origin::Environment });
        let in_files = self.files.values.iter().filter(|given| given.name == name).cloned();
        variable.into_iter().chain(in_files).collect()
    }

    fn refuse(&mut self, Given { name, text, origin }: Given, expected: &str) {
        let problem = format!("{name}={} is ignored: expected {expected}", text.display());
        self.complaints.push(Complaint { origin, problem });
        self.refused.push(name);
    }
}
