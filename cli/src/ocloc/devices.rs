//! The devices that ocloc knows, from its `ids` command.

#![forbid(unsafe_code)]

use anyhow::Result;

use super::Ocloc;

impl Ocloc {
    /// Every name of a device or a family that this library itself knows.
    pub(crate) fn device_names(&self) -> Result<Vec<String>> {
        Ok(names_in(&self.run(&["ids", "--help"], None)?.log))
    }

    /// What to tell a user who named a device that ocloc does not know.
    pub(crate) fn known_devices(&self) -> String {
        let libraries = [self].into_iter().chain(self.legacy());
        let mut names: Vec<_> = libraries.flat_map(Self::device_names).flatten().collect();
        names.sort();
        names.dedup();
        let mut text = match &names[..] {
            [] => "`ocloc compile --help` lists the devices".into(),
            names => format!("this ocloc knows {}", names.join(", ")),
        };
        if cfg!(unix) && !names.iter().any(|name| name == "skl") {
            text += "; GPUs before tgllp, such as skl, need Intel's legacy packages too (in \
                     Debian, intel-ocloc-legacy and intel-opencl-icd-legacy)";
        }
        text
    }

    /// The number, such as `12.60.7`, of each device that `name` stands for. There are none for an
    /// unknown name, nor for some that a build accepts, such as a PCI ID.
    pub(crate) fn device_numbers(&self, name: &str) -> Result<Vec<String>> {
        let reply = self.run(&["ids", name], None)?;
        match (reply.status, self.legacy()) {
            (0, _) => Ok(numbers_in(&reply.log)),
            (_, Some(legacy)) => legacy.device_numbers(name),
            (_, None) => Ok(Vec::new()),
        }
    }
}

/// Reads `All supported acronyms: dg1, pvc, xe.`
fn names_in(help: &str) -> Vec<String> {
    let list = help.lines().find_map(|line| line.strip_prefix("All supported acronyms:"));
    let names = list.unwrap_or_default().split([',', '.', ' ']);
    // ocloc never returns from a list with an empty name.
    names.filter(|name| !name.is_empty()).map(Into::into).collect()
}

fn numbers_in(log: &str) -> Vec<String> {
    log.lines().filter(|line| super::is_version(line)).map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn names_are_read_as_ocloc_writes_them(names in vec("[a-z][a-z0-9-]{0,9}", 0..8)) {
            let help = format!("Some, words.\nAll supported acronyms: {}.\n", names.join(", "));
            prop_assert_eq!(names_in(&help), names);
        }

        #[test]
        fn numbers_are_read_as_ocloc_writes_them(
            numbers in vec(r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]", 0..8),
        ) {
            prop_assert_eq!(numbers_in(&format!("Matched ids:\n{}", numbers.join("\n"))), numbers);
        }
    }
}
