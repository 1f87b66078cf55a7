/* See stream.h. */
#include "stream.h"

#include "../simd/driver/validate.h"
#include "../simd/io/merge.h"
#include "../simd/io/stage.h"
#include "../simd/plan/job.h"

enum {
    /* Elements that are staged, or listed, at once. */
    OFFER_CHUNK = 1024,
    /* The most lanes that are staged together. */
    OFFER_LANES = STRIP,
    /* A scan that is worth waking a thread for. */
    OFFER_TASK_BYTES = 512 << 10,
    /* Strips to mark at once. When most elements pass, more would only be marked again. */
    OFFER_STRIPS = 2 * OFFER_CHUNK / STRIP,
    /* Bytes to prefetch ahead, and the longest lanes for which that is in a later lane. */
    OFFER_AHEAD = 4096,
    OFFER_SHORT_LANE = 32768,
    /* The largest sample for a threshold, and three standard deviations of a rank in it. */
    THIN_SAMPLE = 4096,
    THIN_MARGIN = 100,
    THIN_BUFFER = (THIN_SAMPLE + RECORD_SLACK) * 8
};

static struct order stream_order(const struct stream *s, const ctopk_options *options) {
    struct order o;
    make_order(&o, s->dtype, !(options->flags & CTOPK_SMALLEST), options->flags & CTOPK_NAN_LAST);
    return o;
}

struct stream_rows stream_new_rows(const struct stream *s, size_t room) {
    const size_t entry = 8 + dtype_traits[s->dtype].width, entries = s->lanes * room;
    if (room && s->lanes > PTRDIFF_MAX / entry / room) return (struct stream_rows){0};
    int64_t *block = (int64_t *)allocate_scratch(max_size(entries, 1) * entry); /* to be kept */
    return (struct stream_rows){block ? (char *)(block + entries) : NULL, block, room};
}

void stream_free_rows(const struct stream_rows *rows) {
    if (rows->indices) scratch_source.release(rows->indices);
}

void stream_copy_rows(const struct stream *s, const struct stream_rows *to,
                      const struct stream_rows *from, size_t count) {
    const size_t w = dtype_traits[s->dtype].width;
    for (size_t lane = 0; count && lane < s->lanes; lane++) {
        memcpy(to->values + lane * to->room * w, from->values + lane * from->room * w, count * w);
        memcpy(to->indices + lane * to->room, from->indices + lane * from->room, count * 8);
    }
}

/* ---- Filtering a block into the spare room ------------------------------- */

/* The job has only its input, and its lanes are numbered as the stream's are. */
struct offer {
    const struct stream *stream;
    int64_t start;
    const int64_t *indices;
    size_t *counts;
    size_t tasks;
    struct job job;
};

/* A tie with the last held entry matters only if it may come from an earlier position. */
FORCE_INLINE int64_t offer_threshold(size_t w, const struct offer *offer, size_t lane) {
    const struct stream *s = offer->stream;
    int64_t threshold = int_max(w);
    if (s->held == s->k) {
        const size_t last = lane * s->best.room + s->k - 1;
        const int64_t key = exact_key(w, &offer->job.order, load_int(w, s->best.values + last * w));
        if (offer->start < s->best.indices[last])
            threshold = threshold_through(&offer->job.order, key);
        else
            threshold = key == offer->job.order.floor ? int_min(w) : key - 1;
    }
    return s->thresholds[lane] < threshold ? s->thresholds[lane] : threshold;
}

/* Contiguous elements, with a strip to read however few they are. */
struct source {
    const char *x;
    size_t n;
    const int64_t *indices; /* or NULL, if they count from `start` */
    int64_t start;
    ptrdiff_t ahead; /* bytes from what is read to what should be prefetched */
    bool fused;      /* see struct lane_scan */
};

FORCE_INLINE void copy_found(size_t w, struct source from, const uint32_t *found, size_t count,
                             char *values, int64_t *indices) {
    for (size_t i = 0; i < count; i++) {
        store_int(w, values + i * w, load_int(w, from.x + found[i] * w));
        indices[i] = from.indices ? from.indices[found[i]] : from.start + found[i];
    }
}

/* Counts the elements that a threshold admits on from `count`, and stops once that is above `most`.
 * Unless `rows` is NULL it also writes them to a lane there, which may be where they come from. */
