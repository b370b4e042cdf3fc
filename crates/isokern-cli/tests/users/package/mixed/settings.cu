#include <cstdio>

#include <library.h>

// Each is checked in both passes, the device's and the host's.
static_assert(__cplusplus == 202002L, "the target's standard");
#ifndef NDEBUG
#error the build type was not applied
#endif
#ifdef ONLY_FOR_CXX
#error a definition for another language was applied
#endif

__global__ void combine(int *value) { *value = OF_SOURCE * INHERITED; }

void print_settings() { std::printf("%d %s\n", computed_by(combine), TEXT); }
