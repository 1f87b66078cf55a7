/* Bytes to rank jobs. What a job's decoder leaves undecided comes from its last bytes. */
#include "quantiles.h"
#include "targets.h"

enum { OWN_BYTES = 16 };

static uint64_t axis_of(const job *j) {
    return (uint64_t)1 << (j->axis < 0 ? j->axis + (int)j->ndim : j->axis);
}

static rank_job decode(reader *in, size_t elements) {
    static const size_t counts[] = {0, 0, 0, 1, 1, 1, 2, 3, 4, 5, 9, 40};
    rank_job j = {.job = job_decode(in->bytes, in->size, elements)};
    in->at = CHOICE_BYTES - OWN_BYTES;
    const size_t axes = read_byte(in), options = read_byte(in);
    j.axes = axes % 2 ? axes / 2 % ((size_t)1 << j.job.ndim) : axis_of(&j.job);
    j.count = counts[read_choice(in, COUNT(counts))];
    j.misleads = options % 4 == 0;
    j.job.with_where = options / 4 % 4 == 0;
    j.job.flags = (j.job.flags & ~CTOPK_NAN_OMIT) | (options / 16 % 2 ? CTOPK_NAN_OMIT : 0);
    if (options / 32 % 2) j.job.k = 0; /* the seed chooses */
    if (options / 64 == 3) j.job.flags |= CTOPK_SWAPPED;
    j.job.flags |= (uint32_t)read_choice(in, METHOD_COUNT) * METHOD_STEP;
    j.no_upper = read_choice(in, 2);
    return j;
}

/* Windows and groups have a result for about each element, so only few get many fractions. */
static void ask_for_fractions(rank_job *j, size_t places) {
    j->count = j->count && j->count * places <= 4000 ? j->count : 1 + j->count % 2;
    j->misleads = false;
}

/* The window trails, leads, is centred or lies anywhere. */
static void give_window(reader *in, rank_job *j, size_t length) {
    const size_t style = read_byte(in), any = read_pair(in) % length;
    const size_t afters[] = {0, 0, length - 1, length / 2, (length - 1) / 2, any, any, any};
    const size_t least[] = {0, 0, 1, 1, length, length, 1 + any / 2, length - any / 8};
    j->window = (ctopk_window){length, afters[style % 8], least[style / 8 % 8]};
    ask_for_fractions(j, job_elements(&j->job));
}

static void give_groups(reader *in, rank_job *j, size_t n, size_t groups) {
    j->job.ndim = j->axes = 1;
    j->job.shape[0] = n;
    j->groups = groups;
    j->spread = (spread)read_choice(in, SPREADS);
    ask_for_fractions(j, groups);
}

/* Few bytes decode to a lane that is long enough for a sample, so some are given one. */
void check_quantiles(const uint8_t *bytes, size_t size, size_t elements) {
    rank_job j = decode(&(reader){bytes, size, 0}, elements);
    if (elements >= 20000 && j.job.seed % 2) {
        j.job.ndim = 2;
        j.axes = 1 + j.job.seed / 2 % 2;
        j.job.shape[j.axes - 1] = 8200 + j.job.seed / 4 % (elements / 4);
        j.job.shape[2 - j.axes] = 1 + j.job.seed / 4 % 3;
    }
    rank_job_run(&j);
}

void check_rolling_quantiles(const uint8_t *bytes, size_t size, size_t elements) {
    reader in = {bytes, size, 0};
    rank_job j = decode(&in, elements / 8);
    const size_t n = j.job.shape[j.job.axis < 0 ? j.job.axis + (int)j.job.ndim : j.job.axis];
    const size_t length = read_extent(&in, 2 * n + 2);
    j.axes = axis_of(&j.job);
    give_window(&in, &j, read_byte(&in) < 248 ? length : SIZE_MAX - (length - 1));
    rank_job_run(&j);
}

void check_group_quantiles(const uint8_t *bytes, size_t size, size_t elements) {
    reader in = {bytes, size, 0};
    rank_job j = decode(&in, elements / 6);
    const size_t n = job_elements(&j.job);
    give_groups(&in, &j, n, read_extent(&in, n + n / 4 + 3));
    rank_job_run(&j);
}

static rank_job draw(rng *r, reader *in, uint8_t *bytes, size_t outer, size_t n, size_t inner) {
    draw_choices(r, bytes);
    *in = (reader){bytes, CHOICE_BYTES, 0};
    rank_job j = decode(in, 1);
    j.job.ndim = 3;
    j.job.shape[0] = outer, j.job.shape[1] = n, j.job.shape[2] = inner;
    j.job.k = 0;
    j.axes = 2;
    return j;
}

rank_job rank_job_of_shape(rng *r, size_t outer, size_t n, size_t inner) {
    uint8_t bytes[CHOICE_BYTES];
    return draw(r, &(reader){0}, bytes, outer, n, inner);
}

rank_job rank_job_of_windows(rng *r, size_t outer, size_t n, size_t inner, size_t length) {
    uint8_t bytes[CHOICE_BYTES];
    reader in;
    rank_job j = draw(r, &in, bytes, outer, n, inner);
    give_window(&in, &j, length);
    return j;
}

rank_job rank_job_of_groups(rng *r, size_t n, size_t groups) {
    uint8_t bytes[CHOICE_BYTES];
    reader in;
    rank_job j = draw(r, &in, bytes, 1, n, 1);
    give_groups(&in, &j, n, groups);
    return j;
}
