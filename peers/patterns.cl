// The `patterns` suite as one writes it for a GPU. README.md defines it.
#define GROUP 256
#define TILE 16
#define RADIUS 4
#define SPAN (TILE + 2 * RADIUS)
#define IN(type) global const type *restrict
#define OUT(type) global type *restrict

static inline float norm(float x, float y, float z) { return sqrt(x * x + y * y + z * z); }

static inline float scene(float x, float y, float z) {
    float across = x - 2.0f * floor(0.5f * x) - 1.0f, along = z - 2.0f * floor(0.5f * z) - 1.0f;
    float sphere = norm(across, y - 0.5f, along) - 0.6f;
    float blend = fmax(0.3f - fabs(sphere - y), 0.0f);
    return fmin(sphere, y) - blend * blend * (1.0f / 1.2f);
}

static inline int shade(int column, int row, int n) {
    float pitch = 2.0f / n, u = column * pitch - 1.0f, v = 0.5f - row * pitch;
    float inverse = 1.0f / norm(u, v, 1.5f);
    float dx = u * inverse, dy = v * inverse, dz = 1.5f * inverse, travelled = 0.0f;
    for (int i = 0; i < 96; i++) {
        float x = dx * travelled + 0.2f, y = dy * travelled + 2.0f, z = dz * travelled;
        float gap = scene(x, y, z);
        if (gap < 0.002f) {
            float nx = scene(x + 0.01f, y, z) - scene(x - 0.01f, y, z);
            float ny = scene(x, y + 0.01f, z) - scene(x, y - 0.01f, z);
            float nz = scene(x, y, z + 0.01f) - scene(x, y, z - 0.01f);
            float lit = (0.48f * nx + 0.8f * ny - 0.36f * nz) / norm(nx, ny, nz);
            return 1 + (int)(15.5f * fmax(lit, 0.0f));
        }
        travelled += gap;
        if (travelled > 40.0f)
            break;
    }
    return 0;
}

// PoCL 3.1 has no shuffles, so this is the usual tree in local memory.
static float across_the_group(float value, local float *partial, bool is_sum) {
    int lane = get_local_id(0);
    partial[lane] = value;
    for (int stride = GROUP / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < stride) {
            float a = partial[lane], b = partial[lane + stride];
            partial[lane] = is_sum ? a + b : fmax(a, b);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return partial[0];
}

kernel void raymarch(OUT(int) out, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    out[row * n + column] = shade(column, row, n);
}

kernel void blur(OUT(float) out, IN(float) image, int n) {
    const float taps[] = {0.00390625f, 0.03125f,  0.109375f, 0.21875f,   0.2734375f,
                          0.21875f,    0.109375f, 0.03125f,  0.00390625f};
    local float tile[SPAN][SPAN], rows[SPAN][TILE];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int j = y; j < SPAN; j += TILE)
        for (int i = x; i < SPAN; i += TILE) {
            int column = min(max(left + i - RADIUS, 0), n - 1);
            int row = min(max(top + j - RADIUS, 0), n - 1);
            tile[j][i] = image[row * n + column];
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = y; j < SPAN; j += TILE) {
        float sum = 0.0f;
        for (int k = 0; k <= 2 * RADIUS; k++)
            sum += taps[k] * tile[j][x + k];
        rows[j][x] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int k = 0; k <= 2 * RADIUS; k++)
        sum += taps[k] * rows[y + k][x];
    out[(top + y) * n + left + x] = sum;
}

kernel void group_scan(OUT(int) out, IN(int) values, int n) {
    local int tree[2 * GROUP];
    int lane = get_local_id(0), first = get_group_id(0) * 2 * GROUP;
    tree[lane] = values[first + lane];
    tree[lane + GROUP] = values[first + lane + GROUP];
    for (int stride = 1; stride < 2 * GROUP; stride *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = (lane + 1) * 2 * stride - 1;
        if (right < 2 * GROUP)
            tree[right] += tree[right - stride];
    }
    if (lane == 0)
        tree[2 * GROUP - 1] = 0;
    for (int stride = GROUP; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = (lane + 1) * 2 * stride - 1;
        if (right < 2 * GROUP) {
            int earlier = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += earlier;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + lane] = tree[lane];
    out[first + lane + GROUP] = tree[lane + GROUP];
}

kernel void softmax(OUT(float) out, IN(float) logits, int columns) {
    int lane = get_local_id(0), first = get_group_id(0) * columns;
    local float greatest[GROUP], sums[GROUP];
    float most = -INFINITY, sum = 0.0f;
    for (int column = lane; column < columns; column += GROUP)
        most = fmax(most, logits[first + column]);
    most = across_the_group(most, greatest, false);
    for (int column = lane; column < columns; column += GROUP)
        sum += exp(logits[first + column] - most);
    float scale = 1.0f / across_the_group(sum, sums, true);
    for (int column = lane; column < columns; column += GROUP)
        out[first + column] = exp(logits[first + column] - most) * scale;
}

kernel void lattice_boltzmann(OUT(float) next, IN(float) now, int n) {
    const int along_x[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, along_y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const float weights[] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                             1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};
    int x = get_global_id(0), y = get_global_id(1);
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
