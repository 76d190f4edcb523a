//! One run, from the program's start to the verdict.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};
use clmux_os::StandIn;
use clmux_os::mailbox::{self, Message};

use super::layer;
use super::mailbox::{Mail, Mailbox};
use super::output::{Format, Output};
#[cfg(unix)]
use super::rewriter::Rewriter;
use crate::prefix::Prefix;
use crate::{os, text};

/// The layers that have a command, and so a verdict, of their own.
const TOOLS: [&str; 2] = ["trace", "check"];

/// `clmux trace` or `clmux check`, as the user has asked for it.
pub(crate) struct Tool {
    /// That of the subcommand, and of the layer.
    pub(crate) name: &'static str,
    /// As in `nothing was traced`.
    pub(crate) participle: &'static str,
    pub(crate) error_code: Option<u8>,
}

/// What is known at the end of a run in which the layer has started.
pub(crate) struct Ending<'a> {
    pub(crate) letters: Vec<&'a str>,
    pub(crate) processes: u64,
    /// Why the letters may not tell all.
    pub(crate) doubt: Option<&'static str>,
}

/// What a tool makes of that.
pub(crate) enum LastWord {
    /// For stderr.
    Text(String),
    /// The run has shown nothing, for this reason.
    Idle(&'static str),
}

enum Verdict {
    Passed,
    Failed,
    /// With the reason.
    Unknown(&'static str),
}

impl Tool {
    /// Runs `command` with the layer nearest the program, and ends as the program did. But unless
    /// a signal ended it, a run that has failed gives the error code, and one with no verdict never 0.
    pub(crate) fn run(
        &self,
        prefix: &Prefix,
        mut command: Command,
        files: Vec<(Format, Option<PathBuf>)>,
        last_word: impl FnOnce(Ending<'_>) -> LastWord,
    ) -> Result<ExitCode> {
        let (layer, mut mailbox) = (layer::find(prefix, self.name)?, Mailbox::open()?);
        self.equip(&mut command, &layer, &mailbox)?;
        #[cfg(unix)]
        let rewriter = (self.name == "check")
            .then(|| Rewriter::open(mailbox.folder(), &mut command))
            .flatten();
        let mut outputs = claim(&mut command, files, &mailbox)?;
        // SAFETY: the command has started no thread.
        let mut program = match unsafe { StandIn::start(&mut command, os::exec) } {
            Ok(program) => program,
            Err(error) => {
                text::remark(format_args!(
                    "cannot run {}: {error}",
                    command.get_program().display()
                ));
                return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
                    127
                } else {
                    126
                }));
            }
        };
        mailbox.listen();
        for output in &mut outputs {
            output.begin();
        }
        // The last reports go there, and a file may be named by its descriptor.
        program
            .leave_descriptors(&Vec::from_iter(outputs.iter().filter_map(|it| it.path.as_deref())));
        #[cfg(unix)]
        if let Some(rewriter) = rewriter {
            rewriter.listen();
        }
        let status = program.wait()?;
        report_on_the_dead(layer, &mailbox);
        let code = match (self.conclude(&mailbox.close(), last_word), self.error_code) {
            (Verdict::Failed, Some(code)) if status.code().is_some() => code,
            (Verdict::Unknown(reason), Some(code)) if status.success() => {
                text::remark(format_args!(
                    "the exit status is {code}, since there is no verdict: {reason}"
                ));
                code
            }
            _ => clmux_os::end_as(status),
        };
        Ok(code.into())
    }

    fn equip(&self, command: &mut Command, layer: &Path, mailbox: &Mailbox) -> Result<()> {
        let folder = mailbox.folder().unwrap_or("".as_ref());
        command
            .env("OPENCL_LAYERS", layer::list_ending_with(layer)?)
            .env("CLMUX_SUPERVISOR", folder)
            .env(format!("CLMUX_SUPERVISOR_{}", self.name.to_uppercase()), folder)
            .env(mailbox::VARIABLE, mailbox.with_inherited());
        Ok(())
    }

    /// Has the last word, and gives the verdict.
    fn conclude(&self, mail: &Mail, last_word: impl FnOnce(Ending<'_>) -> LastWord) -> Verdict {
        let own = |message| mail.count(message, |layer| layer == self.name);
        let mut doubt = if own(Message::Blind) > 0 {
            Some("the layer could not watch each process to its end")
        } else if own(Message::Opened) > own(Message::Closed) {
            Some("a process is still running, or has ended suddenly with no temporary folder")
        } else {
            None
        };
        let remark =
            |reason| text::remark(format_args!("nothing was {}: {reason}", self.participle));
        if own(Message::Started) > 0 {
            let (letters, processes) = (mail.letters_from(self.name), own(Message::Opened));
            match last_word(Ending { letters, processes, doubt }) {
                LastWord::Text(text) => _ = io::stderr().write_all(text.as_bytes()),
                LastWord::Idle(reason) => {
                    remark(reason);
                    doubt = doubt.or(Some(reason));
                }
            }
        } else if own(Message::Blind) == 0 {
            remark("the program did not start OpenCL, or not on a loader that took the layer");
            doubt = Some("no process was seen");
        }
        if mail.count(Message::Failed, |layer| layer == self.name || !TOOLS.contains(&layer)) > 0 {
            Verdict::Failed
        } else {
            doubt.map_or(Verdict::Passed, Verdict::Unknown)
        }
    }
}

/// Names each file in its variable of `command`. What an outer command has named there does not count.
fn claim(
    command: &mut Command,
    files: Vec<(Format, Option<PathBuf>)>,
    mailbox: &Mailbox,
) -> Result<Vec<Output>> {
    let mut outputs: Vec<Output> = Vec::new();
    for (format, pattern) in files {
        let variable = format.variable;
        let Some(pattern) = pattern else {
            command.env_remove(variable);
            continue;
        };
        if let Some(other) = outputs.iter().find(|other| other.is_named_by(&pattern)) {
            bail!(
                "{} and {} cannot both go to {}",
                other.format.noun,
                format.noun,
                pattern.display()
            );
        }
        let output = Output::claim(format, &pattern)?;
        command.env(variable, &output.pattern);
        if let Some(folder) = mailbox.folder() {
            output.mark_earlier_files(folder);
        }
        outputs.push(output);
    }
    Ok(outputs)
}

fn report_on_the_dead(ours: PathBuf, mailbox: &Mailbox) {
    if !mailbox.has_journals() {
        return;
    }
    for layer in layer::others_of_the_kit(&ours).into_iter().chain([ours]) {
        if let Err(error) = layer::post_mortem(&layer, &mailbox.address) {
            text::remark(format_args!("cannot report on processes that died: {error:#}"));
        }
    }
}
