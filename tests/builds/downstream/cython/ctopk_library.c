/* setuptools takes only sources inside the project, so this one stands for the library. */
#include "ctopk.c"
