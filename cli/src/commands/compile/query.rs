//! What the compiler supports.

#![forbid(unsafe_code)]

use std::{fmt, iter};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use crate::ocloc::Ocloc;

/// Rises when a field of the JSON output goes, or changes its meaning.
const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Query {
    /// OpenCL extensions, such as cl_khr_fp64
    Extensions,
    /// Optional features of OpenCL C 3.0, such as __opencl_c_images
    Features,
    /// Versions of OpenCL C
    Versions,
    /// FULL_PROFILE or EMBEDDED_PROFILE
    Profile,
}

impl Query {
    fn word(self) -> &'static str {
        match self {
            Self::Extensions => "CL_DEVICE_EXTENSIONS_WITH_VERSION",
            Self::Features => "CL_DEVICE_OPENCL_C_FEATURES",
            Self::Versions => "CL_DEVICE_OPENCL_C_ALL_VERSIONS",
            Self::Profile => "CL_DEVICE_PROFILE",
        }
    }

    /// With several devices, ocloc answers with what all of them have.
    fn ask(self, ocloc: &Ocloc, devices: &[String]) -> Result<Vec<Item>> {
        let (word, devices) = (self.word(), devices.join(","));
        let mut words = vec!["query", word];
        if !devices.is_empty() {
            words.extend(["-device", &devices]);
        }
        let reply = ocloc.run(&words, None)?;
        let said = reply.log.trim();
        ensure!(
            reply.status == 0,
            "{} refuses the query {word}, for which a newer ocloc is needed; it says {said:?}",
            ocloc.describe()
        );
        // Of an unknown device, ocloc complains in place of the answer, and reports success.
        let items = parse(said).filter(|items| match self {
            Self::Profile => matches!(items[..], [Item { version: None, .. }]),
            _ => items.iter().all(|item| item.version.is_some()),
        });
        items.with_context(|| format!("ocloc gave no answer to {word}; it says {said:?}"))
    }
}

pub(super) fn print(query: Query, devices: &[String], as_json: bool) -> Result<()> {
    let items = query.ask(&Ocloc::load()?, devices)?;
    let text = if as_json {
        let all =
            json!({"version": JSON_VERSION, "query": query, "devices": devices, "items": items});
        format!("{all:#}\n")
    } else {
        items.iter().map(|item| format!("{item}\n")).collect()
    };
    Ok(crate::text::print(&text)?)
}

/// Whether `wanted` is in the answer to `query`, or else among the extensions and features.
pub(super) fn has(query: Option<Query>, wanted: &str, devices: &[String]) -> Result<bool> {
    let ocloc = Ocloc::load()?;
    for query in query.map_or(vec![Query::Extensions, Query::Features], |query| vec![query]) {
        // Every version has the same name, so it goes by its number too.
        let is_wanted = |item: &Item| {
            item.name.eq_ignore_ascii_case(wanted)
                || query == Query::Versions && item.has_version(wanted)
        };
        if query.ask(&ocloc, devices)?.iter().any(is_wanted) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[derive(Debug, PartialEq, Serialize)]
struct Item {
    name: String,
    /// `MAJOR.MINOR.PATCH`. A profile has none.
    version: Option<String>,
}

impl Item {
    fn has_version(&self, wanted: &str) -> bool {
        self.version.as_ref().is_some_and(|version| {
            version == wanted || version.rsplit_once('.').is_some_and(|(short, _)| short == wanted)
        })
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

/// Reads `cl_khr_fp64:1.0.0 "OpenCL C":1.2.0 FULL_PROFILE`.
fn parse(text: &str) -> Option<Vec<Item>> {
    let mut is_quoted = false;
    let words = text.split(|character: char| {
        is_quoted ^= character == '"';
        character.is_whitespace() && !is_quoted
    });
    words.filter(|word| !word.is_empty()).map(parse_item).collect()
}

fn parse_item(word: &str) -> Option<Item> {
    let (name, version) = word.rsplit_once(':').map_or((word, None), |(n, v)| (n, Some(v)));
    let name = name.strip_prefix('"').map_or(Some(name), |rest| rest.strip_suffix('"'))?;
    let is_name = !name.is_empty() && !name.contains(|c: char| c == '"' || c.is_control());
    let is_version = |version: &str| {
        version.split('.').map(|number| number.parse::<u32>().is_ok()).eq(iter::repeat_n(true, 3))
    };
    (is_name && version.is_none_or(is_version))
        .then(|| Item { name: name.into(), version: version.map(Into::into) })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_malformed_item_spoils_the_answer() {
        for item in ["a:1.0", "a:1.0.x", "a:", ":1.0.0", r#""a b:1.0.0"#, r#"a"b":1.0.0"#, "a\x1b"]
        {
            assert_eq!(parse(&format!("good:1.0.0 {item}")), None, "{item}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn items_are_read_as_ocloc_writes_them(
            items in vec(("[a-zA-Z_][a-zA-Z0-9_ ]{0,20}", r"[0-9]{1,3}\.[0-9]\.[0-9]"), 0..8),
            gap in "[ \r\n]{1,3}",
        ) {
            let write = |(name, version): &(String, String)| {
                let quote = if name.contains(' ') { "\"" } else { "" };
                format!("{quote}{name}{quote}:{version}{gap}")
            };
            let text: String = items.iter().map(write).collect();
            let items = items.into_iter().map(|(name, version)| Item { name, version: Some(version) });
            prop_assert_eq!(parse(&text), Some(items.collect()));
        }

        #[test]
        fn no_text_gives_a_name_that_is_empty_or_holds_a_quote(text in "[a1.:\" é\n]{0,30}") {
            for item in parse(&text).unwrap_or_default() {
                prop_assert!(!item.name.is_empty() && !item.name.contains('"'));
            }
        }
    }
}
