//! The costs that are the same on every run. Times belong to the benchmark.

use clmux_tests::cost::{Bench, idle_driver, system_calls};
use clmux_tests::{Sandbox, driver, layer};

#[test]
#[cfg(target_arch = "x86_64")]
fn a_call_adds_at_most_9_instructions_and_at_most_20_for_a_second_driver() {
    for (driver, installed) in
        [(idle_driver(), 1), (idle_driver(), 4), (idle_driver().with("ICD2"), 4)]
    {
        let bench = Bench::new(&driver, installed);
        let added = |in_use| bench.added_instructions(&bench.sandbox.loader(), in_use);
        let first = added(1);
        assert!((2.0..=9.0).contains(&first), "{first} with {installed} installed");
        if installed > 1 {
            let second = added(2);
            assert!(first < second && second <= 20.0, "{second} for the second");
        }
    }
}

/// Each export that goes by an object, with the address and the text of its instructions.
#[cfg(target_arch = "x86_64")]
fn exports_by_object() -> Vec<(String, Vec<(u64, String)>)> {
    use clmux_gen::model::Routing;
    use clmux_tests::machine::{built_loader, output_of, root};

    let listing = output_of(
        std::process::Command::new("objdump")
            .args(["-d", "--no-show-raw-insn"])
            .arg(built_loader()),
    );
    let instruction = |line: &str| {
        let (address, text) = line.trim().split_once(":\t")?;
        Some((u64::from_str_radix(address, 16).ok()?, text.split(['#', '<']).next()?.to_owned()))
    };
    let code_of = |name: String| {
        let is_its_label = |label: &str| label.split(['<', '@', '>']).nth(1) == Some(&name);
        let code =
            listing.split("\n\n").find(|block| block.lines().next().is_some_and(is_its_label));
        let code = code.unwrap_or_else(|| panic!("no code for {name}"));
        (name, code.lines().filter_map(instruction).collect())
    };
    let api = clmux_gen::read_api(root()).unwrap();
    let functions = api.exports().map(|(function, _)| function);
    let by_object = functions.filter(|it| matches!(it.routing, Routing::Object { .. }));
    by_object.map(|function| code_of(function.name.to_string())).collect()
}

/// The count above covers four functions; this covers the rest.
#[test]
#[cfg(target_arch = "x86_64")]
fn no_export_that_goes_by_an_object_touches_the_stack_or_makes_a_call() {
    for (name, code) in exports_by_object() {
        let forbidden = |(_, text): &(_, String)| {
            ["push", "call", "%rsp", "lock"].iter().any(|word| text.contains(word))
        };
        assert!(code.len() > 4 && !code.iter().any(forbidden), "{name}: {code:#x?}");
    }
}

/// Skylake keeps such a jump, and all else in its 32 bytes, out of the cache of decoded instructions.
#[test]
#[cfg(target_arch = "x86_64")]
fn no_jump_on_the_way_to_the_first_driver_crosses_or_ends_at_a_32_byte_boundary() {
    for (name, code) in exports_by_object() {
        let last = code.iter().position(|(_, text)| text.starts_with("jmp")).unwrap();
        for pair in code[..last + 2].windows(2).filter(|pair| pair[0].1.starts_with('j')) {
            assert_eq!(pair[0].0 / 32, pair[1].0 / 32, "{name}: {code:#x?}");
        }
    }
}

/// A lock or an allocation would write to memory that has been made read-only.
#[test]
fn no_forwarded_call_writes_to_shared_memory() {
    let body = r#"cl_platform_id platform = platform_at(2);
        void *objects[] = {context_on(platform_at(0)), context_on(platform_at(1)), first_device(platform)};
        char text[999], access[5];
        uintptr_t starts[99], ends[99], count = 0;
        FILE *maps = fopen("/proc/self/maps", "r");
        while (fgets(text, sizeof text, maps)) {
            sscanf(text, "%lx-%lx %4s", &starts[count], &ends[count], access);
            int is_this_threads = strstr(text, "[stack]") || (starts[count] <= (uintptr_t)&errno && (uintptr_t)&errno < ends[count]);
            count += access[1] == 'w' && !is_this_threads;
        }
        while (count--) REQUIRE(mprotect((void *)starts[count], ends[count] - starts[count], PROT_READ) == 0);
        for (int i = 0; i < 3; i++) REQUIRE(!clFinish(objects[i]) && !clWaitForEvents(1, (void *)&objects[i]));
        REQUIRE(!clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof text, text, NULL) && first_device(NULL));
        if (argc > 1) free(malloc(99));
        _exit(0)"#;
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.install("b", &driver("b").with("ICD2"));
    sandbox.install("c", &driver("c"));
    let run = sandbox.main(body).unchecked().env("LD_BIND_NOW", "1");
    run.clone().ok();
    run.clone()
        .env("OPENCL_LAYERS", sandbox.put("l.so", &layer("l").with("ON_INIT=*slots = 0")))
        .ok();
    assert!(!run.arg("allocate").finish().status.success(), "the trap does not work");
}

#[test]
fn the_stripped_file_is_at_most_1_mib() {
    let bench = Bench::new(&idle_driver(), 0);
    let size = bench.stripped_kib(&bench.sandbox.loader());
    assert!(size <= 1024.0, "{size} KiB");
}

#[test]
fn each_further_driver_costs_the_same_few_system_calls() {
    let count = |drivers| {
        let bench = Bench::new(&idle_driver(), drivers);
        system_calls(&bench.sandbox, bench.start(&bench.sandbox.loader())).len()
    };
    let (one, many) = (count(1), count(41));
    assert!(one <= 75 && (many - one) / 40 <= 25, "{one} for one, {many} for 41");
}
