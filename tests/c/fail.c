/* Reports a failed check. The job is printed as an initializer: paste it into a test to rerun it.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "job.h"

_Thread_local const job *current_job;
_Thread_local const ctopk_options *current_options;

void report_job(void) {
    const job *j = current_job;
    if (!j) return;
    fprintf(stderr, "job: {.function = %d, .dtype = %d, .ndim = %zu, .shape = {", (int)j->function,
            (int)j->dtype, j->ndim);
    for (size_t d = 0; d < j->ndim; d++) fprintf(stderr, d ? ", %zu" : "%zu", j->shape[d]);
    fprintf(stderr,
            "}, .axis = %d, .k = %zu, .flags = %u,\n  .pattern = %d, .seed = %" PRIu64 "u, "
            ".input = %d, .values = %d, .indices = %d, .where = %d,\n  .with_where = %d, "
            ".with_exclude = %d, .no_values = %d, .no_indices = %d, .place = %d, .every_kind = %d,"
            "\n  .scratch = %d, .threads = %u, .executor = %d, .refuse_threads = %" PRIu64 "u, "
            ".rewritten = %d,\n  .cancel_at = %zu, .old_options = %d}\n",
            j->axis, j->k, (unsigned)j->flags, (int)j->pattern, j->seed, (int)j->input,
            (int)j->values, (int)j->indices, (int)j->where, j->with_where, j->with_exclude,
            j->no_values, j->no_indices, (int)j->place, j->every_kind, (int)j->scratch,
            (unsigned)j->threads, (int)j->executor, j->refuse_threads, j->rewritten, j->cancel_at,
            j->old_options);
    if (current_options)
        fprintf(stderr, "on isa %d, kind %d\n", (int)current_options->isa,
                (int)current_options->kind);
}

_Noreturn void fail(const char *file, int line, const char *message, ...) {
    va_list arguments;
    va_start(arguments, message);
    fprintf(stderr, "%s:%d: failed: ", file, line);
    vfprintf(stderr, message, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    report_job();
    abort();
}
