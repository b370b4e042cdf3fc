// The driver API's devices, memory, streams and modules. A context is only a name for its device.
#pragma once

#include "allocation.h"
#include "copies.h"
#include "devices.h"

// They have the runtime's numbers.
#define __ISOKERN_DRIVER_ERRORS(X)                                                                 \
    X(INVALID_VALUE, 1) X(OUT_OF_MEMORY, 2) X(NOT_INITIALIZED, 3) X(NO_DEVICE, 100) X(INVALID_DEVICE, 101) \
    X(INVALID_IMAGE, 200) X(INVALID_CONTEXT, 201) X(NO_BINARY_FOR_GPU, 209) X(FILE_NOT_FOUND, 301) \
    X(INVALID_HANDLE, 400) X(NOT_FOUND, 500) X(NOT_READY, 600) X(ILLEGAL_ADDRESS, 700) X(ASSERT, 710) \
    X(MISALIGNED_ADDRESS, 716) X(LAUNCH_FAILED, 719) X(NOT_PERMITTED, 800) X(NOT_SUPPORTED, 801)   \
    X(STREAM_CAPTURE_UNSUPPORTED, 900) X(STREAM_CAPTURE_INVALIDATED, 901) X(STREAM_CAPTURE_IMPLICIT, 906) \
    X(UNKNOWN, 999)

#define __ISOKERN_DRIVER_ERROR_NUMBER(name, number) CUDA_ERROR_##name = number,
typedef enum cudaError_enum { CUDA_SUCCESS = 0, __ISOKERN_DRIVER_ERRORS(__ISOKERN_DRIVER_ERROR_NUMBER) } CUresult;

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef cudaStream_t CUstream;
typedef cudaEvent_t CUevent;

typedef enum CUjit_option_enum {
    CU_JIT_MAX_REGISTERS,
    CU_JIT_THREADS_PER_BLOCK,
    CU_JIT_WALL_TIME,
    CU_JIT_INFO_LOG_BUFFER,
    CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
    CU_JIT_ERROR_LOG_BUFFER,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    CU_JIT_OPTIMIZATION_LEVEL
} CUjit_option;

#define CU_STREAM_DEFAULT 0
#define CU_STREAM_NON_BLOCKING 1
#define CU_LAUNCH_PARAM_END ((void *)0)
#define CU_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define CU_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)

#define __ISOKERN_DRIVER static inline CUresult
#define __ISOKERN_DRIVER_VALID(condition)                                                          \
    do {                                                                                           \
        if (!(condition)) return CUDA_ERROR_INVALID_VALUE;                                         \
    } while (0)

#define __ISOKERN_DRIVER_ERROR_NAME(name, number) case number: *text = "CUDA_ERROR_" #name; break;
__ISOKERN_DRIVER cuGetErrorName(CUresult error, const char **text) {
    __ISOKERN_DRIVER_VALID(text);
    switch ((int)error) {
    __ISOKERN_DRIVER_ERRORS(__ISOKERN_DRIVER_ERROR_NAME)
    default: *text = error == CUDA_SUCCESS ? "CUDA_SUCCESS" : cudaGetErrorName((cudaError_t)error);
    }
    return CUDA_SUCCESS;
}

__ISOKERN_DRIVER cuGetErrorString(CUresult error, const char **text) {
    __ISOKERN_DRIVER_VALID(text);
    *text = cudaGetErrorString((cudaError_t)error);
    return CUDA_SUCCESS;
}

__ISOKERN_DRIVER cuDriverGetVersion(int *version) { return (CUresult)cudaDriverGetVersion(version); }
__ISOKERN_DRIVER cuDeviceGetCount(int *count) { return (CUresult)cudaGetDeviceCount(count); }

__ISOKERN_DRIVER cuInit(unsigned flags) {
    int count;
    __ISOKERN_DRIVER_VALID(flags == 0);
    return cuDeviceGetCount(&count);
}

__ISOKERN_DRIVER cuDeviceGet(CUdevice *device, int number) {
    __ISOKERN_DRIVER_VALID(device);
    *device = number;
    return (CUresult)__isokern_check_device(number);
}

__ISOKERN_DRIVER cuDeviceGetName(char *name, int room, CUdevice device) {
    __ISOKERN_DRIVER_VALID(room > 0);
    return (CUresult)isokernRtDeviceName(device, name, (size_t)room);
}

__ISOKERN_DRIVER cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    __ISOKERN_DRIVER_VALID(context);
    *context = (CUcontext)((uintptr_t)device + 1);
    return (CUresult)__isokern_check_device(device);
}

__ISOKERN_DRIVER cuDevicePrimaryCtxRelease(CUdevice device) { return (CUresult)__isokern_check_device(device); }

