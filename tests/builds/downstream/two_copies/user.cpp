// Compiled once for each renamed copy of the library, and as C++, which the header must suit.
#include "ctopk.h"

#include <vector>

int64_t USER(const std::vector<double> &x) {
    const size_t n = x.size();
    const ctopk_array array = {x.data(), CTOPK_F64, 1, &n, nullptr};
    int64_t index = -1;
    const ctopk_output out = {nullptr, &index, nullptr, nullptr};
    ctopk_options options = {};
    options.size = sizeof options;
    options.flags = FLAGS;
    return ctopk_topk(&array, 0, 1, &out, &options) == CTOPK_OK ? index : -1;
}