static size_t filter_into(const struct kernels *kernels, const struct order *o, struct source from,
                          int64_t threshold, const struct stream_rows *rows, size_t lane,
                          size_t count, size_t most) {
    const size_t w = o->width;
    uint32_t found[OFFER_CHUNK + 2 * STRIP];
    while (from.n) {
        /* Positions have 32 bits. The last piece keeps a strip to read. */
        const size_t n = from.n > INT32_MAX ? INT32_MAX / 2 : from.n;
        struct lane_scan scan = {
            .x = from.x, .n = n, .threshold = threshold, .ahead = from.ahead, .fused = from.fused};
        while (scan.done < n) {
            scan.strips = OFFER_STRIPS;
            const size_t more = kernels->filter_lane(o, &scan, found, OFFER_CHUNK);
            if (count + more > most) return count + more;
            if (rows) {
                const size_t at = lane * rows->room + count;
                BY_WIDTH(w, copy_found, from, found, more, rows->values + at * w,
                         rows->indices + at);
            }
            count += more;
        }
        from.x += n * w;
        from.n -= n;
        from.indices = from.indices ? from.indices + n : NULL;
        from.start += (int64_t)n;
    }
    return count;
}

/* Lanes of any layout, a few rows at a time. */
FORCE_INLINE void offer_panel(size_t w, const struct offer *offer, const struct tile *tile) {
    const struct job *job = &offer->job;
    const struct stream_rows spare = offer->stream->spare;
    const struct view *x = &tile->view[SOURCE];
    const size_t lanes = tile->lanes, n = tile->n;
    char thresholds[(OFFER_LANES + STRIP) * 8], staged[OFFER_CHUNK * 8];
    uint32_t found[OFFER_CHUNK + STRIP];
    for (size_t i = 0; i < lanes; i++)
        store_int(w, thresholds + i * w, offer_threshold(w, offer, lane_number(tile, i)));
    for (size_t i = 0; i < STRIP; i++) memcpy(thresholds + (lanes + i) * w, thresholds + i * w, w);
    for (size_t first = 0, rows; first < n; first += rows) {
        rows = min_size(OFFER_CHUNK / lanes, n - first);
        struct runs in = {element_at(x, 0, first), 1, rows * lanes, 0, OFFER_AHEAD};
        if (!is_dense(tile, w) || in.length < STRIP)
            in.x = stage_grid(job, w, grid_of(x, lanes, first, rows, BY_ROW), staged).runs.x;
        const size_t passed =
            job->kernels->filter_panel(&job->order, &in, thresholds, lanes, NULL, found);
        for (size_t i = 0; i < passed; i++) {
            const size_t lane = lane_number(tile, found[i] % (uint32_t)lanes);
            const size_t at = first + found[i] / (uint32_t)lanes, count = offer->counts[lane]++;
            if (count == spare.room) return;
            memcpy(spare.values + (lane * spare.room + count) * w, in.x + found[i] * w, w);
            spare.indices[lane * spare.room + count] =
                offer->indices ? offer->indices[lane * n + at] : offer->start + (int64_t)at;
        }
    }
}

/* Contiguous lanes of a strip or more, one after another. */
FORCE_INLINE void offer_lanes(size_t w, const struct offer *offer, const struct tile *tile) {
    const struct stream_rows *spare = &offer->stream->spare;
    const struct view *x = &tile->view[SOURCE];
    const size_t n = tile->n, skip = divide_up(OFFER_AHEAD, n * w);
    const ptrdiff_t ahead = x->across && n * w <= OFFER_SHORT_LANE
                                ? (ptrdiff_t)((size_t)x->across * skip)
                                : OFFER_AHEAD;
    /* A block's start mostly tells how many elements have come before it. */
    const bool fused = w == 4 && has_vectors(&offer->job) &&
                       offer->stream->k >= (uint64_t)offer->start / FUSED_FRACTION;
    for (size_t i = 0; i < tile->lanes; i++) {
        const size_t lane = lane_number(tile, i);
        const struct source from = {
            element_at(x, i, 0), n,     offer->indices ? offer->indices + lane * n : NULL,
            offer->start,        ahead, fused};
        offer->counts[lane] = filter_into(offer->job.kernels, &offer->job.order, from,
                                          offer_threshold(w, offer, lane), spare, lane,
                                          offer->counts[lane], spare->room);
    }
}

