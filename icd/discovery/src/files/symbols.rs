//! Telling from an ELF library's file, without loading it, whether it may export a symbol.

#![forbid(unsafe_code)]

use std::ffi::CStr;
use std::fs::File;

use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{Endianness, elf, pod};

#[cfg(target_pointer_width = "64")]
type Header = elf::FileHeader64<Endianness>;
#[cfg(target_pointer_width = "32")]
type Header = elf::FileHeader32<Endianness>;

/// Whether `symbol` is among the names of the dynamic symbols. `start` is the start of `file`,
/// with the program headers. `None` means that the file does not say.
pub(crate) fn mentions(file: &File, start: &[u8], symbol: &CStr) -> Option<bool> {
    const LARGEST_TABLE: u64 = 1 << 26;
    let header = Header::parse(start).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, start).ok()?;
    let of_type = |kind| segments.iter().filter(move |segment| segment.p_type(endian) == kind);
    let read = |(offset, length): (u64, u64)| {
        let mut bytes = vec![0; Some(length).filter(|&length| length <= LARGEST_TABLE)? as usize];
        clmux_os::read_at(file, &mut bytes, offset).ok().map(|()| bytes)
    };

    let dynamic = read(of_type(elf::PT_DYNAMIC).next()?.file_range(endian))?;
    let entries: &[<Header as FileHeader>::Dyn] = pod::slice_from_all_bytes(&dynamic).ok()?;
    let value = |tag| Some(entries.iter().find(|entry| entry.tag(endian) == tag)?.val(endian));
    let address = value(elf::DT_STRTAB)?;
    let offset = of_type(elf::PT_LOAD).find_map(|segment| {
        let (offset, length) = segment.file_range(endian);
        #[allow(clippy::useless_conversion, reason = "it has 32 bits on some targets")]
        let inside = address.checked_sub(segment.p_vaddr(endian).into())?;
        offset.checked_add(inside).filter(|_| inside < length)
    })?;
    // A linker may store a name as the end of a longer one.
    let names = read((offset, value(elf::DT_STRSZ)?))?;
    Some(str::from_utf8(&names).ok()?.contains(str::from_utf8(symbol.to_bytes_with_nul()).ok()?))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;
    use crate::files::small_file;

    fn own_program() -> (File, Vec<u8>) {
        let file = File::open(std::env::current_exe().unwrap()).unwrap();
        let start = small_file::read(&file, 2048).unwrap();
        (file, start)
    }

    #[test]
    fn a_name_is_found_only_among_the_dynamic_symbols() {
        let (file, start) = own_program();
        assert_eq!(mentions(&file, &start, c"malloc"), Some(true));
        // The file has this very text, but not there.
        assert_eq!(mentions(&file, &start, c"gCLIcdDispatchTable"), Some(false));
    }

    #[test]
    fn a_file_that_ends_before_its_tables_gives_no_answer() {
        let (_, start) = own_program();
        proptest!(crate::seeded(), |(at in 16..64_usize, byte: u8)| {
            let (mut file, mut bytes) = (tempfile::tempfile().unwrap(), start.clone());
            bytes[at] = byte;
            file.write_all(&bytes[..64]).unwrap();
            prop_assert_eq!(mentions(&file, &bytes, c"malloc"), None);
        });
    }
}
