//! PoCL-Remote, with its server in a network namespace of its own.

use crate::conda::on_conda_pocl;
use crate::stage::on_both;

/// Serves the CPU on the namespace's loopback, and runs its arguments as the client. The server
/// ends with the script, which is the first process of a PID namespace.
const SERVE_AND_RUN: &str = r#"
set -eu
ip link set lo up
env -u LD_DEBUG -u LD_LIBRARY_PATH -u OPENCL_VENDOR_PATH pocld --address 127.0.0.1 --port 10998 >&2 &
until ss --listening --tcp --numeric | grep -q :10999; do kill -0 $!; sleep 0.1; done

# The client of PoCL 7.1 watches descriptor 0, and hangs if that is at its end.
mkfifo idle
POCL_DEVICES=remote POCL_REMOTE0_PARAMETERS=127.0.0.1:10998/0 "$@" 0<> idle
"#;

#[test]
#[ignore = "starts a server; run by `cargo xtask test --clients`"]
fn a_kernel_runs_on_the_servers_device() {
    let results = on_both(&[], |stage| {
        let alone = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child"];
        let client = on_conda_pocl(stage, env!("CARGO_BIN_EXE_run-kernel"));
        let report = stage.output(client.under(["sh", "-c", SERVE_AND_RUN, "sh"]).under(alone));
        let (_loader, results) = report.split_once('\n').unwrap();
        results.to_owned()
    });
    assert_eq!(results, "Portable Computing Language: 256 squares are right\n");
}
