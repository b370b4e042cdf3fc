// The workloads of kernels.cl in CUDA C++, step for step. run.py builds them with nvcc or
// `isokern cc`.

#include "harness.cuh"

extern "C" {

KERNEL void triad(OUT(float) a, IN(float) b, IN(float) c, float s, int n) {
    size_t i = global_x();
    a[i] = b[i] + s * c[i];
}

__device__ static float cnd(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float poly = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f
               + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * poly;
    return d > 0.0f ? 1.0f - tail : tail;
}

KERNEL void black_scholes(OUT(float) call, IN(float) spot, IN(float) strike, IN(float) years,
                              int n) {
    size_t i = global_x();
    float s = spot[i], k = strike[i], t = years[i];
    float spread = 0.3f * sqrtf(t);
    float d1 = (logf(s / k) + 0.065f * t) / spread;
    call[i] = s * cnd(d1) - k * expf(-0.02f * t) * cnd(d1 - spread);
}

KERNEL void mandelbrot(OUT(int) out, int n) {
    int column = global_x(), row = global_y();
    float step = 3.0f / n, cx = column * step - 2.0f, cy = row * step - 1.5f;
    float x = 0.0f, y = 0.0f;
    int count = 0;
    for (; count < 256 && x * x + y * y <= 4.0f; count++) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
    }
    out[row * n + column] = count;
}

KERNEL void nbody(OUT(float) out, IN(float) bodies, int n) {
    __shared__ float tile[4][GROUP];
    size_t i = global_x(), lane = threadIdx.x;
    float x = bodies[i], y = bodies[n + i], z = bodies[2 * n + i];
    float ax = 0.0f, ay = 0.0f, az = 0.0f;
    for (int base = 0; base < n; base += GROUP) {
        for (int field = 0; field < 4; field++)
            tile[field][lane] = bodies[field * n + base + lane];
        __syncthreads();
        for (int j = 0; j < GROUP; j++) {
            float dx = tile[0][j] - x, dy = tile[1][j] - y, dz = tile[2][j] - z;
            float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float pull = tile[3][j] * inverse * inverse * inverse;
            ax += dx * pull;
            ay += dy * pull;
            az += dz * pull;
        }
        __syncthreads();
    }
    out[i] = ax;
    out[n + i] = ay;
    out[2 * n + i] = az;
}

KERNEL void matmul(OUT(float) c, IN(float) a, IN(float) b, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    size_t x = threadIdx.x, y = threadIdx.y;
    size_t column = global_x(), row = global_y();
    float sum = 0.0f;
    for (int base = 0; base < n; base += TILE) {
        a_tile[y][x] = a[row * n + base + x];
        b_tile[y][x] = b[(base + y) * n + column];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

KERNEL void reduction(OUT(float) sums, IN(float) values, int n) {
    __shared__ float partial[GROUP];
    size_t lane = threadIdx.x;
    partial[lane] = values[global_x()];
    __syncthreads();
#pragma unroll
    for (int stride = GROUP / 2; stride > 0; stride /= 2) {
        if (lane < stride)
            partial[lane] += partial[lane + stride];
        __syncthreads();
    }
    if (lane == 0)
        sums[blockIdx.x] = partial[0];
}

KERNEL void histogram(int *counts, IN(unsigned) values, int n) {
    __shared__ int bins[GROUP];
    size_t lane = threadIdx.x, first = size_t(blockIdx.x) * 16 * GROUP + lane;
    bins[lane] = 0;
    __syncthreads();
    for (int k = 0; k < 16; k++)
        atomicAdd(&bins[values[first + k * GROUP] & 255], 1);
    __syncthreads();
    atomicAdd(&counts[lane], bins[lane]);
}

KERNEL void stencil(OUT(float) out, IN(float) a, int n) {
    size_t x = global_x(), y = global_y(), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
    else
        out[i] = a[i];
}

KERNEL void transpose(OUT(float) out, IN(float) a, int n) {
    __shared__ float tile[TILE][TILE + 1];
    size_t x = threadIdx.x, y = threadIdx.y;
    size_t left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[y][x] = a[(top + y) * n + left + x];
    __syncthreads();
    out[(left + y) * n + top + x] = tile[x][y];
}

KERNEL void spmv(OUT(float) y, IN(int) starts, IN(int) columns, IN(float) values, IN(float) x,
                     int n) {
    size_t row = global_x();
    float sum = 0.0f;
    for (int k = starts[row]; k < starts[row + 1]; k++)
        sum += values[k] * x[columns[k]];
    y[row] = sum;
}

KERNEL void empty(int *unused) {}
}