static void offer_task(void *argument, size_t task) {
    const struct offer *offer = (const struct offer *)argument;
    const size_t w = offer->job.order.width;
    const struct span tiles = share_of(offer->job.plan.tiles, offer->tasks, task);
    for (size_t number = tiles.begin; number < tiles.end; number++) {
        struct tile tile;
        seek_tile(&offer->job, number, &tile);
        if (is_contiguous(&tile.view[SOURCE], w) && tile.n >= STRIP)
            BY_WIDTH(w, offer_lanes, offer, &tile);
        else
            BY_WIDTH(w, offer_panel, offer, &tile);
    }
}

size_t stream_offer(const struct stream *s, const ctopk_array *block, int axis, int64_t start,
                    const int64_t *indices, size_t *counts, const ctopk_options *options) {
    struct offer offer;
    struct job *job = &offer.job;
    if (begin_job(job, block, options, TOPK_FLAGS) != CTOPK_OK ||
        read_operands(job, block, axis, 0, &no_output) != CTOPK_OK)
        return PTRDIFF_MAX; /* as if it did not fit: stream_update() then reports the fault */
    const size_t bytes = s->lanes * job->whole.n * job->order.width;
    const size_t threads = options->parallel_for ? min_size(options->threads, s->lanes) : 1;
    offer.stream = s;
    offer.start = start;
    offer.indices = indices;
    offer.counts = (size_t *)memcpy(counts, s->waiting, s->lanes * sizeof *counts);
    offer.tasks = max_size(min_size(threads, bytes / OFFER_TASK_BYTES), 1);
    number_lanes(job);
    begin_plan(job, job->whole.n);
    plan_tiles(job, min_size(divide_up(s->lanes, offer.tasks), OFFER_LANES));
    if (offer.tasks > 1)
        options->parallel_for(options->parallel_context, offer.tasks, offer_task, &offer);
    else
        offer_task(&offer, 0);
    size_t most = 0;
    for (size_t lane = 0; lane < s->lanes; lane++) most = max_size(most, counts[lane]);
    return most;
}

/* ---- Thinning the spare room --------------------------------------------- */

/* A threshold that k of the elements pass: surely if they are few, and otherwise very likely. */
static int64_t guess_threshold(const struct kernels *kernels, const struct order *o,
                               struct source from, size_t k, char *scratch) {
    char *const keys = scratch, *const spare = scratch + THIN_BUFFER;
    const size_t step = divide_up(from.n, THIN_SAMPLE), count = from.n / step;
    struct runs in = {from.x, 1, max_size(count, STRIP), 0, 0};
    if (count < from.n) {
        BY_WIDTH(o->width, pick_evenly, from.x, step, count, spare);
        in.x = spare;
        k = (size_t)((double)k / (double)from.n * (double)count) + THIN_MARGIN;
    }
    kernels->map_keys(o, &in, keys, 0);
    return threshold_through(o,
                             kernels->find_kth(o->key_width, keys, count, &k, k + k / 16, spare));
}

size_t stream_thin(struct stream *s, const ctopk_options *options) {
    const struct kernels *kernels = find_kernels(options->isa);
    const struct order o = stream_order(s, options);
    char *scratch = (char *)CTOPK_MALLOC(2 * THIN_BUFFER);
    size_t most = 0;
    ASSERT(s->spare.room >= STRIP);
    for (size_t lane = 0; lane < s->lanes; lane++) {
        const size_t n = s->waiting[lane], first = lane * s->spare.room;
        const struct source from = {
            s->spare.values + first * o.width, n, s->spare.indices + first, 0, 0, false};
        if (scratch && n > s->k + s->k / 2) {
            const int64_t threshold = guess_threshold(kernels, &o, from, s->k, scratch);
            if (n <= THIN_SAMPLE ||
                filter_into(kernels, &o, from, threshold, NULL, 0, 0, s->k) >= s->k) {
                s->waiting[lane] = filter_into(kernels, &o, from, threshold, &s->spare, lane, 0, n);
                s->thresholds[lane] = threshold;
            }
        }
        most = max_size(most, s->waiting[lane]);
    }
    if (scratch) CTOPK_FREE(scratch);
    return most;
}

/* ---- Bringing entries into the best -------------------------------------- */

static size_t count_unpadded(const int64_t *indices, size_t count, int64_t padding) {
    while (count && indices[count - 1] == padding) count--;
    return count;
}

static void pad_row(size_t w, const struct stream_rows *rows, size_t lane, size_t begin, size_t end,
                    int64_t value, int64_t index) {
    for (size_t i = lane * rows->room + begin; i < lane * rows->room + end; i++) {
        BY_WIDTH(w, store_int, rows->values + i * w, value);
        rows->indices[i] = index;
    }
}

