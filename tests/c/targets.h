/* A target turns any bytes (see reader.h) into valid calls on about `elements` elements at most,
 * and checks their results. A line here makes it both a part of the fuzzer and a random suite of
 * that name. Its file must not be named test_*.c, which the fuzzer leaves out. */
#ifndef TARGETS_H
#define TARGETS_H

#include "reader.h"

/* The extension's streams and queries are no part of the library, so only some builds have them. */
#ifdef WITH_EXTENSION
#define EXTENSION_TARGETS(X) X("streams", check_stream, 2) X("requests", check_request, 4)
#else
#define EXTENSION_TARGETS(X)
#endif

/* The suite's name, the function, and its share of the fuzzer's inputs. */
#define TARGETS(X)                                                                                 \
    X("random", check_job, 6)                                                                      \
    X("sampling", check_sampling, 2)                                                               \
    X("rows", check_topk_rows, 3)                                                                  \
    X("groups", check_ragged, 3)                                                                   \
    X("quantiles", check_quantiles, 3)                                                             \
    X("rolling-quantiles", check_rolling_quantiles, 2)                                             \
    X("group-quantiles", check_group_quantiles, 2) EXTENSION_TARGETS(X)

typedef void target(const uint8_t *bytes, size_t size, size_t elements);

#define DECLARE_TARGET(name, function, share) target function;
TARGETS(DECLARE_TARGET)

#endif
