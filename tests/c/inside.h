/* The library, and the test code that must see its private parts. */
#include "ways.h"

struct plan;
static void trace_plan(const struct plan *plan);
#define CTOPK_TRACE(what, value) trace_##what(value)

#include "ctopk.c"

_Thread_local uint64_t ways_taken;

#define TAKE(name)                                                                                 \
    case name: ways_taken |= WAY(name); break;

static void trace_plan(const struct plan *plan) {
    switch (plan->route) { ROUTES(TAKE) }
    if (plan->workers > 1) ways_taken |= plan->split ? WAY(SPLIT) : WAY(SHARED);
    if (plan->blanks) ways_taken |= WAY(BLANKS);
    if (plan->route == ROUTE_INSERTION) {
        switch (plan->packing) { PACKINGS(TAKE) }
        return;
    }
    if (plan->route != ROUTE_PANEL) switch (plan->reading) {
            READINGS(TAKE)
        }
    switch (plan->method.gather) { GATHERS(TAKE) }
    if (plan->method.guess.rounds) ways_taken |= WAY(SAMPLED);
    if (plan->method.heap) ways_taken |= WAY(HEAP);
}
