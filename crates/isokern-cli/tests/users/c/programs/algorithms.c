// Sorts, scans, sums and transforms, beside loops on the host.

#include <complex.h>
#include <math.h>

#include "testing.h"

enum { KEYS = 300, ROWS = 3, POINTS = 10, HALF = POINTS / 2 + 1 };

static setup it;

// A wrong type would misorder the keys that wrap below zero, and sum other bits.
#define SORTS_AND_SUMS(T, TAG)                                                          \
    do {                                                                                \
        T numbers[] = {3, (T)-2, 1}, sum = 0;                                           \
        T signed_order[] = {(T)-2, 1, 3}, unsigned_order[] = {1, 3, (T)-2};             \
        isokern_buffer *buffer = buffer_of(it, TAG, COUNT(numbers), numbers);           \
        OK(isokern_sum(it.queue, buffer, &sum, sizeof sum));                            \
        OK(isokern_sort(it.queue, buffer, ISOKERN_ORDER_ASCENDING));                    \
        EXPECT(sum == 2);                                                               \
        EXPECT(holds(it, buffer, numbers[1] < 1 ? signed_order : unsigned_order, sizeof numbers)); \
        OK(isokern_buffer_destroy(buffer));                                             \
    } while (0)

static void pairs_keep_their_order(void) {
    int32_t keys[KEYS], sorted_keys[KEYS];
    double values[KEYS], sorted_values[KEYS];
    int place = 0;
    for (int at = 0; at < KEYS; at++) keys[at] = at * 37 % 11 - 5, values[at] = at;
    for (int key = 5; key >= -5; key--) {
        for (int at = 0; at < KEYS; at++) {
            if (keys[at] == key) sorted_keys[place] = key, sorted_values[place++] = at;
        }
    }
    isokern_buffer *first = buffer_of(it, ISOKERN_TYPE_I32, KEYS, keys);
    isokern_buffer *second = buffer_of(it, ISOKERN_TYPE_F64, KEYS, values);
    OK(isokern_sort_pairs(it.queue, first, second, ISOKERN_ORDER_DESCENDING));
    EXPECT(holds(it, first, sorted_keys, sizeof keys) && holds(it, second, sorted_values, sizeof values));
    OK(isokern_sort_pairs(it.queue, second, first, ISOKERN_ORDER_ASCENDING));
    EXPECT(holds(it, first, keys, sizeof keys));
    OK(isokern_buffer_destroy(first));
    OK(isokern_buffer_destroy(second));
}

static void scans(void) {
    isokern_buffer *from = buffer_of(it, ISOKERN_TYPE_F32, 4, (float[]){1, 2, 3, 4});
    isokern_buffer *to = buffer_of(it, ISOKERN_TYPE_F32, 4, NULL);
    OK(isokern_scan(it.queue, from, to, ISOKERN_SCAN_KIND_INCLUSIVE));
    OK(isokern_scan(it.queue, from, from, ISOKERN_SCAN_KIND_EXCLUSIVE));
    EXPECT(holds(it, to, (float[]){1, 3, 6, 10}, 16) && holds(it, from, (float[]){0, 1, 3, 6}, 16));
    OK(isokern_buffer_destroy(from));
    OK(isokern_buffer_destroy(to));
}

static void real_rows(void) {
    double signal[ROWS][POINTS], back[ROWS][POINTS];
    double complex spectrum[ROWS][HALF];
    isokern_fft_options options = {.size = sizeof options, .kind = ISOKERN_FFT_KIND_REAL, .axes = 2,
                                   .shape = {ROWS, POINTS}, .batch_axes = 1};
    for (int at = 0; at < ROWS * POINTS; at++) signal[at / POINTS][at % POINTS] = at * at % 7;
    isokern_buffer *real = buffer_of(it, ISOKERN_TYPE_F64, ROWS * POINTS, signal);
    isokern_buffer *halves = buffer_of(it, ISOKERN_TYPE_F64, 2 * ROWS * HALF, NULL);
    OK(isokern_fft(it.queue, real, halves, &options));
    OK(isokern_buffer_read(it.queue, halves, spectrum, sizeof spectrum));
    options.kind = ISOKERN_FFT_KIND_REAL_INVERSE, options.norm = ISOKERN_FFT_NORM_FORWARD;
    OK(isokern_fft(it.queue, halves, real, &options));
    OK(isokern_buffer_read(it.queue, real, back, sizeof back));
    for (int row = 0; row < ROWS; row++) {
        for (int k = 0; k < POINTS; k++) {
            double complex sum = 0;
            for (int j = 0; j < POINTS; j++) {
                sum += signal[row][j] * cexp(-2 * acos(-1) * I * j * k / POINTS);
            }
            EXPECT(k >= HALF || cabs(spectrum[row][k] - sum) < 1e-11);
            EXPECT(fabs(back[row][k] - POINTS * signal[row][k]) < 1e-11);
        }
    }
    OK(isokern_buffer_destroy(real));
    OK(isokern_buffer_destroy(halves));
}

static void complex_in_place(void) {
    const float complex impulse[4] = {0, 2, 0, 0}, turning[4] = {1, -I, -1, I};
    float complex found[4];
    isokern_fft_options options = {
        .size = sizeof options, .norm = ISOKERN_FFT_NORM_ORTHO, .axes = 1, .shape = {4}};
    isokern_buffer *buffer = buffer_of(it, ISOKERN_TYPE_F32, 8, impulse);
    for (int is_back = 0; is_back < 2; is_back++) {
        options.kind = is_back ? ISOKERN_FFT_KIND_INVERSE : ISOKERN_FFT_KIND_FORWARD;
        OK(isokern_fft(it.queue, buffer, buffer, &options));
        OK(isokern_buffer_read(it.queue, buffer, found, sizeof found));
        for (int k = 0; k < 4; k++) EXPECT(cabsf(found[k] - (is_back ? impulse : turning)[k]) < 1e-6f);
    }
    OK(isokern_buffer_destroy(buffer));
}

int main(int argc, char **argv) {
    it = set_up(argc, argv);
    SORTS_AND_SUMS(int32_t, ISOKERN_TYPE_I32);
    SORTS_AND_SUMS(uint32_t, ISOKERN_TYPE_U32);
    SORTS_AND_SUMS(int64_t, ISOKERN_TYPE_I64);
    SORTS_AND_SUMS(uint64_t, ISOKERN_TYPE_U64);
    SORTS_AND_SUMS(float, ISOKERN_TYPE_F32);
    SORTS_AND_SUMS(double, ISOKERN_TYPE_F64);
    pairs_keep_their_order();
    scans();
    real_rows();
    complex_in_place();
    return pass(it);
}
