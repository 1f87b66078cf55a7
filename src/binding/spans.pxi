# The positions that an Accumulator has seen. It is compiled because Ctrl-C can stop Python code,
# which would leave a block taken in but not recorded.

from bisect import bisect_right
from operator import itemgetter

cdef enum:
    MOST_BOUNDS_IN_A_PAGE = 1024

cdef object first_bound = itemgetter(0)


@cython.final
cdef class Spans:
    """A set of half-open spans. Those that touch are joined, so its size follows the gaps."""

    # The rising bounds [start, stop, start, stop, ...], cut between spans into lists that are
    # never empty, so that an insertion moves only the rest of one.
    cdef list pages
    cdef int64_t end

    def __cinit__(self):
        self.pages = []

    cdef list bounds(self):
        return [bound for page in self.pages for bound in <list>page]

    cdef (Py_ssize_t, Py_ssize_t) locate(self, object position) except *:
        """A page, and how many of its bounds are at or before the position."""
        cdef Py_ssize_t number = max(bisect_right(self.pages, position, key=first_bound) - 1, 0)
        return number, bisect_right(self.pages[number], position)

    cdef int check_unseen(self, int64_t start, int64_t stop) except -1:
        if start >= self.end or start == stop:
            return 0
        cdef Py_ssize_t number, at
        number, at = self.locate(start)
        at -= at % 2
        low, high = self.pages[number][at:at + 2] or self.pages[number + 1][:2]
        if low < stop:
            raise ValueError(
                f"positions {start}:{stop} overlap {low}:{high}, which were seen before; "
                "push each block once, with its position in the whole as start="
            )
        return 0

    cdef int add(self, int64_t start, int64_t stop) except -1:
        """Takes a span that has passed check_unseen."""
        if start == stop:
            return 0
        if not self.pages:
            self.pages.append([start, stop])
        elif start == self.end:
            (<list>self.pages[-1])[-1] = stop
        else:
            self.insert(start, stop)
        self.end = max(self.end, stop)
        return 0

    cdef int insert(self, object start, object stop) except -1:
        cdef Py_ssize_t number, at, half
        number, at = self.locate(start)
        cdef list page = self.pages[number]
        if number + 1 < len(self.pages) and self.pages[number + 1][0] == stop:
            page.extend(self.pages.pop(number + 1))
        cdef bint joins_left = at > 0 and page[at - 1] == start
        cdef bint joins_right = at < len(page) and page[at] == stop
        page[at - joins_left:at + joins_right] = [start, stop][joins_left:2 - joins_right]
        if len(page) > MOST_BOUNDS_IN_A_PAGE:
            half = len(page) // 4 * 2
            self.pages[number:number + 1] = [page[:half], page[half:]]
        return 0