void stream_merge(struct stream *s, const struct stream_rows *other, int64_t padding,
                  const ctopk_options *options) {
    const struct order o = stream_order(s, options);
    const size_t w = o.width, total = min_size(s->k, s->held + other->room);
    for (size_t lane = 0; lane < s->lanes; lane++) {
        int64_t *ours = s->best.indices + lane * s->best.room;
        const int64_t *theirs = other->indices + lane * other->room;
        const struct held held = {{s->best.values + lane * s->best.room * w, (ptrdiff_t)w, 0},
                                  {(char *)ours, 8, 0},
                                  count_unpadded(ours, s->held, padding)};
        const struct arrivals arrivals = {.values = other->values + lane * other->room * w,
                                          .value_step = (ptrdiff_t)w,
                                          .indices = theirs,
                                          .count = count_unpadded(theirs, other->room, padding)};
        merge_lane(&o, &held, &arrivals, total);
        pad_row(w, &s->best, lane, held.count + arrivals.count, total, o.padding, padding);
    }
    s->held = total;
}

ctopk_status stream_update(struct stream *s, const ctopk_array *block, int axis, int64_t start,
                           const ctopk_options *options) {
    const size_t w = dtype_traits[s->dtype].width;
    const size_t total = min_size(s->k, s->held + block->shape[axis]);
    ptrdiff_t value_strides[CTOPK_MAX_DIMS], index_strides[CTOPK_MAX_DIMS];
    for (size_t d = block->ndim, pitch = s->best.room; d-- > 0;) {
        const size_t step = d == (size_t)axis ? 1 : pitch;
        value_strides[d] = (ptrdiff_t)(step * w);
        index_strides[d] = (ptrdiff_t)(step * 8);
        if (d != (size_t)axis) pitch *= block->shape[d];
    }
    const ctopk_output best = {s->best.values, s->best.indices, value_strides, index_strides};
    const ctopk_status status =
        ctopk_topk_update(block, axis, total, (uint64_t)start, s->held, &best, options);
    if (status == CTOPK_OK) s->held = total;
    return status;
}

/* Replaces each of `count` places by the index at that place. */
static void look_up(int64_t *places, size_t count, const int64_t *indices) {
    for (size_t i = 0; i < count; i++) places[i] = indices[places[i]];
}

FORCE_INLINE void gather_row(size_t w, const char *from, const int64_t *places, size_t count,
                             char *to) {
    for (size_t i = 0; i < count; i++) memcpy(to + i * w, from + (size_t)places[i] * w, w);
}

/* The first `most` of each spare row, as an array of values or of indices. */
struct spare_array {
    size_t shape[2];
    ptrdiff_t strides[2];
    ctopk_array x;
};

static void describe_spare(struct spare_array *a, const struct stream *s, const void *data,
                           ctopk_dtype dtype, size_t most) {
    const size_t w = dtype_traits[dtype].width;
    *a = (struct spare_array){{s->lanes, most},
                              {(ptrdiff_t)(s->spare.room * w), (ptrdiff_t)w},
                              {data, dtype, 2, a->shape, a->strides}};
}

static bool is_told_to_stop(const ctopk_options *options) {
    return options->cancel && options->cancel(options->cancel_context);
}

/* Sorts the spare rows by index, so that a tie goes to the earlier place. */
static ctopk_status order_spare(struct stream *s, size_t most, const ctopk_options *given) {
    const size_t w = dtype_traits[s->dtype].width;
    int64_t *order = (int64_t *)CTOPK_MALLOC((s->lanes + 1) * most * 8);
    if (!order) return CTOPK_ERROR_MEMORY;
    char *const row = (char *)(order + s->lanes * most);
    ctopk_options options = *given;
    struct spare_array a;
    options.flags = 0;
    describe_spare(&a, s, s->spare.indices, CTOPK_I64, most);
    ctopk_status status = ctopk_argsort(&a.x, 1, order, NULL, &options);
    for (size_t lane = 0; status == CTOPK_OK && lane < s->lanes; lane++) {
        char *values = s->spare.values + lane * s->spare.room * w;
        int64_t *indices = s->spare.indices + lane * s->spare.room, *places = order + lane * most;
        BY_WIDTH(w, gather_row, values, places, most, row);
        memcpy(values, row, most * w);
        if (is_told_to_stop(given)) {
            status = CTOPK_ERROR_CANCELLED;
            break;
        }
        look_up(places, most, indices);
        memcpy(indices, places, most * 8);
    }
    CTOPK_FREE(order);
    return status;
}

