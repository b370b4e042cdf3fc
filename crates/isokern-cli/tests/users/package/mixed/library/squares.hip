#include <hip/hip_runtime.h>
#include <library.h>

__global__ void square(int *value) { *value = FROM_OPTIONS * FROM_OPTIONS; }

int negated_square() { return negate(computed_by(square)); }
