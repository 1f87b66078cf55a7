# What the environment decides: the instruction set, huge pages and the CPU quota, at import, and
# the default number of threads, at each call. The C library reads no environment itself.

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.time cimport perf_counter_ns
from libc.stdlib cimport getenv, strtol

include "interrupts.pxi"

cdef extern from *:
    """
    #ifdef __linux__
    #include <sched.h>
    static int count_allowed_cpus(void) {
        cpu_set_t sets[8]; /* one holds 1024 CPUs, and the call fails if that is too few */
        for (size_t size = sizeof sets[0]; size <= sizeof sets; size *= 8)
            if (sched_getaffinity(0, size, sets) == 0) return CPU_COUNT_S(size, sets);
        return 0;
    }
    #elif defined(_WIN32)
    /* Declared as <windows.h> does, which would claim a great many other names. */
    __declspec(dllimport) void *__stdcall GetCurrentProcess(void);
    __declspec(dllimport) int __stdcall GetProcessAffinityMask(void *, size_t *, size_t *);
    static int count_allowed_cpus(void) {
        size_t allowed, all;
        int count = 0;
        /* A mask holds one group of 64 CPUs, so one that excludes none of them says nothing. */
        if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) || allowed == all)
            return 0;
        for (; allowed; allowed &= allowed - 1) count++;
        return count;
    }
    #else
    static int count_allowed_cpus(void) { return 0; }
    #endif
    """
    int count_allowed_cpus()  # 0 if the system does not say

cdef extern from "library.h":
    struct ScratchSource "scratch_source":
        void *(*allocate)(size_t size) noexcept nogil
        void (*release)(void *block) noexcept nogil
        bint huge_pages
    ScratchSource scratch_source

cdef extern from "thread_pool.h":
    capi.ctopk_parallel_for *pooled_parallel_for

cdef enum:
    # No thread can pay for its start on fewer elements, so the default is not even looked up.
    TINY_JOB = 16384
    # Fewer elements than this are done within a fraction of a second, so no signal is looked for.
    LONG_JOB = 1 << 20
    # The default takes most of a microsecond to find, so calls in quick succession share it.
    NS_BETWEEN_LOOKUPS = 100_000
    # Far above any CPU count; larger requests are cut down to it so that they fit the C type.
    MOST_THREADS = 1 << 20

cdef dict isa_codes = {
    "scalar": capi.CTOPK_ISA_SCALAR,
    "avx2": capi.CTOPK_ISA_AVX2,
    "avx512": capi.CTOPK_ISA_AVX512,
    "neon": capi.CTOPK_ISA_NEON,
}
cdef capi.ctopk_isa chosen_isa = capi.ctopk_best_isa()
cdef int cpus_at_import = getattr(os, "process_cpu_count", os.cpu_count)() or 1
cdef int cpu_quota = 0  # 0 if there is none
cdef int recent_default = 1
cdef int64_t next_lookup = 0


cdef bint can_run(capi.ctopk_isa isa) except -1:
    cdef size_t one = 1, bytes_needed
    cdef capi.ctopk_array x = capi.ctopk_array(NULL, capi.CTOPK_F32, 1, &one, NULL)
    cdef capi.ctopk_options options
    set_options(&options, 0, 1, one)
    options.isa = isa
    return capi.ctopk_workspace_size(&x, 0, 1, NULL, NULL, &options, &bytes_needed) == capi.CTOPK_OK


def available_isas():
    """The instruction sets that this CPU and this build can run."""
    return [name for name, code in isa_codes.items() if can_run(code)]


def _set_isa(str name not None):
    """Does what CTOPK_ISA does at import. Tests and benchmarks call it to switch back ends."""
    global chosen_isa
    if name == "":
        chosen_isa = capi.ctopk_best_isa()
    elif name not in isa_codes:
        raise ValueError(f"CTOPK_ISA must be one of {', '.join(isa_codes)}, not {name!r}")
    elif name not in available_isas():
        raise RuntimeError(f"CTOPK_ISA asks for {name}, which this CPU or build lacks; "
                           f"it has {', '.join(available_isas())}")
    else:
        chosen_isa = isa_codes[name]


