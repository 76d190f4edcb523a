//! Which distribution this is.

#![forbid(unsafe_code)]

use std::fs;

/// A field of `/etc/os-release`; empty if there is none.
pub(crate) fn os_release(name: &str) -> String {
    let text = fs::read_to_string("/etc/os-release").unwrap_or_default();
    field(&text, name).unwrap_or_default().to_owned()
}

fn field<'a>(os_release: &'a str, name: &str) -> Option<&'a str> {
    let value = os_release.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim().trim_matches(['"', '\'']))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_field_goes_by_its_whole_name_however_it_is_quoted(
            value in "[a-z]([a-z =]{0,8}[a-z])?",
            quote in "[\"']?",
        ) {
            let text = format!("ID_LIKE=a\nVERSION_ID=1\n#ID=b\nID={quote}{value}{quote}\n");
            prop_assert_eq!(field(&text, "ID"), Some(&*value));
        }
    }
}
