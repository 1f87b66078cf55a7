/* A program that keeps the whole library to itself, in its one translation unit. */
#define CTOPK_API static
#include "ctopk.c"

int main(void) {
    const int32_t x[] = {2, 7, 1, 8, 2};
    int64_t index = 0;
    return ctopk_topk_i32(x, 5, 1, 0, NULL, &index) == CTOPK_OK && index == 3 ? 0 : 1;
}
