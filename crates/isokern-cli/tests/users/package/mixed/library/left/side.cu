#include <library.h>

#include "base.h"

__device__ int right_side();

__global__ void add_sides(int *value) { *value = BASE + right_side(); }

int both_sides() { return computed_by(add_sides); }
