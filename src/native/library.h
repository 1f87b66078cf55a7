/* What library.c asks of the binding. It is compiled without Python's headers, so that a
 * compiler cache serves it to the builds for every version of Python. */
#ifndef CTOPK_LIBRARY_H
#define CTOPK_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

struct scratch_source {
    void *(*allocate)(size_t size);
    void (*release)(void *block);
    bool huge_pages;
};

/* Set once, at import. */
extern struct scratch_source scratch_source;

/* Asks for huge pages for a new block, where NumPy would for an array. */
void advise_huge_pages(void *block, size_t size);

#endif
