//! The macros of the driver's that a source depends on.
//!
//! Asking the driver takes a build, so only likely names are asked about at first. The checked
//! source has the driver confirm that it lacks the others.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use clmux_check_protocol::{Macro, Macros, Options, Probe, Question, Reason};

use crate::text::{Files, is_name, words};

const LIKELY: [&str; 8] = ["_", "cl_", "CL_", "CLK_", "FP_", "FLT_", "DBL_", "POCL_"];
/// It stands before the name of a macro, in the value that the preprocessor is given for it.
const MARK: &str = "+0*clmux_macro_";

/// The names that a source's conditions test, in any branch.
pub(crate) struct Tested {
    /// With whether the value matters, or only that it is defined.
    names: BTreeMap<String, bool>,
    /// Those that the source defines.
    own: BTreeSet<String>,
    /// Those that the options define.
    given: BTreeSet<String>,
}

impl Tested {
    pub(crate) fn scan(files: &Files, options: &Options) -> Result<Self, Reason> {
        let texts = Vec::from_iter(files.texts().into_iter().map(joined_lines));
        let lines = Vec::from_iter(texts.iter().flat_map(|text| words::directives(text)));
        let given = Vec::from_iter(options.definitions.iter().map(|it| words::all(&it[2..])));
        let (mut bodies, mut conditions) = (HashMap::<&str, Vec<&[&str]>>::new(), Vec::new());
        let mut names = BTreeMap::new();
        for line in &lines {
            match line[..] {
                ["define", name, ref body @ ..] => bodies.entry(name).or_default().push(body),
                ["ifdef" | "ifndef" | "elifdef" | "elifndef", name, ..] if is_name(name) => {
                    _ = names.entry(name.to_owned()).or_insert(false)
                }
                ["if" | "elif", ref condition @ ..] => conditions.push(condition),
                _ => {}
            }
        }
        let own = bodies.keys().map(|name| name.to_string()).collect();
        for (name, body) in given.iter().filter_map(|words| words.split_first()) {
            bodies.entry(name).or_default().push(body);
        }
        while let Some(condition) = conditions.pop() {
            for (index, &name) in condition.iter().enumerate() {
                // The answer would be our compiler's, and not the driver's.
                if name.starts_with("__has_") && name != "__has_include"
                    || name.starts_with("__is_")
                {
                    return Err(Reason::Macros);
                }
                if !is_name(name) || ["defined", "__LINE__", "__VA_ARGS__"].contains(&name) {
                    continue;
                }
                let is_asked = matches!(condition[..index], [.., "defined"] | [.., "defined", "("]);
                let is_called = condition.get(index + 1) == Some(&"(");
                *names.entry(name.to_owned()).or_default() |= !is_asked && !is_called;
                if !is_asked {
                    conditions.extend(bodies.remove(name).unwrap_or_default());
                }
            }
        }
        names.remove("__has_include");
        let given =
            BTreeSet::from_iter(given.iter().filter_map(|it| Some(it.first()?.to_string())));
        // A driver's header comes after the options, and would win.
        names.extend(given.iter().map(|name| (name.clone(), false)));
        Ok(Self { names, own, given })
    }

    /// What is still to be asked, if anything.
    pub(crate) fn probe(&self, known: &Macros, is_thorough: bool) -> Option<Probe> {
        let mut questions = Vec::new();
        for (name, &is_valued) in &self.names {
            let is_likely = LIKELY.iter().any(|start| name.starts_with(start))
                && !self.own.contains(name)
                && !self.given.contains(name);
            // OpenCL C's preprocessor knows it, though it need be no macro.
            let is_likely = is_likely || name == "true" && is_valued;
            let wants_value = match known.get(name) {
                Some(Macro::Defined) if is_valued => true,
                None if is_likely => is_valued,
                None if is_thorough => false,
                _ => continue,
            };
            questions.push(Question { name: name.clone(), wants_value });
        }
        (!questions.is_empty()).then_some(Probe(questions))
    }

    /// A condition that holds if the driver has a macro that it was taken to lack.
    pub(crate) fn guard(&self, known: &Macros) -> Result<String, Reason> {
        if self.given.iter().any(|name| known.get(name).is_some_and(|it| *it != Macro::Undefined)) {
            return Err(Reason::Macros);
        }
        let assumed = self.names.keys().filter(|name| !known.contains_key(*name));
        Ok(assumed.fold("0".into(), |guard, name| guard + " || defined(" + name + ")"))
    }
}

