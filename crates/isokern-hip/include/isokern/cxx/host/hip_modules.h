// HIP's calls for modules, which here are those that `isokern cc --genco` or Rust has saved.
#pragma once

#include "kernels.h"

typedef void *hipDeviceptr_t;
typedef struct CUmod_st *hipModule_t;
typedef struct CUfunc_st *hipFunction_t;

typedef enum hipJitOption {
    hipJitOptionMaxRegisters,
    hipJitOptionThreadsPerBlock,
    hipJitOptionWallTime,
    hipJitOptionInfoLogBuffer,
    hipJitOptionInfoLogBufferSizeBytes,
    hipJitOptionErrorLogBuffer,
    hipJitOptionErrorLogBufferSizeBytes,
    hipJitOptionOptimizationLevel
} hipJitOption;

#define HIP_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)
#define HIP_LAUNCH_PARAM_END ((void *)3)

__ISOKERN_API hipModuleLoad(hipModule_t *module, const char *path) {
    return (cudaError_t)isokernRtModuleLoad((void **)module, path);
}

__ISOKERN_API hipModuleLoadData(hipModule_t *module, const void *bytes) {
    return (cudaError_t)isokernRtModuleLoadData((void **)module, bytes);
}

// As on AMD's GPUs, the options are not used.
__ISOKERN_API hipModuleLoadDataEx(hipModule_t *module, const void *bytes, unsigned count, hipJitOption *options,
                                  void **values) {
    __ISOKERN_VALID(!count || (options && values));
    return hipModuleLoadData(module, bytes);
}

__ISOKERN_API hipModuleUnload(hipModule_t module) { return (cudaError_t)isokernRtModuleUnload(module); }

__ISOKERN_API hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    return (cudaError_t)isokernRtModuleFunction((void **)function, module, name);
}

__ISOKERN_API hipModuleGetGlobal(hipDeviceptr_t *pointer, size_t *bytes, hipModule_t module, const char *name) {
    return (cudaError_t)isokernRtModuleGlobal(pointer, bytes, module, name);
}

__ISOKERN_API hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                    cudaStream_t stream, void **arguments, void **extra) {
    const unsigned sizes[6] = {grid_x, grid_y, grid_z, block_x, block_y, block_z};
    return (cudaError_t)isokernRtModuleLaunch(function, sizes, shared, __isokern_stream(stream), arguments, extra);
}

__ISOKERN_API hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, hipFunction_t function, int threads,
                                                                 size_t dynamic) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void *)function, threads, dynamic);
}
