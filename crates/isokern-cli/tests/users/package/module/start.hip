extern "C" __global__ void start(int *value) {
    if (threadIdx.x == 0) *value = START;
}
