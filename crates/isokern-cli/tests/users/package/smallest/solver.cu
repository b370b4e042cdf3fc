#include <cstdio>
#include <vector>

#include <isokern.h>

#include "step.h"
#ifdef __CUDA_ARCH__
#include "device_only.h"
#endif

__global__ void solve(int *value) {
#ifdef __CUDA_ARCH__
    *value = STEP + ON_DEVICE;
#endif
}

int main() {
    std::vector<int> found(1);
    int *value;
    cudaMalloc(&value, sizeof(int));
    solve<<<1, 1>>>(value);
    cudaMemcpy(found.data(), value, sizeof(int), cudaMemcpyDeviceToHost);
    std::printf("%d\n", found[0]);
    return cudaFree(value);
}
