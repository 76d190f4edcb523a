//! Objects that the program gets early, gets back from a query, or releases from two threads.

use crate::support::{Machine, ZONES_ONLY, scene};

#[test]
fn a_links_callback_may_retain_its_program() {
    let program = scene(
        r#"void keep(cl_program linked, void *unused) { clRetainProgram(linked); }
        cl_program part = program_from("kernel void k(global int *a) { *a = 7; }");
        REQUIRE(!clCompileProgram(part, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
        for (int i = 0; i < 3; i++) {
            cl_program linked = clLinkProgram(context, 0, NULL, "", 1, &part, keep, NULL, NULL);
            clReleaseProgram(linked);
            cl_kernel kernel = clCreateKernel(linked, "k", NULL);
            set(kernel, 0, a), launch(queue, kernel, 1, NO_EVENTS), read_all(queue, a, NO_EVENTS), SAY("%d", *numbers);
            clReleaseKernel(kernel), clReleaseProgram(linked);
        }"#,
    );
    for driver in ["pocl", "rusticl"] {
        Machine::with(driver).checked(&["--error-exitcode=9"], &program).prints(&["7"; 3]);
    }
}

#[test]
fn two_threads_may_release_their_references_to_a_kernel_at_once() {
    let program = scene(
        r#"static cl_kernel kernels[50000];
        static _Atomic int arrived;
        void *release(void *unused) {
            for (int i = 0; i < LENGTH(kernels); i++) {
                if (i % 8 == 0) for (arrived++; arrived < i / 4 + 2;) sched_yield();
                clReleaseKernel(kernels[i]);
            }
            return NULL;
        }
        cl_program own = program_from("kernel void k(int a) {}");
        clBuildProgram(own, 0, NULL, "", NULL, NULL);
        for (int i = 0; i < LENGTH(kernels); i++) clRetainKernel(kernels[i] = clCreateKernel(own, "k", NULL));
        pthread_t other;
        pthread_create(&other, NULL, release, NULL), release(NULL), pthread_join(other, NULL);
        SAY("%d", clBuildProgram(own, 0, NULL, "", NULL, NULL))"#,
    );
    Machine::with("rusticl").checked(&["--error-exitcode=9"], &program).prints(&["0"]);
}

#[test]
fn a_kernel_of_a_program_or_a_context_that_a_query_gave_back_is_checked() {
    for get_back in [
        "clReleaseProgram(program), clGetKernelInfo(poke, CL_KERNEL_PROGRAM, sizeof program, &program, NULL)",
        r#"clReleaseContext(context), clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
        program = program_from("kernel void poke(global char *bytes, int from, int to) { bytes[to - 1] = 1; }");
        clBuildProgram(program, 0, NULL, "-DA", NULL, NULL)"#,
    ] {
        let program = scene(&format!(
            r#"{get_back};
            poke = clCreateKernel(program, "poke", NULL);
            set(poke, 0, a), set(poke, 1, BYTES), set(poke, 2, BYTES + 1), launch(queue, poke, 1, NO_EVENTS), clFinish(queue)"#
        ));
        let machine = Machine::with("pocl");
        machine.checked(&[], &program).ok().logs(&["1 error and 0 warnings"]);
        let outcome = machine.checked(&[ZONES_ONLY], &program).ok();
        outcome.logs(&["buffer-overflow", "`global char *bytes`"]);
        assert!(!outcome.stderr.contains("note: "), "{outcome}");
    }
}

#[test]
fn too_little_room_for_the_pointers_to_binaries_is_told() {
    let program = scene(
        r#"void *binary = malloc(1 << 22);
        SAY("%d", clGetProgramInfo(program, CL_PROGRAM_BINARIES, 4, &binary, NULL))"#,
    );
    Machine::with("pocl").checked(&[], &program).prints(&["-30"]).logs(&["query-size"]);
}
