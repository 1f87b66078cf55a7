/* A language model's sampling step. Reads rows of float32 logits from a file and prints one token
 * for each, the same on every platform. All memory is allocated before the loop. A K of 0 is no
 * limit, and P and MIN_P may be left out.
 *
 *   cc -O2 -Isrc/simd examples/sample_tokens.c src/simd/ctopk.c -o sample_tokens
 *   python -c "import numpy; numpy.random.randn(8, 50257).astype('f4').tofile('logits.f32')"
 *   ./sample_tokens logits.f32 50257 0 0.8 1 0.9
 */
#include <stdio.h>
#include <stdlib.h>

#include "ctopk.h"

static void die(const char *message) {
    fprintf(stderr, "sample_tokens: %s\n", message);
    exit(1);
}

static void require(ctopk_status status) {
    if (status != CTOPK_OK) die(ctopk_status_string(status));
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) die("out of memory");
    return memory;
}

static double read_number(const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= 0 && number < 4e9))
        die("arguments must be numbers from 0 to 4e9");
    return number;
}

/* Uniform in [0, 1), from the high bits of a linear congruential generator. */
static double next_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) * 0x1p-53;
}

int main(int argc, char **argv) {
    if (argc < 6 || argc > 8)
        die("usage: sample_tokens FILE VOCABULARY K TEMPERATURE SEED [P [MIN_P]]");
    size_t vocabulary = (size_t)read_number(argv[2]);
    int64_t k = (int64_t)read_number(argv[3]);
    double temperature = read_number(argv[4]);
    uint64_t state = (uint64_t)read_number(argv[5]);
    double p = argc > 6 ? read_number(argv[6]) : 1, min_p = argc > 7 ? read_number(argv[7]) : 0;
    if (vocabulary < 1) die("VOCABULARY must be at least 1");
    FILE *file = fopen(argv[1], "rb");
    if (!file) die("cannot open the file");

    float *logits = allocate(vocabulary, sizeof *logits);
    ctopk_array row = {.data = logits, .dtype = CTOPK_F32, .ndim = 1, .shape = &vocabulary};
    /* For a batch, point these into the first request, and set each stride to a request's size. */
    ctopk_sampling sampling = {
        .size = sizeof sampling, .k = &k, .p = &p, .min_p = &min_p, .temperature = &temperature};

    /* Given a workspace, ctopk allocates nothing. Its size depends on the shape and k alone. */
    ctopk_options options = {.size = sizeof options};
    size_t bytes;
    require(ctopk_sampling_workspace_size(&row, &sampling, 0, &options, &bytes));
    options.workspace = allocate(bytes, 1);
    options.workspace_size = bytes;

    size_t read, row_bytes = vocabulary * sizeof *logits;
    while ((read = fread(logits, 1, row_bytes, file)) == row_bytes) {
        double uniform = next_uniform(&state);
        int64_t token;
        require(ctopk_sample(&row, &sampling, &uniform, 0, &token, NULL, &options));
        printf("%lld\n", (long long)token);
    }
    if (read || ferror(file)) die("cannot read a whole row");

    fclose(file);
    free(options.workspace);
    free(logits);
    return 0;
}
