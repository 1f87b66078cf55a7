/* The ways that a call can go: the values of the planner's enums, and its other choices. */
#ifndef WAYS_H
#define WAYS_H

#include <stdint.h>

/* inside.h does not compile unless these four name every value of their enums. */
#define ROUTES(X) X(ROUTE_LANES) X(ROUTE_PIECES) X(ROUTE_PANEL) X(ROUTE_INSERTION)
#define READINGS(X) X(READ_IN_PLACE) X(READ_COPY) X(READ_STAGED)
#define GATHERS(X)                                                                                 \
    X(GATHER_BEST) X(GATHER_PLAIN) X(GATHER_ALL) X(GATHER_SIEVE) X(GATHER_SURVEY) X(GATHER_SCAN)
#define PACKINGS(X) X(PACK_NOT) X(PACK_TOP_BITS) X(PACK_WINDOW)
#define OTHER_WAYS(X) X(SAMPLED) X(HEAP) X(BLANKS) X(SHARED) X(SPLIT)
#define WAYS(X) ROUTES(X) READINGS(X) GATHERS(X) PACKINGS(X) OTHER_WAYS(X)

#define WAY_NUMBER(name) WAY_##name,
enum { WAYS(WAY_NUMBER) WAY_COUNT };
#define WAY(name) ((uint64_t)1 << WAY_##name)

/* The library adds the ways that it takes on this thread. */
extern _Thread_local uint64_t ways_taken;

#endif
