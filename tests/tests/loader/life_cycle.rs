//! Calls at every moment of a process's life.

use clmux_tests::{Build, Sandbox, driver, library, program};

use crate::between_healthy_drivers;

#[test]
fn threads_that_race_the_first_call_all_see_the_full_list() {
    let sandbox = between_healthy_drivers();
    sandbox.install(
        "slow",
        &driver("slow").with(r#"ON_LIST_PLATFORMS=if (list) { SAY("listed"); usleep(50000); }"#),
    );
    let racers = program(
        r#"static pthread_barrier_t start;
        static void *race(void *number) {
            pthread_barrier_wait(&start);
            REQUIRE(platform_count() == 3);
            cl_context context = context_on(platform_at((uintptr_t)number % 3));
            for (int i = 0; i < 100; i++) REQUIRE(clRetainContext(context) == CL_SUCCESS);
            return NULL;
        }
        int main(void) {
            pthread_t threads[64];
            pthread_barrier_init(&start, NULL, 64);
            for (uintptr_t i = 0; i < 64; i++) REQUIRE(pthread_create(&threads[i], NULL, race, (void *)i) == 0);
            for (int i = 0; i < 64; i++) pthread_join(threads[i], NULL);
        }"#,
    );
    sandbox.run(&racers).prints(&["listed"]);
}

/// A library that lists the platforms from a function with this attribute.
fn lists_in(attribute: &str) -> Build {
    let source = format!(
        r#"#define UNLINKED
        #include "client.h"
        __attribute__(({attribute})) static void hook(void) {{ print_platforms(); }}"#
    );
    library(&source).linked()
}

#[test]
#[cfg_attr(wine, ignore = "Windows has no LD_PRELOAD: see windows/life_cycle.rs")]
fn the_first_call_may_come_from_a_constructor_or_a_destructor() {
    let sandbox = between_healthy_drivers();
    for attribute in ["constructor", "destructor"] {
        let library = sandbox.put("libhook.so", &lists_in(attribute));
        // It would be preloaded into Valgrind's launcher too.
        let preloaded = sandbox.main("").unchecked().env("LD_PRELOAD", &library);
        preloaded.logging("debug").prints(&["a", "z"]);
        sandbox.main("dlclose(dlopen(argv[1], RTLD_NOW))").arg(&library).prints(&["a", "z"]);
    }
}

#[test]
fn calls_work_from_atexit_and_from_a_destructor_that_runs_after_ours() {
    let sandbox = between_healthy_drivers();
    // It does not link to us and is loaded last, so nothing orders its destructor before ours.
    let late = r#"#include "fake.h"
        EXPORT void (*last_words)(void);
        __attribute__((destructor)) static void hook(void) { last_words(); }"#;
    let body = r#"atexit(print_platforms); platform_count();
        *(void **)dlsym(dlopen(argv[1], RTLD_NOW), "last_words") = print_platforms"#;
    sandbox.main(body).arg(sandbox.put("liblate.so", &library(late))).prints(&["a", "z", "a", "z"]);
}

#[test]
#[cfg_attr(wine, ignore = "Windows ends all other threads before it detaches a DLL")]
fn threads_that_still_run_at_exit_are_served_to_the_end() {
    let sandbox = between_healthy_drivers();
    let late = r#"#include "fake.h"
        EXPORT volatile long calls;
        __attribute__((destructor)) static void hook(void) {
            for (long goal = calls + 1000; calls < goal;) usleep(100);
            SAY("served");
        }"#;
    let worker = program(
        r#"static void *work(void *calls) {
            for (cl_context context = context_on(platform_at(1));; ++*(volatile long *)calls)
                REQUIRE(clRetainContext(context) == CL_SUCCESS && platform_count() == 2);
        }
        int main(int argc, char **argv) {
            platform_count();
            pthread_create(&(pthread_t){0}, NULL, work, dlsym(dlopen(argv[1], RTLD_NOW), "calls"));
        }"#,
    );
    sandbox.run(&worker).arg(sandbox.put("liblate.so", &library(late))).prints(&["served"]);
}

