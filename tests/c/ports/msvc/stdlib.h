/* This folder stands in for Microsoft's headers: it has what the library takes from them. */
#include <stddef.h>

void *malloc(size_t size);
void free(void *block);
