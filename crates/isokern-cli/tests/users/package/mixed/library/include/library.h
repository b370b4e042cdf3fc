#pragma once

#ifdef __cplusplus
extern "C" {
#endif
int both_sides(void);
int negated_square(void);
int negate(int value);
#ifdef __cplusplus
}
#endif

#if defined(__CUDACC__) || defined(__HIPCC__)
inline int computed_by(void (*kernel)(int *)) {
    int *value, found = 0;
    cudaMalloc(&value, sizeof found);
    kernel<<<1, 1>>>(value);
    cudaMemcpy(&found, value, sizeof found, cudaMemcpyDeviceToHost);
    cudaFree(value);
    return found;
}
#endif
