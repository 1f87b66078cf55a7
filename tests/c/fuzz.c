/* The libFuzzer entry: a byte chooses the size, a byte the target, and the target has the rest. */
#include "targets.h"

#define TARGET_ROW(name, function, share) {function, share},
static const struct {
    target *check;
    size_t share;
} targets[] = {TARGETS(TARGET_ROW)};

static target *choose_target(size_t ticket) {
    size_t i = 0;
    for (; ticket >= targets[i].share; i = (i + 1) % COUNT(targets)) ticket -= targets[i].share;
    return targets[i].check;
}

size_t fuzz_piece;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < 2) return 0;
    /* Small jobs run a thousand times faster, so only some may be large. */
    size_t elements = bytes[0] >= 248 ? 300000 : bytes[0] >= 192 ? 20000 : 1500;
    fuzz_piece = bytes[0] % 4 ? 0x80000000u : elements / 10;
    choose_target(bytes[1])(bytes + 2, size - 2, elements);
    return 0;
}
