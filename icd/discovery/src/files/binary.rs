//! What the headers of an ELF or PE file say about it.

#![forbid(unsafe_code)]

use std::fmt;

use object::read::elf::{FileHeader, ProgramHeader};
use object::read::pe::ImageNtHeaders;
use object::{Endianness, FileKind, LittleEndian as LE, ReadRef, elf, pe};
use serde::{Deserialize, Serialize};

use crate::wire::{Literal, leaked};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    Pe,
}

impl Format {
    /// That of this system's libraries, unless it is neither of these.
    pub const NATIVE: Option<Self> = cfg_select! {
        windows => { Some(Self::Pe) }
        target_vendor = "apple" => { None }
        _ => { Some(Self::Elf) }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    #[serde(deserialize_with = "leaked")]
    pub family: Literal,
    pub bits: u32,
}

const UNKNOWN: &str = "of an unknown kind";

impl Architecture {
    pub const NATIVE: Self = Self {
        family: cfg_select! {
            target_arch = "x86_64" => { "x86-64" }
            target_arch = "x86" => { "x86 (i386)" }
            target_arch = "aarch64" => { "Arm (aarch64)" }
            target_arch = "arm" => { "Arm" }
            any(target_arch = "riscv32", target_arch = "riscv64") => { "RISC-V" }
            any(target_arch = "powerpc", target_arch = "powerpc64") => { "PowerPC" }
            target_arch = "s390x" => { "s390" }
            target_arch = "loongarch64" => { "LoongArch" }
            _ => { UNKNOWN }
        },
        bits: usize::BITS,
    };
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-bit {}", self.bits, self.family)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Headers {
    pub format: Format,
    pub architecture: Architecture,
    /// Where the last part that gets mapped ends. The dynamic linker crashes on a shorter file.
    pub mapped_length: u64,
    /// Where the last part that the headers mention ends.
    pub whole_length: u64,
}

impl Headers {
    /// Reads them from the start of a file. Parts that lie beyond `data` count as empty.
    pub fn read<'a>(data: impl ReadRef<'a>) -> Option<Self> {
        match FileKind::parse(data).ok()? {
            FileKind::Elf32 => read_elf::<elf::FileHeader32<Endianness>>(data),
            FileKind::Elf64 => read_elf::<elf::FileHeader64<Endianness>>(data),
            FileKind::Pe32 => read_pe::<pe::ImageNtHeaders32>(data),
            FileKind::Pe64 => read_pe::<pe::ImageNtHeaders64>(data),
            _ => None,
        }
    }
}

fn read_elf<'a, H: FileHeader<Endian = Endianness>>(data: impl ReadRef<'a>) -> Option<Headers> {
    let header = H::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let family = match header.e_machine(endian) {
        elf::EM_X86_64 => "x86-64",
        elf::EM_386 => "x86 (i386)",
        elf::EM_AARCH64 => "Arm (aarch64)",
        elf::EM_ARM => "Arm",
        elf::EM_RISCV => "RISC-V",
        elf::EM_PPC | elf::EM_PPC64 => "PowerPC",
        elf::EM_S390 => "s390",
        elf::EM_LOONGARCH => "LoongArch",
        _ => UNKNOWN,
    };
    let table_end = |start: H::Word, count: u16, size: u16| {
        start.into().saturating_add(u64::from(count) * u64::from(size))
    };
    let segments = header.program_headers(endian, data).unwrap_or_default().iter();
    let mapped_length = segments
        .filter(|segment| segment.p_type(endian) == elf::PT_LOAD)
        .map(|segment| segment.file_range(endian))
        .map(|(start, size)| start.saturating_add(size))
        .fold(
            table_end(header.e_phoff(endian), header.e_phnum(endian), header.e_phentsize(endian)),
            u64::max,
        );
    let sections_end =
        table_end(header.e_shoff(endian), header.e_shnum(endian), header.e_shentsize(endian));
    Some(Headers {
        format: Format::Elf,
        architecture: Architecture { family, bits: if header.is_type_64() { 64 } else { 32 } },
        mapped_length,
        whole_length: mapped_length.max(sections_end),
    })
}

fn read_pe<'a, H: ImageNtHeaders>(data: impl ReadRef<'a>) -> Option<Headers> {
    let mut offset = pe::ImageDosHeader::parse(data).ok()?.nt_headers_offset().into();
    let (header, _) = H::parse(data, &mut offset).ok()?;
    let family = match header.file_header().machine.get(LE) {
        pe::IMAGE_FILE_MACHINE_AMD64 => "x86-64",
        pe::IMAGE_FILE_MACHINE_I386 => "x86 (i386)",
        // An Arm64X file has these headers too. On an Arm machine the system shows it to an x64
        // program as an x64 file, and itself refuses one that has only Arm code.
        #[cfg(all(windows, target_arch = "x86_64"))]
        pe::IMAGE_FILE_MACHINE_ARM64 if clmux_os::is_arm_machine() => "x86-64",
        pe::IMAGE_FILE_MACHINE_ARM64 => "Arm (aarch64)",
        pe::IMAGE_FILE_MACHINE_ARMNT => "Arm",
        _ => UNKNOWN,
    };
    let mapped_length = header.sections(data, offset).ok()?.max_section_file_offset();
    Some(Headers {
        format: Format::Pe,
        architecture: Architecture { family, bits: if header.is_type_64() { 64 } else { 32 } },
        mapped_length,
        whole_length: mapped_length,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn own_program() -> Vec<u8> {
        std::fs::read(std::env::current_exe().unwrap()).unwrap()
    }

    #[test]
    fn the_first_page_gives_the_length_of_a_real_file() {
        let program = own_program();
        let headers = Headers::read(&program[..4096]).unwrap();
        assert_eq!(headers.architecture, Architecture::NATIVE);
        assert_eq!(headers.whole_length, program.len() as u64);
        assert!((4096..headers.whole_length).contains(&headers.mapped_length));
    }

    #[test]
    fn damaged_headers_never_panic() {
        let start = own_program()[..1024].to_vec();
        let damage = prop::collection::vec((4..256_usize, any::<u8>()), 0..16);
        proptest!(crate::seeded(), |(damage in damage, length in 0..=1024_usize)| {
            let mut bytes = start.clone();
            damage.into_iter().for_each(|(at, byte)| bytes[at] = byte);
            if let Some(headers) = Headers::read(&bytes[..length]) {
                prop_assert!(headers.mapped_length <= headers.whole_length);
            }
        });
    }
}
