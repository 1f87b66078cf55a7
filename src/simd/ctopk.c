/* The one file to compile. To read the library, start at driver/api.h.
 * SPDX-License-Identifier: MIT */
#include "ctopk.h"

#include "backends.h"

#include "driver/api.h"
#include "driver/vectors.h"
#include "groups/segments.h"
#include "quantiles/api.h"
#include "quantiles/medians.h"
#include "quantiles/windows.h"
#include "rows/api.h"
#include "sampling/api.h"
