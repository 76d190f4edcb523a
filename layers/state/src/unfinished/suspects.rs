//! Reading the unfinished launches from the journal, in their own process or after its death.

use std::fmt;

use clmux_kit::text::escaped;
use clmux_kit::{Journal, Site};

use super::row::{Contents, Likeness, Row};
use crate::launch::KernelId;

/// So many unlike launches are told of.
const MOST_LISTED: usize = 16;

/// The launches that have not been seen to end.
#[derive(Default)]
pub struct Suspects {
    /// The latest, in the order of their first launches.
    pub listed: Vec<Suspect>,
    /// How many earlier launches are not among those.
    pub unlisted: u64,
}

/// Launches of one kernel from one line, with the same sizes. As text it is a clause that ends
/// where the site belongs.
pub struct Suspect {
    pub kernel: KernelId,
    pub site: Option<Site>,
    pub count: u64,
    /// That of the first.
    kernel_number: u64,
    likeness: Likeness,
}

impl Suspects {
    pub fn in_journal(journal: &Journal) -> Self {
        let (mut rows, mut all) = (Row::all(journal), Self::default());
        rows.sort_by_key(|row| row.serial);
        for Contents { earlier, kernel_number, likeness, .. } in rows {
            all.unlisted = all.unlisted.saturating_add(earlier);
            if let Some(like) = all.listed.iter_mut().find(|it| it.likeness == likeness) {
                like.count += 1;
                continue;
            }
            let name = journal.text(likeness.name).unwrap_or_default().into();
            let kernel = KernelId { name, source: Some(likeness.source).filter(|&it| it != 0) };
            let site = journal.site(likeness.site);
            all.listed.push(Suspect { kernel, site, count: 1, kernel_number, likeness });
        }
        for left_out in all.listed.drain(..all.listed.len().saturating_sub(MOST_LISTED)) {
            all.unlisted = all.unlisted.saturating_add(left_out.count);
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn count(&self) -> u64 {
        self.listed.iter().map(|suspect| suspect.count).fold(self.unlisted, u64::saturating_add)
    }

    /// `2 launches not seen to end`
    pub fn title(&self) -> String {
        let count = self.count();
        let latest = match self.unlisted {
            0 => String::new(),
            unlisted => format!(", of which {} are listed", count - unlisted),
        };
        format!("{count} launch{} not seen to end{latest}", if count == 1 { "" } else { "es" })
    }

    /// Each with its stack, after `indent`.
    pub fn lines(&self, indent: &str) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            for suspect in &self.listed {
                match suspect.site {
                    Some(site) => write!(
                        f,
                        "{indent}{suspect} at {site}\n{}",
                        site.callers(&format!("{indent}  "))
                    )?,
                    None => writeln!(f, "{indent}{suspect}")?,
                }
            }
            Ok(())
        })
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Likeness { is_from_binary, queue, global_size, local_size, .. } = self.likeness;
        let origin = if is_from_binary { ", whose program came from a binary," } else { "" };
        write!(
            f,
            "kernel{}<{}>{origin} was launched",
            self.kernel_number,
            escaped(&self.kernel.name)
        )?;
        if self.count > 1 {
            write!(f, " {} times", self.count)?;
        }
        let dimensions = global_size.iter().rposition(|&size| size != 0).map_or(1, |last| last + 1);
        write!(f, " on queue{queue} with the global size {:?}", &global_size[..dimensions])?;
        if local_size != [0; 3] {
            write!(f, " and the local size {:?}", &local_size[..dimensions])?;
        }
        Ok(())
    }
}
