//! From a source file to SPIR-V, with the compiler's log in the user's terms.

#![forbid(unsafe_code)]

use std::ffi::{CStr, CString};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::ocloc::{InputFile, Ocloc};

/// What the file from [`wrapper`] is called.
const WRAPPER: &CStr = c"clmux-wrapper.cl";
/// And what it calls itself in the log.
const WRAPPER_IN_LOG: &str = "<clmux>";
/// How the lines begin that ocloc adds to the compiler's log.
const REMARKS: [&str; 4] =
    ["Build succeeded", "Build failed with", "Command was:", "Auto-detected target"];
/// `OCLOC_INVALID_DEVICE`
const INVALID_DEVICE: i32 = -33;

/// Compiles for each of `devices`, or for none. The log goes to stderr.
pub(super) fn spirv(source: &Path, devices: &[String], options: &[String]) -> Result<Vec<u8>> {
    let mut job = Job::new(source, options)?;
    let ocloc = Ocloc::load()?;
    let devices = one_by_one(&ocloc, devices)?;
    let spirv = job.compile(&ocloc, devices.first())?;
    for device in devices.iter().skip(1) {
        ensure!(
            job.compile(&ocloc, Some(device))? == spirv,
            "{} gives different SPIR-V for {} and {}; compile for each into a file of its own",
            job.name,
            devices[0].label,
            device.label
        );
    }
    Ok(spirv)
}

struct Device {
    /// What ocloc is told.
    word: String,
    /// What the user is told.
    label: String,
}

/// The devices that `names` stand for. Given several at once, ocloc 22.43 makes an archive with no
/// SPIR-V in it, and later ones compile for the first alone.
fn one_by_one(ocloc: &Ocloc, names: &[String]) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    for name in names {
        // ocloc cannot list a range, and 26.27 crashes on one that is empty.
        ensure!(!name.contains([':', '*']), "{name} is a range; name its devices or their family");
        let numbers = ocloc.device_numbers(name)?;
        if numbers.len() > 1 {
            let member = |word| Device { label: format!("{name} ({word})"), word };
            devices.extend(numbers.into_iter().map(member));
        } else {
            devices.push(Device { word: name.clone(), label: name.clone() });
        }
    }
    Ok(devices)
}

struct Job<'a> {
    name: &'a str,
    wrapper: CString,
    options: String,
    /// So that several devices' warnings are shown once.
    last_log: String,
}

impl<'a> Job<'a> {
    fn new(source: &'a Path, options: &[String]) -> Result<Self> {
        let name = source.to_str().filter(|name| !name.contains(['"', '\n', '\r']));
        let name = name.with_context(|| {
            format!("the name {source:?} must be UTF-8, with no double quote and no line break")
        })?;
        let unreadable = || format!("cannot read {name}");
        let is_file = fs::metadata(source).with_context(unreadable)?.is_file();
        ensure!(is_file, "{name} is not a regular file");
        let text = fs::read(source).with_context(unreadable)?;
        let lines = String::from_utf8_lossy(&text).lines().count();
        let options: Vec<_> = options.iter().map(|word| quoted(word)).collect();
        Ok(Self {
            name,
            wrapper: CString::new(wrapper(name, lines))?,
            options: options.join(" "),
            last_log: String::new(),
        })
    }

