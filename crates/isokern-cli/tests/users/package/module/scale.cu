#include <factor.h>

extern "C" __global__ void scale(int *value) {
    if (threadIdx.x == 0) *value *= FACTOR;
}
