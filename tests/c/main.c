/* Usage: tests EFFORT [SUITE ...] runs the suites named, or all; tests --list names them. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "suites.h"
#include "targets.h"

#define SUITE_ROW(name, function) {name, function, NULL},
#define TARGET_ROW(name, function, share) {name, NULL, function},
static const struct {
    const char *name;
    void (*run)(size_t effort);
    target *check;
} suites[] = {SUITES(SUITE_ROW) TARGETS(TARGET_ROW)};

static void run_on_random_bytes(target *check, size_t effort) {
    rng r = {3};
    for (size_t i = 0; i < 100 * effort; i++) {
        uint8_t bytes[CHOICE_BYTES];
        draw_choices(&r, bytes);
        check(bytes, CHOICE_BYTES, i % 20 ? 3000 : 100000);
    }
}

/* Names the job that touched a guard page. On return the access is repeated, and is fatal. */
static void on_fault(int number) {
    signal(number, SIG_DFL);
    report_job();
}

static void run(size_t suite, size_t effort) {
    clock_t start = clock();
    if (suites[suite].run)
        suites[suite].run(effort);
    else
        run_on_random_bytes(suites[suite].check, effort);
    printf("ok %s (%.1f s)\n", suites[suite].name, (double)(clock() - start) / CLOCKS_PER_SEC);
}

int main(int argc, char **argv) {
    static const char *const isa_names[] = {"auto", "scalar", "avx2", "neon", "avx512"};
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < COUNT(suites); i++) puts(suites[i].name);
        return 0;
    }
    size_t effort = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    if (effort == 0) {
        fprintf(stderr, "usage: %s EFFORT [SUITE ...]\n", argv[0]);
        return 2;
    }
#if defined(_WIN32) || defined(__wasi__)
    signal(SIGSEGV, on_fault);
#else
    /* A sanitizer's own handler tells more, so it stays. */
    struct sigaction previous;
    if (sigaction(SIGSEGV, NULL, &previous) == 0 && previous.sa_handler == SIG_DFL)
        signal(SIGSEGV, on_fault);
#endif
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("isa %s\n", isa_names[ctopk_best_isa()]);

    for (size_t i = 0; argc == 2 && i < COUNT(suites); i++) run(i, effort);
    for (int a = 2; a < argc; a++) {
        size_t i = 0;
        while (i < COUNT(suites) && strcmp(argv[a], suites[i].name) != 0) i++;
        if (i == COUNT(suites)) FAIL("there is no suite named %s", argv[a]);
        run(i, effort);
    }
    return 0;
}
