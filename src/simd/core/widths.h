/* The element widths that this build holds, and calls of the instance for one of them. */
#ifndef CTOPK_CORE_WIDTHS_H
#define CTOPK_CORE_WIDTHS_H

enum {
    WIDTHS = 0
#ifndef CTOPK_NO_1_BYTE
        | 1
#endif
#ifndef CTOPK_NO_2_BYTE
        | 2
#endif
#ifndef CTOPK_NO_4_BYTE
        | 4
#endif
#ifndef CTOPK_NO_8_BYTE
        | 8
#endif
    ,
    KEY_WIDTHS = (WIDTHS & 7 ? 4 : 0) | (WIDTHS & 8),
    FLOAT_WIDTHS = WIDTHS & ~1
};
_Static_assert(WIDTHS != 0, "at least one element width must stay in");

/* Is w this member of a set? The narrowest member needs no test, and one outside no code. */
#define IS_WIDTH(set, w, member)                                                                   \
    ((set) & (member) && (!((set) & ((member) - 1)) || (w) == (member)))
/* Are these elements narrower than their keys? */
#define IS_NARROW(w) (WIDTHS & 3 && (w) < 4)

/* Each calls `f` with w as a constant first argument. */
#define BY_KEY_WIDTH(w, f, ...) (IS_WIDTH(KEY_WIDTHS, w, 8) ? f(8, __VA_ARGS__) : f(4, __VA_ARGS__))
#define BY_FLOAT_WIDTH(w, f, ...)                                                                  \
    (IS_WIDTH(FLOAT_WIDTHS, w, 8)   ? f(8, __VA_ARGS__)                                            \
     : IS_WIDTH(FLOAT_WIDTHS, w, 4) ? f(4, __VA_ARGS__)                                            \
                                    : f(2, __VA_ARGS__))
#define BY_WIDTH_IN(set, w, f, ...)                                                                \
    (IS_WIDTH(set, w, 8)   ? f(8, __VA_ARGS__)                                                     \
     : IS_WIDTH(set, w, 4) ? f(4, __VA_ARGS__)                                                     \
     : IS_WIDTH(set, w, 2) ? f(2, __VA_ARGS__)                                                     \
                           : f(1, __VA_ARGS__))
#define BY_WIDTH(w, f, ...) BY_WIDTH_IN(WIDTHS, w, f, __VA_ARGS__)
/* For a question, which may be about the keys of narrower elements. */
#define BY_WIDTH_OR_KEY(w, f, ...) BY_WIDTH_IN(WIDTHS | KEY_WIDTHS, w, f, __VA_ARGS__)
/* For what has its widths in any build: a mask's bytes, and a caller's indices. */
#define BY_WIDTH_OR_BYTE(w, f, ...) BY_WIDTH_IN(WIDTHS | 1, w, f, __VA_ARGS__)
#define BY_INDEX_WIDTH(w, f, ...) ((w) == 8 ? f(8, __VA_ARGS__) : f(4, __VA_ARGS__))

#endif
