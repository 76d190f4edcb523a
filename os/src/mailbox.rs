//! How the layers in a program's processes tell the command how the run went.
//!
//! A mailbox's address is the path of a file in the command's private folder. A program may remove
//! that folder, or become a user who cannot enter it. So on Linux a message first goes to an abstract
//! socket, which has the folder's name. Anyone can find that, so the file's name is the password.

#![forbid(unsafe_code)]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// It has the address of each command that the process runs under, one a line.
pub const VARIABLE: &str = "CLMUX_MAILBOXES";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    Started,
    Failed,
    /// The layer could not start, or has given up.
    Blind,
    /// A process has a journal, and so owes a report.
    Opened,
    /// That report has been given.
    Closed,
}

/// The variable in which a command that reads letters has what [`stderr_identity`] gave it.
pub const STDERR_VARIABLE: &str = "CLMUX_COMMAND_STDERR";

/// The most bytes that a letter may have.
pub const LONGEST_LETTER: usize = 1 << 16;

/// Processes whose stderr leads to one place get the same text. It is `None` where that is not known.
pub fn stderr_identity() -> Option<String> {
    cfg_select! {
        unix => {
            use std::os::{fd::AsFd, unix::fs::MetadataExt};
            let file = fs::File::from(io::stderr().as_fd().try_clone_to_owned().ok()?).metadata().ok()?;
            Some(format!("{}:{}", file.dev(), file.ino()))
        }
        _ => { io::IsTerminal::is_terminal(&io::stderr()).then(|| "console".into()) }
    }
}

/// The layer's name and the text in a line that [`send_letter`] wrote.
pub fn parse_letter(line: &str) -> Option<(&str, &str)> {
    line.trim_end().strip_prefix("letter ")?.split_once(' ')
}

const MESSAGES: [Message; 5] =
    [Message::Started, Message::Failed, Message::Blind, Message::Opened, Message::Closed];

impl Message {
    /// The layer's name and the message in a line that [`send`] wrote.
    pub fn parse(line: &str) -> Option<(&str, Self)> {
        let (number, layer) = line.trim_end().split_once(' ')?;
        Some((layer, *MESSAGES.get(number.parse::<usize>().ok()?)?))
    }
}

pub fn inherited() -> Vec<PathBuf> {
    let list = env::var_os(VARIABLE).unwrap_or_default();
    let lines = list.as_encoded_bytes().split(|&byte| byte == b'\n');
    lines.filter(|line| !line.is_empty()).map(crate::path_from_bytes).collect()
}

/// What a command says of a file that exists, should a process choose that name for its output.
#[derive(Clone, Copy, Hash)]
pub enum Mark {
    /// It is an earlier run's.
    Stale,
    /// It holds something else.
    Foreign,
}

impl Mark {
    /// The empty file in the command's folder that says so.
    pub fn of(self, output: &Path, folder: &Path) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (self, output).hash(&mut hasher);
        folder.join(format!("{:016x}.mark", hasher.finish()))
    }
}

pub fn send(address: &Path, layer: &str, message: Message) -> io::Result<()> {
    send_line(address, &format!("{} {layer}\n", message as usize))
}

/// Sends one line of text, which only that layer's own command understands.
pub fn send_letter(address: &Path, layer: &str, text: &str) -> io::Result<()> {
    if text.len() > LONGEST_LETTER || text.contains('\n') {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    send_line(address, &format!("letter {layer} {text}\n"))
}

fn send_line(address: &Path, line: &str) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if socket::send(address, line).is_ok() {
        return Ok(());
    }
    fs::File::options().append(true).open(address)?.write_all(line.as_bytes())
}

#[cfg(target_os = "linux")]
pub mod socket {
    use std::io;
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::net::{SocketAddr, UnixDatagram};
    use std::path::{Path, PathBuf};
    use std::time::Duration;

    /// The command may be stopped, with its queue full.
    const PATIENCE: Duration = Duration::from_secs(1);

    fn name_of(address: &Path) -> io::Result<SocketAddr> {
        let folder = address.parent().and_then(Path::file_name).unwrap_or_default();
        SocketAddr::from_abstract_name(folder.as_bytes())
    }

    fn password_of(address: &Path) -> &[u8] {
        address.file_name().unwrap_or_default().as_bytes()
    }

    pub(super) fn send(address: &Path, line: &str) -> io::Result<()> {
        let socket = UnixDatagram::unbound()?;
        socket.set_write_timeout(Some(PATIENCE))?;
        let datagram = [password_of(address), line.as_bytes()].concat();
        socket.send_to_addr(&datagram, &name_of(address)?).map(drop)
    }

    /// The command's end.
    pub struct Receiver {
        socket: UnixDatagram,
        address: PathBuf,
    }

    impl Receiver {
        pub fn bind(address: &Path) -> io::Result<Self> {
            Ok(Self {
                socket: UnixDatagram::bind_addr(&name_of(address)?)?,
                address: address.into(),
            })
        }

        /// Waits for the next line that has the password. `None` for the mark of [`Self::end`].
        pub fn next_line(&self) -> Option<String> {
            let mut datagram = vec![0; super::LONGEST_LETTER + 512];
            loop {
                let length = match self.socket.recv(&mut datagram) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    result => result.ok()?,
                };
                match datagram[..length].strip_prefix(password_of(&self.address)) {
                    Some([]) => return None,
                    Some(line) => return Some(String::from_utf8_lossy(line).into_owned()),
                    None => {}
                }
            }
        }

        /// Puts a mark behind all that has been sent so far.
        pub fn end(address: &Path) -> io::Result<()> {
            send(address, "")
        }
    }
}
