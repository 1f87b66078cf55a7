/* bcryptprimitives.dll, which Wine 8 lacks. Polars, like all Rust code, imports this one function.
 */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL ProcessPrng(BYTE *data, SIZE_T size) {
    return RtlGenRandom(data, (ULONG)size);
}
