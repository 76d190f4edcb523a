use std::fs;
use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;
use tracing::level_filters::LevelFilter;

use super::*;
use crate::{DriverName, Rejection, system};

/// The settings of a program named `Blender`, given its variables and the two files.
fn settings(variables: &[(&str, &str)], user: &str, system: &str) -> Settings {
    let root = tempfile::tempdir().unwrap();
    let variable = |name: &str| match name {
        "XDG_CONFIG_HOME" | "APPDATA" => Some(root.path().into()),
        _ => variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into()),
    };
    let user_folder = system::user_folder(variable).unwrap();
    fs::create_dir(&user_folder).unwrap();
    fs::write(user_folder.join(FILE_NAME), user).unwrap();
    fs::write(root.path().join(FILE_NAME), system).unwrap();
    Settings::from_sources(&variable, Some(root.path().into()), &|| vec!["Blender".into()])
}

fn values(settings: &Settings) -> Vec<String> {
    settings
        .in_force
        .iter()
        .map(|given| format!("{}={}", given.name, given.text.display()))
        .collect()
}

fn complaints(settings: &Settings) -> Vec<(Option<usize>, &str)> {
    let line = |origin: &Origin| match origin {
        Origin::File { line, .. } => *line,
        Origin::Environment => None,
    };
    settings
        .complaints
        .iter()
        .map(|complaint| (line(&complaint.origin), &*complaint.problem))
        .collect()
}

#[test]
fn the_environment_beats_the_user_who_beats_the_system() {
    let system = "drivers = 'c'\ndevices = 'c'\nprobe = true\n[program.blender]\ndevices = 'cc'";
    let settings = settings(
        &[("CLMUX_DRIVERS", "a"), ("CLMUX_DEVICES", "")],
        "drivers = 'b'\ndevices = 'b'",
        system,
    );
    assert_eq!(values(&settings), ["CLMUX_DRIVERS=a", "CLMUX_DEVICES=b", "CLMUX_PROBE=true"]);
}

#[test]
fn a_program_gets_its_own_section_first_and_no_other() {
    let user = "devices = 'cpu'\n[program.BLENDER]\ndevices = ['gpu', '!*x*']\n[program.gimp]\nprobe = true";
    assert_eq!(values(&settings(&[], user, "")), ["CLMUX_DEVICES=gpu,!*x*"]);
}

#[test]
fn a_whole_name_beats_a_pattern_and_the_first_pattern_a_later_one() {
    let user = "[program.'b*']\ndevices = 'a'\nprobe = 1\n[program.'*']\nprobe = 0\nlog = 'warn'\n\
                [program.blender]\ndevices = 'b'\n[program.'x?']\ndrivers = 'c'";
    let expected = ["CLMUX_LOG=warn", "CLMUX_DEVICES=b", "CLMUX_PROBE=1"];
    assert_eq!(values(&settings(&[], user, "")), expected);
}

#[test]
fn a_name_with_dots_gets_a_hint_to_quote_it() {
    let settings = settings(&[], "\n[program.python3.11.x]\ndevices = 'gpu'", "");
    let hint = r#"a name with a dot needs quotes: write [program."python3.11.x"]"#;
    assert_eq!(complaints(&settings), [(Some(2), hint)]);
}

#[test]
fn drivers_are_disabled_name_by_name() {
    let (user, system) = ("[enabled]\nA = false\nb = true", "[enabled]\nb = false\nc = false");
    let rank = |variables, name: &str| {
        settings(variables, user, system).drivers.rank(&DriverName::new(name))
    };
    assert_eq!(rank(&[], "a"), Err(Rejection::Disabled));
    assert_eq!(rank(&[], "b"), Ok(0));
    assert_eq!(rank(&[], "C"), Err(Rejection::Disabled));
    assert_eq!(rank(&[("CLMUX_DRIVERS", "c")], "c"), Ok(0));
    assert_eq!(rank(&[("CLMUX_DRIVERS", "!b")], "c"), Err(Rejection::Disabled));
}

#[test]
fn a_file_with_bad_syntax_is_ignored_whole() {
    let settings = settings(&[], "probe = true\n\ndrivers = pocl\n", "devices = 'gpu'");
    assert_eq!(values(&settings), ["CLMUX_DEVICES=gpu"]);
    assert!(
        matches!(complaints(&settings)[..], [(Some(3), problem)] if problem.contains("the file is ignored"))
    );
}

#[test]
fn a_bad_key_or_value_costs_only_itself() {
    let user = "probe = true\ndriver = 'x'\nprobe_timeout = 'soon'\n[program.gimp]\nlog = {}";
    let settings = settings(&[], user, "probe_timeout = 1.5");
    assert!(settings.probe);
    assert_eq!(settings.probe_timeout, Duration::from_millis(1500));
    let lines: Vec<_> = complaints(&settings).iter().map(|(line, _)| line.unwrap()).collect();
    assert_eq!(lines, [5, 2, 3]);
}

