//! Rust code that was written against the first release of `clmux-icd` and `clmux-dispatch`.
//! It must compile as it is, so nothing here is ever brought up to date.

#![allow(unused_imports, reason = "that a path still resolves is what is tested")]

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::ptr;

use clmux_dispatch::sync::{AtomicRef, Chain, leak};
use clmux_dispatch::types::*;
use clmux_dispatch::{
    ICD2_TAG, NEWEST, NEWEST_TEXT, ROUTED, RawFn, Route, SLOTS, STUBS, Slot, Slots, Table, Tenure,
    Version, answer, extension_entry, fail, first_of, general_table, open_lane, permit_lanes,
    platform_among, properties, resolve, routed_table, set_general_table, set_own_code,
    set_sole_back_end, signature, table_for,
};
use clmux_icd::binary::{Architecture, Format, Headers};
use clmux_icd::choice::{DeviceChoice, DriverChoice, DriverName};
use clmux_icd::entry::{for_name, for_platform, started};
use clmux_icd::library::{is_bare, open, vet};
use clmux_icd::os::{
    BACKING_NAME, LIBRARY_FOLDER, LOADER_NAME, Library, cache_folder, end_family, end_own_family,
    exit_code, is_privileged, library_folders, real_path, spawn_family, system_folder, user_folder,
};
use clmux_icd::probe::{end_with_the_parent, serve};
use clmux_icd::report::{Report, Taken, TakenDriver, TakenLayer, Verdict};
use clmux_icd::search::{
    AS_DRIVER_FOLDER, Candidate, Place, Search, Source, pointer_file, vendor_folders,
};
use clmux_icd::settings::{Complaint, FILE_NAME, Given, Origin};
use clmux_icd::warnings::{about_devices, about_drivers};
use clmux_icd::{
    About, Device, Discovery, FileFault, Handle, Home, Image, Kind, Platform, Rejection, Settings,
    layers,
};
use clmux_tests::{Sandbox, driver, layer};

#[test]
fn discovery_and_its_plain_values_keep_their_fields() {
    let sandbox = Sandbox::new();
    let file = sandbox.install("a", &driver("a").text("DEVICES", "gc"));
    let hooked = sandbox.put("l.so", &layer("l"));
    let variable = |name: &str| match name {
        "OCL_ICD_VENDORS" => Some(sandbox.path("vendors").into()),
        "OPENCL_LAYERS" => Some(hooked.clone().into()),
        "CLMUX_DEVICES" => Some("gpu:0,x".into()),
        "CLMUX_PROBE" => Some("maybe".into()),
        _ => None,
    };
    let settings = Settings { sort: false, ..Settings::from_sources(&variable, None, &Vec::new) };
    let [Complaint { origin: Origin::Environment, problem }] = &settings.complaints[..] else {
        panic!("one complaint");
    };
    assert!(problem.starts_with("CLMUX_PROBE=maybe"));
    let Given { name, text, origin: _ } = settings.given("CLMUX_DEVICES").unwrap();
    assert_eq!((*name, text.to_str()), ("CLMUX_DEVICES", Some("gpu:0,x")));

    let home = Home { folders: Vec::new(), prefix: None };
    let Search { places, candidates } = Search::for_drivers(&settings, &home);
    let Place { folder: _, pattern: _, found } = &places[0];
    let Candidate { name, source: Source::File(_), library } = &candidates[0] else { panic!() };
    assert_eq!((found, name.as_str(), library), (&Ok(1), "a", &Ok(file.clone())));

    // SAFETY: the libraries are this test's fakes.
    let (mut discovery, chain, opened) =
        unsafe { (Discovery::new(&settings, &home), layers::Chain::load(&settings), open(&file)) };
    discovery.run();
    let Verdict { candidate: _, outcome, load_time: _ } = &discovery.report.verdicts[0];
    let Ok(TakenDriver { platforms, refusals: _ }) = outcome else { panic!() };
    let about = About { name: "a".into(), version: "OpenCL 3.0 fake".into(), kind: Kind::Icd1 };
    assert_eq!(platforms[..], [about]);
    let Ok(TakenLayer { name, finalised: _ }) = &chain.report.verdicts[0].outcome else { panic!() };
    assert_eq!(name.as_deref(), Some("l"));
    let symbol: Option<RawFn> = opened.unwrap().symbol(c"clGetExtensionFunctionAddress");
    assert!(symbol.is_some() && vet(&file).is_ok());

    let all: Vec<&Device> = discovery.platforms[0].devices.iter().collect();
    let Device { handle, device_type, name } = all[0].clone();
    assert!(settings.devices.takes(&Device { handle, device_type, name }, &all));
    assert_eq!(settings.devices.unmatched(&all).collect::<Vec<_>>(), ["x"]);
    assert_eq!(about_devices(&settings, &all).len(), 1);
}

#[test]
fn a_route_that_is_announced_takes_calls_until_it_is_withdrawn() {
    unsafe extern "system" fn finish(_: cl_command_queue) -> cl_int {
        77
    }
    static KEY: usize = 0;
    let key = ptr::from_ref(&KEY).addr();
    let table = Table { clFinish: finish, ..STUBS };
    let route: &'static Route = Route::announce(key, false, Tenure::Revocable, table.clone());
    let object: *mut c_void = ptr::from_ref(&key).cast_mut().cast();
    // SAFETY: the object begins with the key.
    let call = || unsafe { (table_for(object).clFinish)(object) };
    assert!(*route.table() == table && call() == 77);
    route.withdraw();
    assert_eq!(call(), CL_INVALID_COMMAND_QUEUE);
    assert_eq!(Chain::empty().intern(Slot::clFinish.name()), &c"clFinish");
}

#[test]
fn a_family_is_started_and_ended() {
    let child = spawn_family(Command::new("sleep").arg("99").stdin(Stdio::null())).unwrap();
    assert_eq!(end_family(child).map(exit_code), Some(None));
}

/// No match has to change.
#[allow(dead_code, reason = "it only has to compile")]
fn exhaustive(source: Source, rejection: Rejection) {
    use Rejection::*;
    use Source::*;
    match source {
        Filenames | Variable(_) | File(_) | Registry(_) | Backend | LastResort => {}
        BesideLoader | SystemPath | Embedded => {}
    }
    match rejection {
        BadFile(_) | NoLibraryNamed | NoSuchVendorFile | Hidden(_) | LeftOut | Disabled => {}
        ForOtherLoaders | SwitchedOff | AwaitsRestart | Missing(_) | MissingDependency(_) => {}
        BadLibraryFile(_) | NotALibrary | Truncated { length: _, needed: _ } => {}
        WrongArchitecture(_) | Unloadable(_) | NoRoomForImage(_) | Duplicate(_) | Loader => {}
        Ourselves | NoEntry(_) | NoTable | NoBackingLibrary | NoPlatforms | ListingFailed(_) => {}
        TooManyPlatforms(_) | NullPlatform | NullTable | MutePlatform | NoIcdExtension => {}
        MalformedIcd2(_) | Died(_) | Hung(_) | NotALayer(_) | LayerVersion(_) => {}
        LayerFailed(..) => {}
    }
}
