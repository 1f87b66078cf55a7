/* The least that an application does with ctopk. It prints 3. */
#include <stdio.h>

#include "ctopk.h"

int main(void) {
    const float x[] = {2, 7, 1, 8, 2};
    int64_t index;
    const ctopk_status status = ctopk_topk_f32(x, 5, 1, 0, NULL, &index);
    if (status != CTOPK_OK) return puts(ctopk_status_string(status)), 1;
    printf("%d\n", (int)index);
    return 0;
}