/* Fills the first `count` of each row with the best of the spare ones. */
static ctopk_status select_spare(const struct stream *s, size_t most, size_t count,
                                 const struct stream_rows *rows, const ctopk_options *options) {
    const ptrdiff_t w = dtype_traits[s->dtype].width, room = (ptrdiff_t)rows->room;
    const ptrdiff_t value_strides[] = {room * w, w}, index_strides[] = {room * 8, 8};
    const ctopk_output out = {rows->values, rows->indices, value_strides, index_strides};
    struct spare_array a;
    describe_spare(&a, s, s->spare.values, s->dtype, most);
    const ctopk_status status = ctopk_topk(&a.x, 1, count, &out, options);
    for (size_t lane = 0; status == CTOPK_OK && lane < s->lanes; lane++)
        look_up(rows->indices + lane * rows->room, count, s->spare.indices + lane * s->spare.room);
    return status;
}

ctopk_status stream_settle(struct stream *s, size_t most, int in_order,
                           const ctopk_options *options) {
    const struct order o = stream_order(s, options);
    const size_t count = min_size(most, s->k);
    /* Padded to one length, with what loses to everything, the rows go through one call. */
    for (size_t lane = 0; lane < s->lanes; lane++)
        pad_row(o.width, &s->spare, lane, s->waiting[lane], most, o.last, INT64_MAX);
    ctopk_status status = in_order ? CTOPK_OK : order_spare(s, most, options);
    if (status != CTOPK_OK) return status;
    if (is_told_to_stop(options)) return CTOPK_ERROR_CANCELLED;
    if (!s->held) {
        status = select_spare(s, most, count, &s->best, options);
        if (status == CTOPK_OK) s->held = count;
    } else {
        const struct stream_rows chosen = stream_new_rows(s, count);
        if (!chosen.indices) return CTOPK_ERROR_MEMORY;
        status = select_spare(s, most, count, &chosen, options);
        if (status == CTOPK_OK && is_told_to_stop(options)) status = CTOPK_ERROR_CANCELLED;
        if (status == CTOPK_OK) stream_merge(s, &chosen, INT64_MAX, options);
        stream_free_rows(&chosen);
    }
    if (status == CTOPK_OK) memset(s->waiting, 0, s->lanes * sizeof *s->waiting);
    return status;
}

/* ---- Settling in steps, into other rows ---------------------------------- */

static struct stream_rows rows_from(const struct stream *s, const struct stream_rows *rows,
                                    size_t lane) {
    const size_t first = lane * rows->room;
    return (struct stream_rows){rows->values + first * dtype_traits[s->dtype].width,
                                rows->indices + first, rows->room};
}

ctopk_status stream_settle_into(const struct stream *s, size_t most, int in_order, size_t step,
                                const struct stream_rows *to, const ctopk_options *options) {
    struct stream part = *s;
    part.lanes = min_size(s->lanes, max_size(step / (s->held + most), 1));
    /* Settling pads and sorts the spare rows, but only reads a single one that is in order. */
    const bool copies = part.lanes > 1 || !in_order;
    const struct stream_rows copy = stream_new_rows(&part, copies ? most : 0);
    part.waiting = (size_t *)CTOPK_MALLOC(part.lanes * sizeof *part.waiting);
    ctopk_status status = copy.indices && part.waiting ? CTOPK_OK : CTOPK_ERROR_MEMORY;
    for (size_t lane = 0; status == CTOPK_OK && lane < s->lanes; lane += part.lanes) {
        const struct stream_rows best = rows_from(s, &s->best, lane);
        const struct stream_rows spare = rows_from(s, &s->spare, lane);
        part.lanes = min_size(part.lanes, s->lanes - lane);
        part.best = rows_from(s, to, lane);
        part.spare = copies ? copy : spare;
        part.held = s->held;
        memcpy(part.waiting, s->waiting + lane, part.lanes * sizeof *part.waiting);
        stream_copy_rows(&part, &part.best, &best, s->held);
        if (copies) stream_copy_rows(&part, &copy, &spare, most);
        status = stream_settle(&part, copies ? most : *part.waiting, in_order, options);
    }
    stream_free_rows(&copy);
    if (part.waiting) CTOPK_FREE(part.waiting);
    return status;
}