    fn compile(&mut self, ocloc: &Ocloc, device: Option<&Device>) -> Result<Vec<u8>> {
        // No `-q`: with it, ocloc 26.27 drops any log that has the word "warning" in it.
        let mut words = vec!["compile", "-spv_only", "-file", WRAPPER.to_str()?];
        words.extend(device.iter().flat_map(|device| ["-device", &device.word]));
        if !self.options.is_empty() {
            words.extend(["-options", &self.options]);
        }
        let reply = ocloc.run(&words, Some(&InputFile { name: WRAPPER, text: &self.wrapper }))?;
        if reply.status != 0 {
            reply.require_compiler()?;
        }
        let log = tidy(&reply.log, self.name);
        if log != self.last_log {
            eprint!("{log}");
            self.last_log = log;
        }

        let (name, status) = (self.name, reply.status);
        let spirv = reply.files.into_iter().find(|(file, _)| file.ends_with(".spv"));
        match (status, spirv, device.map(|device| &device.label)) {
            (0, Some((_, spirv)), _) if !spirv.is_empty() => Ok(spirv),
            (0, _, Some(device)) => {
                bail!("ocloc made no SPIR-V for {device}; if that is a family, name its devices")
            }
            (0, _, None) => bail!("ocloc made no SPIR-V"),
            (INVALID_DEVICE, _, Some(device)) => bail!(
                "cannot compile {name} for {device} (ocloc error {status}); {}",
                ocloc.known_devices()
            ),
            (_, _, Some(device)) => {
                bail!("cannot compile {name} for {device} (ocloc error {status})")
            }
            _ if ["cl_khr_", "__opencl_c_"].iter().any(|word| reply.log.contains(word)) => bail!(
                "cannot compile {name} (ocloc error {status}); optional features come with a \
                 device, so try `--device pvc`"
            ),
            _ => bail!("cannot compile {name} (ocloc error {status})"),
        }
    }
}

/// A file that includes the user's, which has this many `lines`.
///
/// Given the text itself, ocloc calls it by a number, and prefers a header in the current folder
/// to the one beside the source. The last directive is for errors at the end of the input.
fn wrapper(name: &str, lines: usize) -> String {
    let (last, escaped) = (lines.max(1), name.replace('\\', r"\\"));
    format!("#line 1 \"{WRAPPER_IN_LOG}\"\n#include \"{name}\"\n#line {last} \"{escaped}\"\n\n")
}

/// `log` without the wrapper and ocloc's own remarks, and with `name` as the user typed it.
fn tidy(log: &str, name: &str) -> String {
    const INCLUDED: &str = "In file included from ";
    let wrapper_place = format!("{WRAPPER_IN_LOG}:1:");
    let mut tidied = String::new();
    for line in log.lines() {
        let (lead, rest) = line.strip_prefix(INCLUDED).map_or(("", line), |rest| (INCLUDED, rest));
        let is_remark = REMARKS.iter().any(|remark| line.starts_with(remark));
        if line.is_empty() || is_remark || rest == wrapper_place {
            continue;
        }
        // The compiler puts `./` before a relative name.
        let rest = rest.strip_prefix("./").filter(|_| !rest.starts_with(name)).unwrap_or(rest);
        match rest.strip_prefix(&wrapper_place).and_then(|rest| rest.split_once(':')) {
            // The file as a whole was refused, as one in UTF-16 is. The rest shows the wrapper.
            Some((_column, message)) => return format!("{tidied}{name}:{message}\n"),
            None => tidied.extend([lead, rest, "\n"]),
        }
    }
    tidied
}

/// `word` as one word of the option string, which the compiler splits again.
fn quoted(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', r#"\""#);
    if !word.contains(char::is_whitespace) {
        return escaped;
    }
    // The compiler knows an option by its first characters, so `-D` and `-I` stay outside.
    let (flag, value) =
        escaped.split_at(if word.starts_with("-D") || word.starts_with("-I") { 2 } else { 0 });
    format!("{flag}\"{}\"", value.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_stays_one_word() {
        assert_eq!(quoted("-DN=4"), "-DN=4");
        assert_eq!(quoted("-I inc"), r#"-I"inc""#);
        assert_eq!(quoted("-DT=unsigned int"), r#"-D"T=unsigned int""#);
        assert_eq!(quoted(r"C:\My Headers"), r#""C:\\My Headers""#);
        assert_eq!(quoted(r#"-DS="é""#), r#"-DS=\"é\""#);
    }
}
