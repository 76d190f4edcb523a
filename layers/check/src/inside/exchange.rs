//! One request to the command, and its reply.

use std::io::{self, Read};
use std::path::Path;

use clmux_check_protocol::{Reason, Reply, Request};

/// A request that the command is working on.
pub(super) struct Exchange(Option<Box<dyn Read>>);

impl Exchange {
    #[cfg(unix)]
    pub(super) fn begin(socket: &Path, request: &Request) -> Result<Self, Reason> {
        use std::io::Write;
        use std::os::unix::net::UnixStream;
        use std::time::Duration;

        /// The command limits clang's own time, but a header may be a pipe that nobody writes to.
        const PATIENCE: Duration = Duration::from_secs(120);

        let mut line = serde_json::to_vec(request).map_err(|_| Reason::Options)?;
        line.push(b'\n');
        let mut stream = UnixStream::connect(socket).map_err(|_| Reason::NoCommand)?;
        let sent = clmux_kit::without_signals(|| {
            stream.set_read_timeout(Some(PATIENCE))?;
            stream.write_all(&line)
        });
        sent.map_err(|_| Reason::TooLarge)?;
        Ok(Self(Some(Box::new(stream))))
    }

    #[cfg(not(unix))]
    pub(super) fn begin(_: &Path, _: &Request) -> Result<Self, Reason> {
        Err(Reason::NoCommand)
    }

    /// A rewriter that has passed its limits is killed, and says nothing.
    pub(super) fn reply(mut self) -> Result<Reply, Reason> {
        let bytes = self.wait().map_err(|_| Reason::TooLarge)?;
        serde_json::from_slice(&bytes).map_err(|_| Reason::TooLarge)
    }

    fn wait(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(mut stream) = self.0.take() {
            stream.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }
}

/// Or else rewriters would pile up behind a program whose builds fail at once.
impl Drop for Exchange {
    fn drop(&mut self) {
        _ = self.wait();
    }
}
