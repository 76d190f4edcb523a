//! What a process is called in the settings files.

use std::ffi::OsString;
use std::path::Path;

/// The programs that run a script, by their names without a version.
const INTERPRETERS: [&str; 12] = [
    "python", "pythonw", "pypy", "perl", "ruby", "node", "julia", "lua", "luajit", "octave", "php",
    "java",
];

/// The names of a process with this executable and these words, the most particular first: its
/// script's, the one that it was started by, and its file's.
pub fn program_names(executable: Option<&Path>, words: &[OsString]) -> Vec<String> {
    let started_as = words.first().map(Path::new);
    let paths = script_of(executable, words).into_iter().chain(started_as).chain(executable);
    paths.filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())).collect()
}

/// The script that such a process runs, if it is an interpreter.
pub(crate) fn script_of<'a>(executable: Option<&Path>, words: &'a [OsString]) -> Option<&'a Path> {
    let (started_as, arguments) = words.split_first()?;
    let interpreter = executable.into_iter().chain([started_as.as_ref()]).find_map(interpreter)?;
    script_among(interpreter, arguments)
}

fn interpreter(program: &Path) -> Option<&'static str> {
    let name = program.file_name()?.to_str()?.to_ascii_lowercase();
    let stem = name.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    INTERPRETERS.into_iter().find(|known| *known == stem)
}

/// The first argument that is no option. Python's module and Java's archive or class count too.
fn script_among<'a>(interpreter: &str, arguments: &'a [OsString]) -> Option<&'a Path> {
    let with_value: &[&str] = match interpreter {
        "python" | "pythonw" | "pypy" => &["-W", "-X"],
        "java" => &["-cp", "-classpath", "--class-path"],
        "julia" => &["-t", "-p"],
        _ => &["-I", "-r"],
    };
    let mut arguments = arguments.iter();
    loop {
        let argument = arguments.next()?;
        match argument.to_str() {
            // The program follows as text, or on stdin.
            Some("-c" | "-e" | "--eval" | "-") => return None,
            Some(option) if with_value.contains(&option) => _ = arguments.next(),
            Some(option) if option.starts_with('-') => {}
            _ => return Some(Path::new(argument)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(executable: &str, line: &str) -> String {
        let words: Vec<_> = line.split(' ').map(OsString::from).collect();
        program_names(Some(Path::new(executable)), &words).join(" ")
    }

    #[test]
    fn only_an_interpreter_goes_by_its_script() {
        let python = |line| names("/bin/python3.11", line);
        assert_eq!(python("python3 -u -W ignore dir/train.py data"), "train.py python3 python3.11");
        assert_eq!(python("python3 -m pytest"), "pytest python3 python3.11");
        assert_eq!(python("python3 -c print(1) x"), "python3 python3.11");
        assert_eq!(names("/bin/java", "java -cp lib -jar sim.jar"), "sim.jar java java");
        assert_eq!(names("/bin/darktable", "dt photo"), "dt darktable");
    }
}