cdef int read_count(const char *text, char stop) noexcept:
    """The positive number that makes up `text`, or its part before `stop`; otherwise 0."""
    cdef char *end
    cdef long count = strtol(text, &end, 10)
    while end[0] == b" ":
        end += 1
    if count < 1 or (end[0] != 0 and end[0] != stop):
        return 0
    return min(count, <long>MOST_THREADS)


cdef int read_openmp_count(const char *name) noexcept:
    """The variable's count for the outermost level, or 0.

    It belongs to other libraries, so a value that makes no sense here is passed over.
    """
    cdef const char *text = getenv(name)
    return 0 if text == NULL else read_count(text, b",")


def _set_cpu_quota(cpus):
    """The package passes on what the control groups allow. Tests stand in for them."""
    global cpu_quota
    cpu_quota = min(cpus, <long>MOST_THREADS)


cpdef int default_threads() except -1:
    """What ``threads=None`` stands for at this moment."""
    cdef int count
    cdef const char *text = getenv("CTOPK_NUM_THREADS")
    if text != NULL and text[0] != 0:
        count = read_count(text, 0)
        if count == 0:
            raise ValueError(
                f"CTOPK_NUM_THREADS must be a positive integer, not {os.fsdecode(text)!r}"
            )
        return count
    count = read_openmp_count("OMP_NUM_THREADS") or count_allowed_cpus() or cpus_at_import
    return min(count, read_openmp_count("OMP_THREAD_LIMIT") or count, cpu_quota or count)


cdef int recent_default_threads() except -1:
    global recent_default, next_lookup
    cdef int64_t now = perf_counter_ns()  # on Windows, the monotonic clock may step by 16 ms
    if now >= next_lookup:
        recent_default = default_threads()
        next_lookup = now + NS_BETWEEN_LOOKUPS
    return recent_default


cpdef int parse_threads(object threads) except -1:
    threads = parse_integer(threads, "threads")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, or None, not {threads}")
    return min(threads, <long>MOST_THREADS)


cdef int set_options(capi.ctopk_options *options, uint32_t flags, object threads,
                     Py_ssize_t elements, bint interruptible=True) except -1:
    """Fills in the options for a job on so many elements.

    A call that writes the caller's state must not be `interruptible`. Any other may end with an
    exception pending, so check_status has to come straight after it.
    """
    memset(options, 0, sizeof(capi.ctopk_options))
    options.size = sizeof(capi.ctopk_options)
    options.flags = flags
    options.isa = chosen_isa
    options.parallel_for = pooled_parallel_for
    if interruptible and elements >= LONG_JOB:
        options.cancel = is_interrupted
    if threads is not None:
        options.threads = parse_threads(threads)
    elif elements >= TINY_JOB:
        options.threads = recent_default_threads()
    return 0


def info():
    """Report what ctopk runs with.

    Returns
    -------
    dict
        ``"version"``: the version of the library.
        ``"isa"``: the instruction set in use, ``"avx512"``, ``"avx2"``, ``"neon"`` or
        ``"scalar"``. The environment variable ``CTOPK_ISA``, read at import, forces one.
        ``"threads"``: the most threads that a call uses by default. That is
        ``CTOPK_NUM_THREADS`` if it is set. Otherwise it is ``OMP_NUM_THREADS``, or else the
        number of CPUs that this process may run on, and at most ``OMP_THREAD_LIMIT`` and the
        container's CPU quota.
    """
    names = {code: name for name, code in isa_codes.items()}
    return {"version": __version__, "isa": names[chosen_isa], "threads": default_threads()}


__version__ = capi.ctopk_version().decode()
scratch_source.allocate = PyMem_RawMalloc
scratch_source.release = PyMem_RawFree
scratch_source.huge_pages = int(os.environ.get("NUMPY_MADVISE_HUGEPAGE", 1)) != 0  # as NumPy does
_set_isa(os.environ.get("CTOPK_ISA", "").strip().lower())
default_threads()  # a bad CTOPK_NUM_THREADS fails now, and not at the first large input
