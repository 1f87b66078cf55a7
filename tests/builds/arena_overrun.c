/* Usage: arena_overrun SIZE AT. Carves two buffers of SIZE bytes, and writes byte AT of the first.
 */
#include "core/arena.h"

static char *carve_two(struct arena *arena, size_t size) {
    char *first = carve(arena, size, 1);
    carve(arena, size, 1);
    return first;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const size_t size = strtoul(argv[1], NULL, 10), at = strtoul(argv[2], NULL, 10);
    struct arena arena = {0};
    carve_two(&arena, size);
    if (open_arena(&arena, &(ctopk_options){0}, measured_size(&arena)) != CTOPK_OK) return 2;
    volatile char *first = carve_two(&arena, size);
    first[at] = 1;
    close_arena(&arena);
    return 0;
}
