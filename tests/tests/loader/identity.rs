//! Choosing devices by what they are, and by the process's rank.

use clmux_tests::{Build, Run, Sandbox, driver, library};

fn gpus(name: &str, bus: u32, devices: &str) -> Build {
    driver(name).text("DEVICES", devices).with(&format!("BUS={bus}"))
}

/// Prints the name of each device that is left.
fn chosen(sandbox: &Sandbox, choice: &str) -> Run {
    let body = r#"for (cl_uint index = 0, count; index < platform_count(); index++) {
            cl_device_id devices[9];
            REQUIRE(clGetDeviceIDs(platform_at(index), CL_DEVICE_TYPE_ALL, 9, devices, &count) == CL_SUCCESS);
            for (cl_uint i = 0; i < count; i++) SAY("%s", device_name(devices[i]));
        }"#;
    sandbox.main(body).env("CLMUX_DEVICES", choice)
}

#[test]
fn a_device_is_chosen_by_its_address_or_uuid_as_the_tools_print_them() {
    let sandbox = Sandbox::new();
    sandbox.install("h100", &gpus("H100", 0x1A, "ggg"));
    sandbox.install("other", &driver("other"));
    for choice in [
        "pci:0000:1b:00.0",
        "PCI: 00000000:1B:00.0",
        "pci:1b:00.0",
        "00000000:1B:00.0",
        "uuid:ab00000000000000000000000000001b",
        "uuid:GPU-ab000000-0000-0000-0000-00000000001b",
        "GPU-ab000000-0000-0000-0000-00000000001b",
        "*H100*:1",
        "gpu,!pci:1a:00.0,!*h100* : 2",
    ] {
        chosen(&sandbox, choice).prints(&["H100-g1"]);
    }
    let absent = chosen(&sandbox, "pci:0001:1b:00.0,cpu").logging("warn");
    absent.prints(&["other-c0"]).warns_once(&["pci:0001:1b:00.0", "matches no device"]);
}

#[test]
fn the_makers_own_queries_give_the_address_too_and_nothing_unannounced_is_asked() {
    let sandbox = Sandbox::new();
    for (name, bus, extension) in [
        ("nv", 1, "cl_nv_device_attribute_query"),
        ("amd", 2, "cl_amd_device_attribute_query"),
        ("none", 3, ""),
    ] {
        sandbox.install(name, &gpus(name, bus, "g").text("IDENTIFIED_BY", extension));
    }
    chosen(&sandbox, "01:03.1").prints(&["nv-g0"]);
    chosen(&sandbox, "02:03.1,03:03.1,03:00.0").prints(&["amd-g0"]);
}

#[test]
fn each_launchers_rank_picks_one_gpu_and_wraps_round() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &gpus("a", 1, "ggc"));
    // Its first GPU is the other driver's second.
    sandbox.install("b", &gpus("b", 2, "gg").text("IDENTIFIED_BY", "cl_khr_pci_bus_info"));
    let run = || chosen(&sandbox, "gpu:rank");
    for (variable, rank, device) in [
        ("SLURM_LOCALID", "1", "a-g1"),
        ("OMPI_COMM_WORLD_LOCAL_RANK", "2", "b-g1"),
        ("MPI_LOCALRANKID", "3", "a-g0"),
        ("LOCAL_RANK", " 5", "b-g1"),
        ("MV2_COMM_WORLD_LOCAL_RANK", "1", "a-g1"),
        ("PALS_LOCAL_RANKID", "1", "a-g1"),
        ("FLUX_TASK_LOCAL_ID", "1", "a-g1"),
        ("JSM_NAMESPACE_LOCAL_RANK", "1", "a-g1"),
    ] {
        assert_eq!(run().env(variable, rank).prints(&[device]).stderr, "");
    }
    // Under `sbatch`, every process of `mpirun` inherits the script's own number.
    run().env("SLURM_LOCALID", "0").env("MPI_LOCALRANKID", "1").prints(&["a-g1"]);
    // A container may come with PyTorch's variable, which counts first only under torchrun.
    let both = || run().env("LOCAL_RANK", "0").env("OMPI_COMM_WORLD_LOCAL_RANK", "1");
    both().prints(&["a-g1"]);
    both().env("TORCHELASTIC_RUN_ID", "none").prints(&["a-g0"]);
    // The tasks of `srun` get its environment, and it is not their ancestor.
    run().env("LOCAL_RANK", "0").env("SLURM_LOCALID", "1").prints(&["a-g1"]);
}

