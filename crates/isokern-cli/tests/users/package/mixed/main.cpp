#include <cstdio>

#include <cuda_runtime_api.h>
#include <isokern.hpp>
#include <library.h>

void print_settings();

int main() {
    std::printf("%d %d ", both_sides(), negated_square());
    print_settings();
    return cudaDeviceSynchronize();
}
