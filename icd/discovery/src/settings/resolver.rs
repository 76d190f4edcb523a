//! Which of several values for a setting wins.

use std::ffi::{OsStr, OsString};

use super::file::Contents;
use super::origin::{Complaint, Malformed, Origin, SettingValue};
use super::values::Parsed;

/// The environment, then each file in the order added. The first well-formed value wins.
pub(super) struct Resolver<'a> {
    variable: &'a dyn Fn(&str) -> Option<OsString>,
    files: Contents,
    pub(super) malformed: Vec<Malformed>,
    pub(super) in_force: Vec<SettingValue>,
    pub(super) complaints: Vec<Complaint>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(variable: &'a dyn Fn(&str) -> Option<OsString>) -> Self {
        let (files, malformed, in_force, complaints) = Default::default();
        Self { variable, files, malformed, in_force, complaints }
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
        self.take_with(name, parse)
    }

    /// As [`Self::take`], which has one copy of this code for each type and not for each parser.
    pub(super) fn take_with<T>(
        &mut self,
        name: &'static str,
        parse: impl Fn(&OsStr) -> Parsed<T>,
    ) -> Option<T> {
        for given in self.values_for(name) {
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
                self.in_force.push(SettingValue { name: "disabled", text, origin });
                disabled.push(switch.driver.clone());
            }
        }
        disabled
    }

    pub(super) fn was_refused(&self, name: &str) -> bool {
        self.malformed.iter().any(|malformed| malformed.value.name == name)
    }

    pub(super) fn came_from_environment(&self, name: &str) -> bool {
        self.in_force.iter().any(|given| given.name == name && given.origin == Origin::Environment)
    }

    /// An empty variable counts as unset.
    #[inline(never)]
    fn values_for(&self, name: &'static str) -> Vec<SettingValue> {
        let text = (self.variable)(name).filter(|text| !text.is_empty());
        let variable = text.map(|text| SettingValue { name, text, origin: Origin::Environment });
        let in_files = self.files.values.iter().filter(|given| given.name == name).cloned();
        variable.into_iter().chain(in_files).collect()
    }

    fn refuse(&mut self, value: SettingValue, expected: &'static str) {
        let malformed = Malformed { value, expected };
        self.complaints.push(malformed.complaint());
        self.malformed.push(malformed);
    }
}
