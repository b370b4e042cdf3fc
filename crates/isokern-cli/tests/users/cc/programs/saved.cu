// The kernels of the module that `loading.hip` and the tests in Rust load.
struct Line {
    char slope;
    int offset;
};

__device__ int launches = 40;
namespace tables {
__constant__ int bias[2] = {1000, 2000};
}

__global__ void draw(int *out, Line line) {
    out[threadIdx.x] = line.slope * threadIdx.x + line.offset + tables::bias[1];
    if (threadIdx.x == 0) launches++;
}

// Its vector has more alignment than its numbers show.
extern "C" __global__ void __launch_bounds__(64) pick(int *out, char scale, int4 vector) { *out = scale * vector.w; }

__global__ void set(int *out, int value) { *out = value; }
__global__ void set(int *out, float value) { *out = -value; }

template <class... Terms> __global__ void total(int *out, Terms... terms) { *out = (terms + ...); }
template __global__ void total(int *, int, int);

__global__ void race(int *out) {
    __shared__ int last;
    last = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = last;
}
