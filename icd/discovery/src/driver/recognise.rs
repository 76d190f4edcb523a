//! Telling what kind of driver a library is.

use std::ffi::CStr;

use clmux_dispatch::{RawFn, Slot};

use clmux_os::Module;

use super::code::{Code, is_loader};
use super::entry_points::{Driver, Interface};
use super::library::Library;
use super::raw_table::RawTable;
use crate::platform::query;
use crate::rejection::Rejection;
use crate::search::Source;

const ADDRESS_OF: &CStr = c"clGetExtensionFunctionAddress";
const LIST: &CStr = c"clIcdGetPlatformIDsKHR";
/// The symbol that makes a table library.
pub(crate) const TABLE: &CStr = c"gCLIcdDispatchTable";
/// A call of `clmux.h`, which only clmux gives out.
pub const UNREGISTER: &CStr = c"clmuxUnregister";

impl<'a> Driver<'a> {
    /// Finds the entry points of `library`, as far as `source` allows each kind.
    pub fn recognise(library: &'a Library, source: &Source) -> Result<Self, Rejection> {
        let table = || Self::of_table_library(library);
        if source.is_guess() {
            return table().unwrap_or(Err(Rejection::NoTable));
        }
        Self::of_icd(library).or_else(|not_icd| match table() {
            Some(driver) => driver,
            None if source.admits_plain() => Self::of_plain(library),
            None => Err(not_icd),
        })
    }

    /// A driver that is no more than its table.
    pub fn of_table(table: RawTable) -> Result<Self, Rejection> {
        Self::with_table(table, Code::without_library())
    }

    fn with_table(table: RawTable, mut code: Code<'a>) -> Result<Self, Rejection> {
        let address_of = table.function(Slot::clGetExtensionFunctionAddress, &mut code);
        // SAFETY: it came from that function's slot.
        let list = address_of.and_then(|address_of| unsafe { query::extension(address_of, LIST) });
        let list = list.or_else(|| table.function(Slot::clGetPlatformIDs, &mut code));
        let list = list.ok_or(Rejection::NoEntry("clIcdGetPlatformIDsKHR"))?;
        Ok(Self { interface: Interface::Table(table), code, address_of, list })
    }

    fn of_icd(library: &'a Library) -> Result<Self, Rejection> {
        let no_entry = Rejection::NoEntry("clGetExtensionFunctionAddress");
        let address_of = library.symbol(ADDRESS_OF).ok_or(no_entry.clone())?;
        let module = Module::containing(address_of.address()).ok_or(no_entry)?;
        let is_own = |list: &RawFn| module.has_code_at(list.address());
        let exported = || library.symbol(LIST).filter(is_own);
        // A loader must not even be asked: Khronos's deadlocks. No loader exports the ICD entry,
        // while a driver that doubles as a libOpenCL, as clvk does, has to.
        if is_loader(&module) && exported().is_none() {
            return Err(if module.is_own() { Rejection::Ourselves } else { Rejection::Loader });
        }
        // SAFETY: it was exported under that name.
        let answer = unsafe { query::extension(address_of, LIST) };
        // An answer from elsewhere may be another driver's export, which displaced this one's.
        let list = answer.filter(is_own).or_else(exported).or(answer);
        let list = list.ok_or(Rejection::NoEntry("clIcdGetPlatformIDsKHR"))?;
        Ok(Self {
            interface: Interface::Icd,
            code: Code::of(library, module),
            address_of: Some(address_of),
            list,
        })
    }

    fn of_table_library(library: &'a Library) -> Option<Result<Self, Rejection>> {
        let address = library.symbol(TABLE)?.address();
        let (table, module) = RawTable::at(address, None).zip(Module::containing(address))?;
        Some(Self::with_table(table, Code::of(library, module)))
    }

    fn of_plain(library: &'a Library) -> Result<Self, Rejection> {
        let no_entry = Rejection::NoEntry("clGetPlatformIDs");
        let list = library.symbol(Slot::clGetPlatformIDs.name()).ok_or(no_entry.clone())?;
        let module = Module::containing(list.address()).ok_or(no_entry)?;
        if module.is_own() {
            return Err(Rejection::Ourselves);
        }
        let mut code = Code::of(library, module);
        let address_of = code.exported(ADDRESS_OF);
        let mut driver = Self { interface: Interface::Plain, code, address_of, list };
        // A copy of us would read the same setting, and run every layer a second time.
        match driver.extension(UNREGISTER) {
            Some(_) => Err(Rejection::Ourselves),
            None => Ok(driver),
        }
    }
}
