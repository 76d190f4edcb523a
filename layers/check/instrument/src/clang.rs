//! Finding clang, and running it.

use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::{env, thread};

use clmux_check_protocol::{Options, Reason, Request};
use serde::Deserialize;

use crate::tree::Node;

/// Older ones do not declare OpenCL's functions by themselves.
const VERSIONS: std::ops::Range<u32> = 14..40;

pub struct Clang(PathBuf);

pub(crate) struct Preprocessed {
    pub(crate) text: String,
    pub(crate) has_failed: bool,
}

pub(crate) struct Parsed {
    pub(crate) root: Node,
    pub(crate) diagnostics: String,
}

struct Run<T> {
    output: T,
    diagnostics: String,
    has_failed: bool,
}

impl Clang {
    /// The one that `CLMUX_CLANG` names, or else the newest `clang-N` on the `PATH`, or `clang`.
    pub fn find() -> Option<Self> {
        if let Some(name) = env::var_os("CLMUX_CLANG").filter(|name| !name.is_empty()) {
            return Self::named(name.as_ref());
        }
        let mut names = VERSIONS.rev().map(|it| format!("clang-{it}")).chain(["clang".into()]);
        names.find_map(|name| Self::named(name.as_ref()))
    }

    pub fn named(name: &Path) -> Option<Self> {
        which::which(name).ok().map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// As plain C, so that no macro is defined but by `definitions` and the program. Those of
    /// OpenCL stay in the text, for the driver to expand.
    pub(crate) fn preprocess(
        &self,
        request: &Request,
        definitions: &[String],
    ) -> Result<Preprocessed, Reason> {
        let mut command = self.command();
        command.args(["-x", "c", "-std=gnu99", "-E", "-undef", "-nostdinc", "-w"]);
        command.args(["-U__STDC__", "-U__STDC_VERSION__", "-U__STDC_HOSTED__"]);
        command.args(["-U__FILE__", "-D__FILE__=clmux_file"]);
        command.args(definitions).args(&request.options.definitions);
        command.args(request.options.folders.iter().flat_map(|folder| ["-I", folder]));
        let run = run(command.current_dir(&request.folder), &request.source, io::read_to_string)?;
        let text = run.output.map_err(|_| Reason::Unparsed)?;
        Ok(Preprocessed { text, has_failed: run.has_failed })
    }

    pub(crate) fn parse(&self, code: &str, options: &Options) -> Result<Parsed, Reason> {
        match options.language().map(str::to_ascii_uppercase).as_deref() {
            Some("CL1.0" | "CL1.1" | "CL1.2") => self.parse_as(code, "CL1.2"),
            Some("CL2.0") => self.parse_as(code, "CL2.0"),
            Some("CL3.0" | "CL3.1") => self.parse_as(code, "CL3.0"),
            Some(_) => Err(Reason::Construct),
            // Some drivers then take their newest.
            None => match self.parse_as(code, "CL1.2") {
                Err(Reason::Unparsed) => self.parse_as(code, "CL3.0"),
                parsed => parsed,
            },
        }
    }

    fn parse_as(&self, code: &str, language: &str) -> Result<Parsed, Reason> {
        let mut command = self.command();
        command.args(["-x", "cl", &format!("-cl-std={language}"), "-fsyntax-only"]);
        command.args(["-Xclang", "-ast-dump=json", "-fno-caret-diagnostics"]);
        // Only drivers define it, and the tree does not depend on its value.
        command.arg("-D__OPENCL_VERSION__=300");
        command.args(["-Wno-everything", "-Wuninitialized", "-Wsometimes-uninitialized"]);
        let read = |output| {
            let mut json = serde_json::Deserializer::from_reader(BufReader::new(output));
            json.disable_recursion_limit();
            Node::deserialize(&mut json)
        };
        match run(&mut command, code.as_bytes(), read)? {
            Run { output: Ok(root), diagnostics, has_failed: false } => {
                Ok(Parsed { root, diagnostics })
            }
            _ => Err(Reason::Unparsed),
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.0);
        command.args(["--target=spir64", "-fno-crash-diagnostics", "-fno-color-diagnostics"]);
        // The driver's compiler does not look there.
        command.env_remove("CPATH").env_remove("C_INCLUDE_PATH");
        command
    }
}

/// The caller's limits on time and memory pass to clang.
fn run<T>(
    command: &mut Command,
    input: &[u8],
    read: impl FnOnce(ChildStdout) -> T,
) -> Result<Run<T>, Reason> {
    command.arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|_| Reason::Unparsed)?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, stdout), mut stderr) = pipes.expect("each is piped");
    let mut diagnostics = Vec::new();
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        scope.spawn(|| stderr.read_to_end(&mut diagnostics));
        read(stdout)
    });
    let status = child.wait().map_err(|_| Reason::Unparsed)?;
    if !matches!(status.code(), Some(0 | 1)) {
        return Err(Reason::TooLarge);
    }
    let diagnostics = String::from_utf8_lossy(&diagnostics).into_owned();
    Ok(Run { output, diagnostics, has_failed: !status.success() })
}