#[test]
fn the_other_loaders_variables_turn_the_log_on_unless_ours_is_set() {
    let log = |variables| settings(variables, "", "").log;
    assert_eq!(log(&[]), None);
    assert_eq!(log(&[("OCL_ICD_DEBUG", "0"), ("OCL_ICD_ENABLE_TRACE", "0")]), None);
    assert_eq!(log(&[("OCL_ICD_DEBUG", "1")]), Some(LevelFilter::INFO));
    assert_eq!(log(&[("OCL_ICD_ENABLE_TRACE", "True")]), Some(LevelFilter::DEBUG));
    assert_eq!(log(&[("OCL_ICD_DEBUG", "7"), ("CLMUX_LOG", " Off ")]), Some(LevelFilter::OFF));
}

#[test]
fn a_control_that_is_turned_off_hides_a_later_value() {
    let system = "wait = 'sleep'\nkernels = 'k'\ndevice_type = 'gpu'\nbuild_options = ['-w', '-g']";
    let settings = settings(&[("CLMUX_WAIT", "off")], "kernels = ''\ndevice_type = false", system);
    let control = Control { variable: "CLMUX_BUILD_OPTIONS", value: "-w -g".into() };
    assert_eq!((settings.controls, settings.complaints), (vec![control], vec![]));
}

#[test]
fn build_options_that_were_pasted_from_a_web_page_get_plain_spaces() {
    let control = Control::parse("CLMUX_BUILD_OPTIONS", "\u{a0}-w\u{a0}-g\t-DA\r\n".as_ref());
    assert_eq!(control.unwrap().unwrap().value, "-w -g -DA");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn patterns_as_people_type_them_read_as_the_clean_ones(
        items in prop::collection::vec(("!?cl_[a-cA-C*?]{1,4}", "[, \t\r\n]{1,3}"), 1..5),
    ) {
        let typed: String = items.iter().map(|(item, gap)| format!("{gap}{item}")).collect();
        let clean = Vec::from_iter(items.iter().map(|(item, _)| item.to_lowercase())).join(",");
        let control = Control::parse("CLMUX_HIDE_EXTENSIONS", typed.as_ref());
        prop_assert_eq!(control.unwrap().unwrap().value, &*clean);
    }

    /// `clmux run` passes a control's value on, to be read again, and the layer gets a C string.
    #[test]
    fn a_value_reads_as_itself_and_has_no_nul(text in r#"(GPU|sleep|off|[-"\\!*,~/ \n\x00é]){0,5}"#) {
        for variable in Control::variables() {
            if let Ok(Some(control)) = Control::parse(variable, text.as_ref()) {
                prop_assert!(!control.value.as_encoded_bytes().contains(&0));
                prop_assert_eq!(Control::parse(variable, &control.value), Ok(Some(control)));
            }
        }
    }

    #[test]
    fn a_file_as_people_save_it_reads_as_the_clean_one(
        mark in "\u{feff}?", pad in "[ \t]{0,2}", end in "(\r?\n){1,2}", last in "(\r?\n)?", upper: bool,
    ) {
        let key = |key: &str| if upper { key.to_uppercase().replace('_', "-") } else { key.to_owned() };
        let (timeout, program, devices) = (key("probe_timeout"), key("program.blender"), key("devices"));
        let user = format!("{mark}# mine{end}{pad}{timeout}{pad}={pad}5{pad}{end}[{pad}{program}]{end}{devices}='gpu'{last}");
        let settings = settings(&[], &user, "");
        prop_assert_eq!(values(&settings), ["CLMUX_DEVICES=gpu", "CLMUX_PROBE_TIMEOUT=5"]);
        prop_assert_eq!(settings.complaints, []);
    }

    #[test]
    fn no_text_panics_and_each_complaint_names_a_real_line(text in r#"((program|enabled|log|[\[\]{}=.,"'\né1]) ?){0,16}"#) {
        for complaint in file::parse(Path::new("f"), &text, &Vec::new).complaints {
            let lines = 1..=text.split('\n').count();
            let named = matches!(complaint.origin, Origin::File { line: Some(line), .. } if lines.contains(&line));
            prop_assert!(named);
        }
    }

    #[test]
    fn seconds_are_read_to_the_millisecond(milliseconds in 1..100_000_u64) {
        let text = (milliseconds as f64 / 1000.0).to_string();
        prop_assert_eq!(values::seconds(text.as_ref()), Ok(Duration::from_millis(milliseconds)));
    }
}
