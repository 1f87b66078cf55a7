#include "ctopk.h"

/* For ctopk_options.parallel_for; NULL where the extension has no pool. */
extern ctopk_parallel_for *const pooled_parallel_for;