#[test]
#[cfg_attr(wine, ignore = "Windows has no fork")]
fn a_child_forked_before_or_after_start_up_has_the_platforms() {
    let body = "for (int round = 0; round < 2; round++) {
            if (fork() == 0) print_platforms(), exit(0);
            int status;
            REQUIRE(wait(&status) > 0 && status == 0 && platform_count() == 2);
        }";
    between_healthy_drivers().main(body).prints(&["a", "z", "a", "z"]);
}

#[test]
#[cfg_attr(wine, ignore = "Windows has no fork")]
fn a_child_forked_in_the_middle_of_start_up_starts_again() {
    let sandbox = between_healthy_drivers();
    // The first to list this driver says so on descriptor 50, and waits there for an answer.
    let stall = "ON_LIST_PLATFORMS=static int met; char byte = 0; if (!met++ && (write(50, &byte, 1) < 1 || read(50, &byte, 1) < 1)) abort()";
    sandbox.install("m", &driver("m").with(stall));
    let forker = program(
        r#"#include <sys/socket.h>
        static void *start(void *unused) { REQUIRE(platform_count() == 3); return NULL; }
        int main(void) {
            int pair[2], status; char byte; pthread_t starter;
            REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && dup2(pair[1], 50) == 50);
            pthread_create(&starter, NULL, start, NULL);
            REQUIRE(read(pair[0], &byte, 1) == 1);
            if (fork() == 0) print_platforms(), _exit(0);
            REQUIRE(wait(&status) > 0 && status == 0 && write(pair[0], &byte, 1) == 1);
            pthread_join(starter, NULL);
        }"#,
    );
    // The child rightly never frees what the lost thread held.
    sandbox.run(&forker).logging("debug").unchecked().prints(&["a", "m", "z"]);
}

#[test]
fn loading_and_unloading_again_and_again_adds_nothing() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a").with(r#"ON_LOAD=SAY("loaded")"#));
    let cycler = Build::new(
        r#"#define UNLINKED
        #include "client.h"
        int main(int argc, char **argv) {
            struct footprint settled;
            for (int round = 0; round <= 200; round++) {
                void *loader = dlopen(argv[1], RTLD_NOW);
                cl_uint count;
                REQUIRE(((__typeof__(&clGetPlatformIDs))dlsym(loader, "clGetPlatformIDs"))(0, NULL, &count) == 0 && count == 1);
                dlclose(loader);
                if (round == 0) footprint(), settled = footprint();
            }
            struct footprint now = footprint();
            SAY("%ld %ld %ld", now.descriptors - settled.descriptors, now.mappings - settled.mappings, now.heap - settled.heap);
        }"#,
    );
    sandbox.run(&cycler).arg(sandbox.loader()).unchecked().prints(&["loaded", "0 0 0"]);
}

#[test]
#[cfg_attr(wine, ignore = "Windows does not cancel threads")]
fn a_thread_that_is_cancelled_during_start_up_ends_only_afterwards() {
    let source = r#"static void *start(void *unused) {
            pthread_cancel(pthread_self());
            platform_count(), pthread_testcancel();
            return NULL;
        }
        int main(void) {
            pthread_t thread; void *result;
            pthread_create(&thread, NULL, start, NULL), pthread_join(thread, &result);
            REQUIRE(result == PTHREAD_CANCELED), print_platforms();
        }"#;
    between_healthy_drivers().run(&program(source)).prints(&["a", "z"]);
}

/// The page on limits says so.
#[test]
#[cfg_attr(cross, ignore = "the smallest stack is larger there")]
fn the_first_call_fits_a_thread_with_32_kib_of_stack() {
    let sandbox = crate::between_healthy_drivers();
    let source = r#"static void *ask(void *unused) { return (void *)platform_name(NULL); }
        int main(void) {
            pthread_attr_t small;
            pthread_t thread;
            REQUIRE(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 32 << 10));
            REQUIRE(!pthread_create(&thread, &small, ask, NULL) && !pthread_join(thread, NULL));
        }"#;
    sandbox.write("config/OpenCL/clmux.toml", "[program.'*']\ndevices = ['cpu']\nlog = 'debug'");
    sandbox.run(&clmux_tests::program(source)).unchecked().ok().logs(&["platform 0 is"]);
}
