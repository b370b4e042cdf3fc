// What the suites in CUDA C++ share, and the functions that run.py calls.

constexpr int GROUP = 256, TILE = 16;
// run.py looks each kernel up by name, and nvcc hides them by default.
#define KERNEL __global__ __attribute__((visibility("default")))
#define IN(type) const type *__restrict__
#define OUT(type) type *__restrict__

// A 32-bit product, as CUDA programs write it, in the type that OpenCL gives it.
__device__ static size_t global_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ static size_t global_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

extern "C" {

// Each of these gives null, or the text of CUDA's error.

static const char *failure(cudaError_t status) {
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const char *allocate(void **memory, size_t bytes) { return failure(cudaMalloc(memory, bytes)); }

const char *release(void *memory) { return failure(cudaFree(memory)); }

const char *copy(void *to, const void *from, size_t bytes) {
    cudaError_t status = cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
    return failure(status == cudaSuccess ? cudaDeviceSynchronize() : status);
}

// Launches `launches` times and waits, and does all that `rounds` times.
const char *launch(const void *kernel, const dim3 *groups, const dim3 *size, void **arguments,
                   int launches, int rounds) {
    static cudaStream_t stream;
    cudaError_t status = stream ? cudaSuccess : cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (int round = 0; round < rounds && status == cudaSuccess; round++) {
        for (int i = 0; i < launches && status == cudaSuccess; i++)
            status = cudaLaunchKernel(kernel, *groups, *size, arguments, 0, stream);
        if (status == cudaSuccess)
            status = cudaStreamSynchronize(stream);
    }
    return failure(status);
}
}