#[test]
#[cfg_attr(any(qemu, wine), ignore = "the launcher is the host's shell")]
fn the_innermost_launcher_counts_however_they_are_nested() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &gpus("a", 1, "gg"));
    let variables = ["LOCAL_RANK", "MPI_LOCALRANKID", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"];
    for (outer, inner) in variables.into_iter().flat_map(|outer| variables.map(|it| (outer, it))) {
        // The `exit` keeps the shell there, as a launcher stays its tasks' parent.
        let launcher = ["sh", "-c", &format!(r#"{inner}=1 "$@"; exit"#), "launcher"];
        chosen(&sandbox, "gpu:rank").env(outer, "0").under(launcher).prints(&["a-g1"]);
    }
}

#[test]
fn a_process_with_no_rank_is_told_so_unless_the_log_is_off() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &gpus("a", 1, "gg"));
    let run = || chosen(&sandbox, "gpu:rank").env("SLURM_LOCALID", "none");
    let words = ["`gpu:rank` finds no rank"];
    assert_eq!(run().prints(&["a-g0"]).logs(&words).stderr.lines().count(), 1);
    run().logging("warn").prints(&["a-g0"]).warns_once(&words);
    assert_eq!(run().logging("off").prints(&["a-g0"]).stderr, "");
}

#[test]
fn an_address_without_its_domain_chooses_no_gpu_that_it_cannot_tell_from_another() {
    let sandbox = Sandbox::new();
    let amd = gpus("amd", 2, "gg").text("IDENTIFIED_BY", "cl_amd_device_attribute_query");
    sandbox.install("amd", &amd.with("BUS_STEP=0"));
    for choice in ["pci:0000:02:03.1", "pci:0001:02:03.1"] {
        chosen(&sandbox, choice).logging("warn").prints(&[]).logs(&["matches no device"]);
    }
    chosen(&sandbox, "gpu:rank").env("LOCAL_RANK", "1").prints(&["amd-g1"]);
}

#[test]
fn the_choice_holds_for_the_queries_of_opengl_direct3d_and_the_makers() {
    let sandbox = Sandbox::new();
    let sharing = library(r#"#include "fake_sharing.c""#).text("NAME", "s").text("DEVICES", "ggc");
    sandbox.install("s", &sharing);
    let body = r#"cl_platform_id platform = platform_at(0);
        cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
        #define FETCH(name) clGetExtensionFunctionAddressForPlatform(platform, name)
        #define SHOW(status, count) ({ printf("%d", status); for (size_t i = 0; i < count; i++) printf(" %s", device_name(devices[i])); SAY(""); })
        cl_int (CL_API_CALL *gl)(void *, cl_uint, size_t, void *, size_t *) = FETCH("clGetGLContextInfoKHR");
        cl_int (CL_API_CALL *dx9)(void *, cl_uint, void *, void *, cl_uint, cl_uint, void *, cl_uint *) = FETCH("clGetDeviceIDsFromDX9MediaAdapterKHR");
        cl_device_id devices[9];
        size_t size;
        cl_uint count;
        for (cl_uint query = 0x2006; query <= 0x2007; query++) SHOW(gl(properties, query, sizeof devices, devices, &size), size / sizeof *devices);
        REQUIRE(gl(properties, 0x2007, 1, devices, NULL) == CL_INVALID_VALUE);
        for (int i = 0; i < 2; i++) {
            cl_int (CL_API_CALL *d3d)(void *, cl_uint, void *, cl_uint, cl_uint, void *, cl_uint *) = FETCH(i ? "clGetDeviceIDsFromD3D11KHR" : "clGetDeviceIDsFromD3D10KHR");
            SHOW(d3d(platform, 0, NULL, CL_DEVICE_TYPE_GPU, 9, devices, &count), count);
        }
        SHOW(dx9(platform, 0, NULL, NULL, CL_DEVICE_TYPE_CPU, 9, devices, &count), count);
        cl_int (CL_API_CALL *va)(void *, cl_uint, void *, cl_uint, cl_uint, void *, cl_uint *) = FETCH("clGetDeviceIDsFromVA_APIMediaAdapterINTEL");
        REQUIRE(va == clGetExtensionFunctionAddress("clGetDeviceIDsFromVA_APIMediaAdapterINTEL") && !FETCH("clGetDeviceIDsFromD3D9NV"));
        SHOW(va(platform, 0, NULL, CL_DEVICE_TYPE_GPU, 9, devices, &count), count)"#;
    let with = |choice| sandbox.main(body).env("CLMUX_DEVICES", choice);
    with("all").prints(&[
        "0 s-g0",
        "0 s-g0 s-g1 s-c2",
        "0 s-g0 s-g1",
        "0 s-g0 s-g1",
        "0 s-c2",
        "0 s-g0 s-g1",
    ]);
    with("gpu:1").prints(&["0", "0 s-g1", "0 s-g1", "0 s-g1", "-1", "0 s-g1"]);
}