/// The options that give the preprocessor the driver's macros, in forms that [`restore`] undoes.
pub(crate) fn definitions(known: &Macros) -> Vec<String> {
    let definition = |(name, value): (&String, &Macro)| match *value {
        Macro::Undefined => format!("-U{name}"),
        Macro::Defined => format!("-D{name}={name}"),
        Macro::Number { bits, is_signed: true } => {
            format!("-D{name}=({}{MARK}{name})", bits as i64)
        }
        Macro::Number { bits, is_signed: false } => format!("-D{name}=({bits}u{MARK}{name})"),
    };
    known.iter().map(definition).collect()
}

/// Puts back the name of each macro that has a value, since only the driver knows its type.
pub(crate) fn restore(expanded: &str) -> Result<String, Reason> {
    let (mut restored, mut rest) = (String::new(), expanded);
    while let Some((before, after)) = rest.split_once(MARK) {
        let (name, after) = after.split_once(')').ok_or(Reason::Macros)?;
        restored += &before[..before.rfind('(').ok_or(Reason::Macros)?];
        restored += &format!(" clmux_restored {name} ");
        rest = after;
    }
    restored += rest;
    // In a string, or as `__FILE__`, the text would be another than the driver's.
    let is_ours = |word: &&str| word.contains("clmux_") && *word != "clmux_restored";
    let code = restored.lines().filter(|line| !line.starts_with("# "));
    if code.filter(|line| line.contains("clmux_")).any(|line| words::all(line).iter().any(is_ours))
    {
        return Err(Reason::Macros);
    }
    Ok(restored.replace(" clmux_restored ", " "))
}

/// Whether `#` may have made a string of the name of a driver's macro, in place of its value.
pub(crate) fn quotes_a_macro(expanded: &str, files: &Files) -> bool {
    let is_macro = |word: &str| {
        let is_constant = word.contains('_') && !word.contains(char::is_lowercase);
        is_name(word) && (is_constant || LIKELY.iter().any(|start| word.starts_with(start)))
    };
    let written = HashSet::<&str>::from_iter(files.texts().into_iter().flat_map(words::all));
    let code = expanded.lines().filter(|line| !line.starts_with('#')).flat_map(words::all);
    let mut made = code.filter(|word| word.starts_with('"') && !written.contains(word));
    made.any(|string| words::all(string.trim_matches('"')).into_iter().any(is_macro))
}

fn joined_lines(text: &str) -> String {
    let lines = text.lines().map(|line| match line.trim_end().strip_suffix('\\') {
        Some(start) => [start, ""],
        None => [line, "\n"],
    });
    lines.flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(source: &str, options: &str, is_thorough: bool) -> Vec<(String, bool)> {
        let tested = Tested::scan(&Files::of(source), &Options::parse(options).unwrap()).unwrap();
        let probe = tested.probe(&Macros::new(), is_thorough);
        probe.into_iter().flat_map(|it| it.0).map(|it| (it.name, it.wants_value)).collect()
    }

    #[test]
    fn a_macro_is_found_through_others_and_through_options() {
        let source = "#define NEW (V >= \\ \r\n 200)\r\n /* a */ # if NEW && defined ( cl_khr_fp64 )\n#endif";
        let expected = [("__OPENCL_VERSION__".into(), true), ("cl_khr_fp64".into(), false)];
        assert_eq!(asked(source, "-D V=__OPENCL_VERSION__", false), expected);
    }

    #[test]
    fn an_unlikely_name_is_asked_about_only_the_second_time() {
        assert_eq!(asked("#ifndef M_PI\n#endif", "", false), []);
        assert_eq!(asked("#ifndef M_PI\n#endif", "", true), [("M_PI".into(), false)]);
    }

    #[test]
    fn a_value_in_code_becomes_its_name_again() {
        assert_eq!(restore("f((7u+0*clmux_macro_N));").unwrap(), "f( N );");
        assert_eq!(restore("f(\"(7u+0*clmux_macro_N)\");"), Err(Reason::Macros));
    }
}
