//! `clmux devices`, and choosing among them under our commands and under real launchers.

use clmux_tests::{Build, Sandbox, driver, program};
use serde_json::{Value, json};

use crate::support::{clmux, shell};

fn lister() -> Build {
    program(
        r#"int main(void) {
            for (cl_uint index = 0, count; index < platform_count(); index++) {
                cl_device_id devices[9];
                if (clGetDeviceIDs(platform_at(index), CL_DEVICE_TYPE_ALL, 9, devices, &count)) continue;
                for (cl_uint i = 0; i < count; i++) SAY("%s", device_name(devices[i]));
            }
        }"#,
    )
}

fn devices(sandbox: &Sandbox, choice: &str) -> Vec<Value> {
    let outcome = clmux(sandbox, &["devices", "--json"]).env("CLMUX_DEVICES", choice).ok();
    let json: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(json["version"], 1);
    json["devices"].as_array().unwrap().clone()
}

#[test]
fn each_word_that_is_listed_chooses_that_device_alone() {
    let sandbox = Sandbox::new();
    let same_names =
        r#"ON_LOAD=strcpy(platforms[0].devices[1].name, platforms[0].devices[0].name)"#;
    sandbox.install("nvidia", &driver("H100").text("DEVICES", "gg").with("BUS=1").with(same_names));
    sandbox.install("odd", &driver("!odd, (very*: odd").text("DEVICES", "bc"));
    sandbox.install_real("pocl");
    let all = devices(&sandbox, "");
    assert_eq!(
        all[1],
        json!({
            "name": "H100-g0", "type": "gpu", "driver": "nvidia", "platform": "H100", "visible": true,
            "vendor_id": null, "memory_bytes": 3_u64 << 29, "pci": "0000:02:00.0",
            "uuid": "ab000000-0000-0000-0000-000000000002",
            "chosen_by": ["gpu:1", "pci:0000:02:00.0", "uuid:ab000000-0000-0000-0000-000000000002", "H100-g0:1"],
        })
    );
    assert_eq!(all.len(), 5);
    for (index, device) in all.iter().enumerate() {
        for word in
            device["chosen_by"].as_array().unwrap().iter().map(|word| word.as_str().unwrap())
        {
            let visible = devices(&sandbox, word).into_iter().map(|it| it["visible"] == true);
            assert!(visible.eq((0..all.len()).map(|other| other == index)), "{word}");
            let run = sandbox.run(&lister()).unchecked().env("CLMUX_DEVICES", word);
            run.prints(&[device["name"].as_str().unwrap()]);
        }
    }
    let screen = clmux(&sandbox, &["devices"]).env("CLMUX_DEVICES", "gpu:0").ok().stdout;
    assert!(
        screen.contains("H100-g0 (left out by CLMUX_DEVICES)") && screen.contains("1.5 GiB"),
        "{screen}"
    );
}

#[test]
fn a_driver_that_crashes_costs_only_its_own_devices() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.install("bad", &driver("bad").with("ON_LOAD=abort()"));
    let outcome = clmux(&sandbox, &["devices"]).ok();
    assert!(outcome.logs(&["SIGABRT", "clmux doctor"]).stdout.starts_with("a-c0\n"));
}

#[test]
#[ignore = "needs Open MPI and MPICH; run by `cargo xtask test --all`"]
fn each_process_of_a_real_mpirun_gets_the_gpu_of_its_rank() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a").text("DEVICES", "ggc"));
    sandbox.put("app", &lister());
    let (open_mpi, mpich) = ("mpirun.openmpi --allow-run-as-root --oversubscribe", "mpirun.mpich");
    for launcher in [open_mpi, mpich] {
        let line = format!("clmux run --devices gpu:rank -- {launcher} -n 3 ./app | sort");
        shell(&sandbox, &line).env("TMPDIR", sandbox.path("")).prints(&["a-g0", "a-g0", "a-g1"]);
    }
    for (outer, inner) in [(open_mpi, mpich), (mpich, open_mpi)] {
        let line =
            format!("LOCAL_RANK=0 CLMUX_DEVICES=gpu:rank {outer} -n 1 {inner} -n 2 ./app | sort");
        shell(&sandbox, &line).env("TMPDIR", sandbox.path("")).prints(&["a-g0", "a-g1"]);
    }
}

#[test]
fn the_rank_in_a_files_name_is_the_innermost_launchers() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.put("app", &lister());
    let launchers = [
        "FLUX_TASK_RANK=1",
        "JSM_NAMESPACE_RANK=2",
        "RANK=3 LOCAL_RANK=0 TORCHELASTIC_RUN_ID=none",
        "SLURM_PROCID=4",
        // Alone, this name may mean anything.
        "RANK=5",
    ];
    let lines = launchers.map(|inner| format!("{inner} clmux trace -o out.%r -- ./app >&2; "));
    let run = shell(&sandbox, &(lines.concat() + "echo out.*")).env("PMI_RANK", "9");
    run.prints(&["out.1 out.2 out.3 out.4 out.9"]);

    // A script between the launcher and the task sets the local rank alone, in a container that has both.
    let script = "LOCAL_RANK=1 clmux trace -o task.%r -- ./app >&2; echo task.*";
    let run = shell(&sandbox, &format!("PMI_RANK=7 sh -c '{script}'; exit"));
    run.env("RANK", "0").env("LOCAL_RANK", "0").prints(&["task.7"]);
}

#[test]
fn a_malformed_choice_is_reported_by_our_commands() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    for words in [&["run", "true"][..], &["trace", "true"], &["devices"], &["list"]] {
        let outcome = clmux(&sandbox, words).env("CLMUX_DEVICES", "gpu:").ok();
        outcome.logs(&["CLMUX_DEVICES=gpu: is ignored", "a number"]);
    }
}
