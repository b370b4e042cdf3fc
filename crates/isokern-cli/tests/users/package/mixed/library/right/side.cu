__device__ int right_side() { return INHERITED; }
