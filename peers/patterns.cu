// The `patterns` suite in CUDA C++. README.md defines it.

#include "harness.cuh"

constexpr int RADIUS = 4, SPAN = TILE + 2 * RADIUS;

__device__ static float length(float x, float y, float z) { return sqrtf(x * x + y * y + z * z); }

__device__ static float scene(float x, float y, float z) {
    float across = x - 2.0f * floorf(0.5f * x) - 1.0f, along = z - 2.0f * floorf(0.5f * z) - 1.0f;
    float sphere = length(across, y - 0.5f, along) - 0.6f;
    float blend = fmaxf(0.3f - fabsf(sphere - y), 0.0f);
    return fminf(sphere, y) - blend * blend * (1.0f / 1.2f);
}

__device__ static int shade(int column, int row, int n) {
    float step = 2.0f / n, u = column * step - 1.0f, v = 0.5f - row * step;
    float inverse = 1.0f / length(u, v, 1.5f);
    float dx = u * inverse, dy = v * inverse, dz = 1.5f * inverse, travelled = 0.0f;
    for (int i = 0; i < 96; i++) {
        float x = dx * travelled + 0.2f, y = dy * travelled + 2.0f, z = dz * travelled;
        float distance = scene(x, y, z);
        if (distance < 0.002f) {
            float nx = scene(x + 0.01f, y, z) - scene(x - 0.01f, y, z);
            float ny = scene(x, y + 0.01f, z) - scene(x, y - 0.01f, z);
            float nz = scene(x, y, z + 0.01f) - scene(x, y, z - 0.01f);
            float lit = (0.48f * nx + 0.8f * ny - 0.36f * nz) / length(nx, ny, nz);
            return 1 + int(15.5f * fmaxf(lit, 0.0f));
        }
        travelled += distance;
        if (travelled > 40.0f)
            break;
    }
    return 0;
}

template <class Combine> __device__ static float across_the_group(float value, Combine combine) {
    __shared__ float totals[GROUP / 32];
    for (int mask = 16; mask > 0; mask /= 2)
        value = combine(value, __shfl_xor_sync(0xffffffff, value, mask));
    if (threadIdx.x % 32 == 0)
        totals[threadIdx.x / 32] = value;
    __syncthreads();
    value = totals[0];
    for (int other = 1; other < GROUP / 32; other++)
        value = combine(value, totals[other]);
    return value;
}

extern "C" {

KERNEL void raymarch(OUT(int) out, int n) {
    int column = global_x(), row = global_y();
    out[row * n + column] = shade(column, row, n);
}

KERNEL void blur(OUT(float) out, IN(float) image, int n) {
    const float taps[] = {0.00390625f, 0.03125f,  0.109375f, 0.21875f,   0.2734375f,
                          0.21875f,    0.109375f, 0.03125f,  0.00390625f};
    __shared__ float tile[SPAN][SPAN], rows[SPAN][TILE];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    for (int j = y; j < SPAN; j += TILE)
        for (int i = x; i < SPAN; i += TILE) {
            int column = min(max(left + i - RADIUS, 0), n - 1);
            int row = min(max(top + j - RADIUS, 0), n - 1);
            tile[j][i] = image[row * n + column];
        }
    __syncthreads();
    for (int j = y; j < SPAN; j += TILE) {
        float sum = 0.0f;
        for (int k = 0; k <= 2 * RADIUS; k++)
            sum += taps[k] * tile[j][x + k];
        rows[j][x] = sum;
    }
    __syncthreads();
    float sum = 0.0f;
    for (int k = 0; k <= 2 * RADIUS; k++)
        sum += taps[k] * rows[y + k][x];
    out[(top + y) * n + left + x] = sum;
}

KERNEL void group_scan(OUT(int) out, IN(int) values, int n) {
    __shared__ int tree[2 * GROUP];
    int lane = threadIdx.x, first = blockIdx.x * 2 * GROUP;
    tree[lane] = values[first + lane];
    tree[lane + GROUP] = values[first + lane + GROUP];
    for (int stride = 1; stride < 2 * GROUP; stride *= 2) {
        __syncthreads();
        int right = (lane + 1) * 2 * stride - 1;
        if (right < 2 * GROUP)
            tree[right] += tree[right - stride];
    }
    if (lane == 0)
        tree[2 * GROUP - 1] = 0;
    for (int stride = GROUP; stride > 0; stride /= 2) {
        __syncthreads();
        int right = (lane + 1) * 2 * stride - 1;
        if (right < 2 * GROUP) {
            int earlier = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += earlier;
        }
    }
    __syncthreads();
    out[first + lane] = tree[lane];
    out[first + lane + GROUP] = tree[lane + GROUP];
}

KERNEL void softmax(OUT(float) out, IN(float) logits, int columns) {
    int lane = threadIdx.x, first = blockIdx.x * columns;
    float most = -INFINITY, sum = 0.0f;
    for (int column = lane; column < columns; column += GROUP)
        most = fmaxf(most, logits[first + column]);
    most = across_the_group(most, [](float a, float b) { return fmaxf(a, b); });
    for (int column = lane; column < columns; column += GROUP)
        sum += expf(logits[first + column] - most);
    float scale = 1.0f / across_the_group(sum, [](float a, float b) { return a + b; });
    for (int column = lane; column < columns; column += GROUP)
        out[first + column] = expf(logits[first + column] - most) * scale;
}

KERNEL void lattice_boltzmann(OUT(float) next, IN(float) now, int n) {
    const int along_x[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, along_y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const float weights[] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                             1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};
    int x = global_x(), y = global_y();
    float f[9], density = 0.0f, ux = 0.0f, uy = 0.0f;
    for (int q = 0; q < 9; q++) {
        int column = (x - along_x[q] + n) % n, row = (y - along_y[q] + n) % n;
        f[q] = now[(q * n + row) * n + column];
        density += f[q];
        ux += along_x[q] * f[q];
        uy += along_y[q] * f[q];
    }
    ux /= density;
    uy /= density;
    float rest = 1.0f - 1.5f * (ux * ux + uy * uy);
    for (int q = 0; q < 9; q++) {
        float along = along_x[q] * ux + along_y[q] * uy;
        float balance = weights[q] * density * (rest + along * (3.0f + 4.5f * along));
        next[(q * n + y) * n + x] = f[q] + 1.7f * (balance - f[q]);
    }
}
}
