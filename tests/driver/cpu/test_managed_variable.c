/* A managed variable belongs to its library, so cuMemFree refuses it and leaves it usable. */
// DEVICE: cpu
#include "../helpers.h"

int main(void) {
    static const char text[] = PTX_HEADER ".global .attribute(.managed) .u32 number = 7;";
    CUlibrary library;
    CUdeviceptr address;
    start_device();
    CHECK_OK(call_cuLibraryLoadData(&library, text, NULL, NULL, 0, NULL, NULL, 0));
    CHECK_OK(call_cuLibraryGetManaged(&address, NULL, library, "number"));
    CHECK_EXPLAINED(call_cuMemFree(address), CUDA_ERROR_INVALID_VALUE, "did not come from");
    CHECK_EQUAL(*(unsigned *)(uintptr_t)address, 7);
    CHECK_OK(call_cuLibraryUnload(library));
}