__ISOKERN_DRIVER cuCtxSetCurrent(CUcontext context) {
    return context && cudaSetDevice((int)((uintptr_t)context - 1)) ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

__ISOKERN_DRIVER cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device) {
    CUresult status = cuDevicePrimaryCtxRetain(context, device);
    (void)flags;
    return status ? status : cuCtxSetCurrent(*context);
}

__ISOKERN_DRIVER cuCtxDestroy(CUcontext context) {
    return __isokern_check_device((int)((uintptr_t)context - 1)) ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

__ISOKERN_DRIVER cuCtxSynchronize(void) { return (CUresult)cudaDeviceSynchronize(); }
__ISOKERN_DRIVER cuStreamCreate(CUstream *stream, unsigned flags) { return (CUresult)cudaStreamCreateWithFlags(stream, flags); }
__ISOKERN_DRIVER cuStreamSynchronize(CUstream stream) { return (CUresult)cudaStreamSynchronize(stream); }
__ISOKERN_DRIVER cuStreamDestroy(CUstream stream) { return (CUresult)cudaStreamDestroy(stream); }

__ISOKERN_DRIVER cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
    __ISOKERN_DRIVER_VALID(bytes);
    return (CUresult)cudaMalloc((void **)pointer, bytes);
}

__ISOKERN_DRIVER cuMemFree(CUdeviceptr pointer) { return (CUresult)cudaFree((void *)pointer); }
__ISOKERN_DRIVER cuMemGetInfo(size_t *free_bytes, size_t *all_bytes) { return (CUresult)cudaMemGetInfo(free_bytes, all_bytes); }
__ISOKERN_DRIVER cuMemsetD8(CUdeviceptr to, unsigned char byte, size_t count) { return (CUresult)cudaMemset((void *)to, byte, count); }

#define __ISOKERN_DRIVER_COPY(name, target, source, kind)                                          \
    __ISOKERN_DRIVER name(target to, source from, size_t bytes) {                                  \
        return (CUresult)cudaMemcpy((void *)to, (const void *)from, bytes, kind);                  \
    }                                                                                              \
    __ISOKERN_DRIVER name##Async(target to, source from, size_t bytes, CUstream stream) {          \
        return (CUresult)cudaMemcpyAsync((void *)to, (const void *)from, bytes, kind, stream);     \
    }
__ISOKERN_DRIVER_COPY(cuMemcpyHtoD, CUdeviceptr, const void *, cudaMemcpyHostToDevice)
__ISOKERN_DRIVER_COPY(cuMemcpyDtoH, void *, CUdeviceptr, cudaMemcpyDeviceToHost)
__ISOKERN_DRIVER_COPY(cuMemcpyDtoD, CUdeviceptr, CUdeviceptr, cudaMemcpyDeviceToDevice)

__ISOKERN_DRIVER cuModuleLoad(CUmodule *module, const char *path) { return (CUresult)isokernRtModuleLoad((void **)module, path); }
__ISOKERN_DRIVER cuModuleUnload(CUmodule module) { return (CUresult)isokernRtModuleUnload(module); }

#define cuModuleLoadFatBinary cuModuleLoadData
__ISOKERN_DRIVER cuModuleLoadData(CUmodule *module, const void *bytes) {
    return (CUresult)isokernRtModuleLoadData((void **)module, bytes);
}

// The options change nothing, and the logs are left empty.
__ISOKERN_DRIVER cuModuleLoadDataEx(CUmodule *module, const void *bytes, unsigned count, CUjit_option *options,
                                    void **values) {
    __ISOKERN_DRIVER_VALID(!count || (options && values));
    for (unsigned size = 0; size < count; size++) {
        if (options[size] != CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES && options[size] != CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) continue;
        for (unsigned log = 0; log < count; log++)
            if ((int)options[log] + 1 == (int)options[size] && values[log] && values[size]) *(char *)values[log] = 0;
        values[size] = NULL;
    }
    return cuModuleLoadData(module, bytes);
}

__ISOKERN_DRIVER cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return (CUresult)isokernRtModuleFunction((void **)function, module, name);
}

__ISOKERN_DRIVER cuModuleGetGlobal(CUdeviceptr *pointer, size_t *bytes, CUmodule module, const char *name) {
    return (CUresult)isokernRtModuleGlobal((void **)pointer, bytes, module, name);
}

__ISOKERN_DRIVER cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                                unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **arguments,
                                void **extra) {
    const unsigned sizes[6] = {grid_x, grid_y, grid_z, block_x, block_y, block_z};
    return (CUresult)isokernRtModuleLaunch(function, sizes, shared, __isokern_stream(stream), arguments, extra);
}
