//! A JSON document that ends with a list, to which items are added.
//!
//! Each write replaces the closing brackets with an item and new ones, under a lock on the file.
//! So the file is complete JSON between any two writes, and several processes can add to it.

#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::output::Output;

const TAIL: &str = "\n]}\n";
const BEFORE_TAIL: SeekFrom = SeekFrom::End(-(TAIL.len() as i64));

/// A file that holds one JSON object, whose last member is a list.
pub struct JsonList {
    output: Output,
    head: &'static str,
    what: &'static str,
}

impl JsonList {
    /// What an item given to [`Self::add`] begins with.
    pub const SEPARATOR: &str = ",\n";

    /// Starts an empty file with `head`, which ends with the list's opening bracket. A file that
    /// begins otherwise is refused as something other than `what`. The name may have `%p` and `%r`.
    pub fn open(path: &Path, head: &'static str, what: &'static str) -> Result<Self, String> {
        Self { output: Output::open_to_edit(path)?, head, what }.begun()
    }

    /// The list of a forked child: the same, or its own if the name has `%p`.
    pub fn for_child(&self) -> Result<Self, String> {
        Self { output: self.output.for_child()?, ..*self }.begun()
    }

    /// The file's absolute path.
    pub fn path(&self) -> Option<&Path> {
        self.output.path()
    }

    /// Adds an item, which begins with [`Self::SEPARATOR`]. It gives the place in the file at which
    /// the item ends, unless it could not be written.
    pub fn add(&self, mut item: Vec<u8>) -> Option<u64> {
        item.extend(TAIL.as_bytes());
        let mut end = None;
        self.output.edit(|mut file| {
            let start = file.seek(BEFORE_TAIL)?;
            // The first item does without the comma.
            let item = &item[usize::from(start == self.head.len() as u64)..];
            file.write_all(item).inspect_err(|_| restore_tail(file, start))?;
            end = Some(start + (item.len() - TAIL.len()) as u64);
            Ok(())
        });
        end
    }

    /// Writes `text` over the bytes before `end`, within an item.
    pub fn overwrite(&self, end: u64, text: &str) {
        self.output.edit(|mut file| {
            // Someone may have emptied the file since.
            if (text.len() as u64..file.metadata()?.len()).contains(&end) {
                file.seek(SeekFrom::Start(end - text.len() as u64))?;
                file.write_all(text.as_bytes())?;
            }
            Ok(())
        });
    }

    fn begun(self) -> Result<Self, String> {
        self.output.try_edit(|file| self.begin(file))?;
        Ok(self)
    }

    fn begin(&self, mut file: &File) -> io::Result<()> {
        if file.seek(SeekFrom::End(0))? == 0 {
            return file.write_all([self.head, TAIL].concat().as_bytes());
        }
        let mut holds = |place, text: &str| {
            let mut found = vec![0; text.len()];
            file.seek(place).and_then(|_| file.read_exact(&mut found)).is_ok()
                && found == text.as_bytes()
        };
        if holds(SeekFrom::Start(0), self.head) && holds(BEFORE_TAIL, TAIL) {
            Ok(())
        } else {
            Err(io::Error::other(format!("it holds something other than {}", self.what)))
        }
    }
}

/// Even on a full disk there is room for the brackets where they were.
fn restore_tail(mut file: &File, place: u64) {
    _ = file.seek(SeekFrom::Start(place)).and_then(|_| file.write_all(TAIL.as_bytes()));
    _ = file.set_len(place + TAIL.len() as u64);
}
