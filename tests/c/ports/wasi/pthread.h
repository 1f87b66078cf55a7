/* WASI has no threads. With this the tests compile, and a suite that starts one fails. */
#include <errno.h>
#include <sys/types.h>

#define pthread_t int
#define pthread_create(thread, attributes, start, argument)                                        \
    ((void)(thread), (void)(attributes), (void)(start), (void)(argument), EAGAIN)
#define pthread_join(thread, result) ((void)(thread), EINVAL)
#define pthread_attr_t int
