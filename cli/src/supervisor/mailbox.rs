//! The command's end of [`clmux_os::mailbox`], and the private folder that it lies in.

#![forbid(unsafe_code)]

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::{self, Path, PathBuf};
use std::{env, io};

use clmux_os::mailbox::{self, Message};
use tempfile::TempDir;

use crate::{os, text};

pub(super) struct Mailbox {
    pub(super) address: PathBuf,
    folder: Option<TempDir>,
    #[cfg(target_os = "linux")]
    receiver: Option<mailbox::socket::Receiver>,
    listener: Option<std::thread::JoinHandle<Mail>>,
}

/// What the layers have sent.
#[derive(Default)]
pub(super) struct Mail {
    /// How often each layer has sent each message.
    messages: HashMap<(String, Message), u64>,
    /// Each after its layer's name.
    letters: Vec<(String, String)>,
}

impl Mail {
    pub(super) fn count(&self, message: Message, is_from: impl Fn(&str) -> bool) -> u64 {
        let matching =
            self.messages.iter().filter(|((layer, kind), _)| *kind == message && is_from(layer));
        matching.map(|(_, count)| count).sum()
    }

    pub(super) fn letters_from(&self, layer: &str) -> Vec<&str> {
        self.letters.iter().filter(|(from, _)| from == layer).map(|(_, text)| &**text).collect()
    }

    fn add(&mut self, line: &str) {
        if let Some((layer, message)) = Message::parse(line) {
            *self.messages.entry((layer.into(), message)).or_default() += 1;
        } else if let Some((layer, text)) = mailbox::parse_letter(line) {
            self.letters.push((layer.into(), text.into()));
        }
    }
}

impl Mailbox {
    pub(super) fn open() -> io::Result<Self> {
        // The system's own randomness seeds each of these.
        let random = || format!("{:016x}", RandomState::new().hash_one(()));
        let folder = os::private_folder()
            .inspect_err(|error| {
                text::remark(format_args!("a crash will lose the reports: {error}"))
            })
            .ok();
        let place = match &folder {
            Some(folder) => folder.path().into(),
            None => env::temp_dir().join(format!("clmux-{}", random())),
        };
        let address = path::absolute(place.join(random()))?;
        if folder.is_some() {
            File::create(&address)?;
        }
        Ok(Self {
            #[cfg(target_os = "linux")]
            receiver: mailbox::socket::Receiver::bind(&address).ok(),
            address,
            folder,
            listener: None,
        })
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().and(self.address.parent())
    }

    /// The value of [`mailbox::VARIABLE`] for the program.
    pub(super) fn with_inherited(&self) -> OsString {
        let addresses = mailbox::inherited().into_iter().chain([self.address.clone()]);
        Vec::from_iter(addresses.map(OsString::from)).join("\n".as_ref())
    }

    pub(super) fn has_journals(&self) -> bool {
        let Some(Ok(entries)) = self.folder().map(fs::read_dir) else { return false };
        entries.flatten().any(|entry| entry.path().extension().is_some_and(|it| it == "journal"))
    }

    /// Starts a thread, so it comes after the program has been started.
    pub(super) fn listen(&mut self) {
        #[cfg(target_os = "linux")]
        if let Some(receiver) = self.receiver.take() {
            let listen = move || {
                let mut mail = Mail::default();
                while let Some(line) = receiver.next_line() {
                    mail.add(&line);
                }
                mail
            };
            self.listener = std::thread::Builder::new().spawn(listen).ok();
        }
    }

    /// Gives all that has been sent, and removes the folder.
    pub(super) fn close(self) -> Mail {
        #[cfg(target_os = "linux")]
        if self.listener.is_some() && mailbox::socket::Receiver::end(&self.address).is_err() {
            return Mail::default();
        }
        let mut mail = self.listener.and_then(|listener| listener.join().ok()).unwrap_or_default();
        for line in fs::read_to_string(&self.address).unwrap_or_default().lines() {
            mail.add(line);
        }
        mail
    }
}
