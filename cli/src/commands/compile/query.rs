//! What the compiler supports.

#![forbid(unsafe_code)]

use std::fmt;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::json;

use crate::ocloc::{Ocloc, is_version};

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

    /// What all of `devices` have. With none, what every device that ocloc knows has.
    fn ask(self, ocloc: &Ocloc, devices: &[String]) -> Result<Vec<Item>> {
        let said = match self.ask_once(ocloc, devices)? {
            Ok(items) => return Ok(items),
            Err(said) => said,
        };
        if devices.is_empty() {
            // ocloc 26.27 counts in the GPUs that it has dropped, and finds nothing in common.
            let names = ocloc.device_names()?;
            let answer = self.ask_once(ocloc, &names)?;
            return answer.map_err(|said| anyhow!(self.no_answer(&said)));
        }
        // It hands a build for such a GPU to the legacy library, but not a query.
        let Some(legacy) = ocloc.legacy() else {
            bail!("{}; {}", self.no_answer(&said), ocloc.known_devices())
        };
        let mut answers = Vec::new();
        for device in devices.chunks(1) {
            let answer = match self.ask_once(ocloc, device)? {
                Err(said) => self.ask_once(legacy, device)?.or(Err(said)),
                answer => answer,
            };
            let unknown =
                |said: String| anyhow!("{}; {}", self.no_answer(&said), ocloc.known_devices());
            answers.push(answer.map_err(unknown)?);
        }
        let mut common = answers.remove(0);
        common.retain(|item| answers.iter().all(|answer| answer.contains(item)));
        Ok(common)
    }

    /// The answer, or else what ocloc said in its place: of an unknown device it complains, and
    /// reports success.
    fn ask_once(self, ocloc: &Ocloc, devices: &[String]) -> Result<Result<Vec<Item>, String>> {
        let (word, list) = (self.word(), devices.join(","));
        let mut words = vec!["query", word];
        if !list.is_empty() {
            words.extend(["-device", &list]);
        }
        let reply = ocloc.run(&words, None)?;
        let said = reply.log.trim();
        if reply.status != 0 {
            // One that knows the query may refuse a malformed device.
            ensure!(
                !devices.is_empty() && ocloc.run(&words[..2], None)?.status == 0,
                "{} refuses the query {word}, for which a newer ocloc is needed; it says {said:?}",
                ocloc.describe()
            );
            return Ok(Err(said.into()));
        }
        // ocloc gives the profile without a look at the devices.
        if self == Self::Profile
            && !devices.is_empty()
            && let Err(said) = Self::Versions.ask_once(ocloc, devices)?
        {
            return Ok(Err(said));
        }
        Ok(self.answer_in(said).ok_or_else(|| said.into()))
    }

    /// The answer is the last line. ocloc's own remarks come before it.
    fn answer_in(self, log: &str) -> Option<Vec<Item>> {
        let items = parse(log.lines().last().unwrap_or_default())?;
        let fits = match self {
            Self::Profile => {
                matches!(&items[..], [Item { name, version: None }] if name.ends_with("_PROFILE"))
            }
            _ => items.iter().all(|item| item.version.is_some()),
        };
        fits.then_some(items)
    }

    fn no_answer(self, said: &str) -> String {
        format!("ocloc gave no answer to {}; it says {said:?}", self.word())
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
        fn remarks_before_an_answer_are_passed_over_and_are_no_answer_alone(
            remarks in vec("[A-Z][a-z]{1,8}( [a-z0-9:.]{1,8}){1,5}", 1..4),
        ) {
            let remarks = remarks.join("\n");
            let answer = Query::Features.answer_in(&format!("{remarks}\na:1.0.0"));
            prop_assert_eq!(answer, parse("a:1.0.0"));
            prop_assert_eq!(Query::Features.answer_in(&remarks), None);
            prop_assert_eq!(Query::Profile.answer_in(&remarks), None);
        }

        #[test]
        fn no_text_gives_a_name_that_is_empty_or_holds_a_quote(text in "[a1.:\" é\n]{0,30}") {
            for item in parse(&text).unwrap_or_default() {
                prop_assert!(!item.name.is_empty() && !item.name.contains('"'));
            }
        }
    }
}
