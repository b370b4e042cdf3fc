// What the GPU can do: memory bandwidth and f32 FMA rate, best of 15. It prints as ceilings.c does.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr int VECTORS = 1 << 26, GROUP = 256, CHAINS = 8, STEPS = 1 << 12;  // 1 GiB an array.

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    exit(1);
}

__device__ static int place() { return blockIdx.x * GROUP + threadIdx.x; }

__device__ static float sum(float4 v) { return v.x + v.y + v.z + v.w; }

// The arrays hold zeros, so it never writes; but the compiler cannot know.
__global__ void read_only(float4 *a, const float4 *b, const float4 *c) {
    if (sum(b[place()]) + sum(c[place()]) == 1.0f) a[0].x = 1.0f;
}

__global__ void copy(float4 *a, const float4 *b, const float4 *) { a[place()] = b[place()]; }

__global__ void triad(float4 *a, const float4 *b, const float4 *c) {
    float4 p = b[place()], q = c[place()];
    a[place()] = {p.x + 3 * q.x, p.y + 3 * q.y, p.z + 3 * q.z, p.w + 3 * q.w};
}

__global__ void fma_chains(float4 *a, const float4 *b, const float4 *) {
    float x[CHAINS], total = 0.0f, scale = b[0].x, shift = b[0].y;
    for (int k = 0; k < CHAINS; k++) x[k] = threadIdx.x + k;
#pragma unroll 32
    for (int i = 0; i < STEPS; i++)
        for (int k = 0; k < CHAINS; k++) x[k] = fmaf(x[k], scale, shift);
    for (int k = 0; k < CHAINS; k++) total += x[k];
    if (total == 1.0f) a[0].x = total;
}

int main() {
    float4 *arrays[3];
    const double bytes = double(VECTORS) * sizeof(float4);
    for (float4 *&array : arrays) {
        check(cudaMalloc(&array, bytes));
        check(cudaMemset(array, 0, bytes));
    }
    auto report = [&](const char *name, auto kernel, int items, double work, const char *unit) {
        double best = 1e9;
        for (int i = 0; i < 15; i++) {
            auto start = std::chrono::steady_clock::now();
            kernel<<<items / GROUP, GROUP>>>(arrays[0], arrays[1], arrays[2]);
            check(cudaGetLastError());
            check(cudaDeviceSynchronize());
            std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
            best = std::min(best, spent.count());
        }
        printf("{\"name\": \"%s\", \"%s\": %.1f}\n", name, unit, work / best / 1e9);
    };
    report("read", read_only, VECTORS, 2 * bytes, "gb_per_s");
    report("copy", copy, VECTORS, 2 * bytes, "gb_per_s");
    report("triad", triad, VECTORS, 3 * bytes, "gb_per_s");
    report("fma", fma_chains, VECTORS / 16, 2.0 * CHAINS * STEPS * (VECTORS / 16), "gflop_per_s");
}
