//! The binaries that a program gives to a driver, and those that it takes.

use clmux_kit::args::{CreateProgramWithBinary, GetProgramInfo};
use clmux_kit::cl::*;
use clmux_kit::{Address, Driver};

/// One for each device. `None` stands for one that is empty or cannot be read.
pub fn binaries_given(args: CreateProgramWithBinary<'_>) -> impl Iterator<Item = Option<Vec<u8>>> {
    let places = args.binaries.to_vec().unwrap_or_default();
    places.into_iter().zip(args.lengths.to_vec().unwrap_or_default()).map(read)
}

/// For after the driver has answered `CL_PROGRAM_BINARIES`.
pub fn binaries_taken(driver: Driver, args: GetProgramInfo<'_>) -> impl Iterator<Item = Vec<u8>> {
    let sizes = driver.info_list(args.program, CL_PROGRAM_BINARY_SIZES).unwrap_or_default();
    let places = args.param_value.to_vec().unwrap_or_default();
    let places = places.as_chunks().0.iter().map(|&bytes| usize::from_ne_bytes(bytes).into());
    Vec::from_iter(places).into_iter().zip(sizes).filter_map(read)
}

fn read((place, size): (Address, usize)) -> Option<Vec<u8>> {
    place.read(0, size).filter(|bytes| !bytes.is_empty())
}
