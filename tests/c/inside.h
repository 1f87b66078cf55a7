/* The library, and the test code that must see its private parts. */
#include "ctopk.c"
