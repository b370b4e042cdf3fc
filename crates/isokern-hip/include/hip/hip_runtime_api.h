// The host's side of the HIP runtime, for C and C++. Most of it is CUDA's under other names, and
// the calls that differ are here.
#pragma once
#pragma GCC system_header

#include "../cuda_profiler_api.h"
#include "../cuda_runtime_api.h"
#include "hip_version.h"

#include "../isokern/cxx/host/hip_device_names.h"
#include "../isokern/cxx/host/hip_errors.h"
#include "../isokern/cxx/host/hip_graph_names.h"
#include "../isokern/cxx/host/hip_memory_names.h"
#include "../isokern/cxx/host/hip_modules.h"
#include "../isokern/cxx/host/hip_texture_names.h"

#define hipProfilerStart cudaProfilerStart
#define hipProfilerStop cudaProfilerStop

#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
// It runs before the constructors of the program's own variables.
__attribute__((constructor(101))) static void __isokern_use_thread_streams(void) {
    __isokern_default_stream = (uintptr_t)cudaStreamPerThread;
}
#define hipLaunchKernel cudaLaunchKernel
#endif

#define HIP_SYMBOL(variable) variable

// Every event and all pinned memory here give the strongest of the choices that these offer.
#define hipEventDisableSystemFence 0x20000000u
#define hipEventReleaseToDevice 0x40000000u
#define hipEventReleaseToSystem 0x80000000u
#define hipHostMallocNumaUser 0x20000000u
#define hipHostMallocCoherent 0x40000000u
#define hipHostMallocNonCoherent 0x80000000u

typedef int hipDevice_t;

__ISOKERN_API hipInit(unsigned flags) {
    int count;
    __ISOKERN_VALID(flags == 0);
    return cudaGetDeviceCount(&count);
}

__ISOKERN_API hipRuntimeGetVersion(int *version) {
    __ISOKERN_VALID(version);
    *version = HIP_VERSION;
    return cudaSuccess;
}

__ISOKERN_API hipDriverGetVersion(int *version) { return hipRuntimeGetVersion(version); }

__ISOKERN_API hipDeviceGet(hipDevice_t *device, int number) {
    __ISOKERN_VALID(device);
    __ISOKERN_TRY(__isokern_check_device(number));
    *device = number;
    return cudaSuccess;
}

__ISOKERN_API hipDeviceGetName(char *name, int room, hipDevice_t device) {
    __ISOKERN_VALID(name && room > 0);
    return (cudaError_t)isokernRtDeviceName(device, name, (size_t)room);
}

__ISOKERN_API hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    uint64_t total;
    __ISOKERN_VALID(bytes);
    __ISOKERN_TRY(isokernRtDeviceFact(device, isokernRtMemoryBytes, &total));
    *bytes = (size_t)total;
    return cudaSuccess;
}

__ISOKERN_API hipDeviceComputeCapability(int *major, int *minor, hipDevice_t device) {
    __ISOKERN_TRY(cudaDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, device));
    return cudaDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, device);
}

__ISOKERN_API hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    unsigned release = flags & (hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem);
    __ISOKERN_VALID((release & (release - 1)) == 0);
    return cudaEventCreateWithFlags(event, flags & ~release);
}

__ISOKERN_API hipHostMalloc(void **pointer, size_t bytes, unsigned flags __ISOKERN_DEFAULT(hipHostMallocDefault)) {
    const unsigned coherence = hipHostMallocCoherent | hipHostMallocNonCoherent;
    __ISOKERN_VALID((flags & coherence) != coherence);
    return cudaHostAlloc(pointer, bytes, flags & ~(coherence | hipHostMallocNumaUser));
}

#define hipHostAlloc hipHostMalloc

__ISOKERN_API hipMemAllocPitch(hipDeviceptr_t *pointer, size_t *pitch, size_t width, size_t height, unsigned element) {
    __ISOKERN_VALID(element == 4 || element == 8 || element == 16);
    return cudaMallocPitch(pointer, pitch, width, height);
}

__ISOKERN_API hipMemGetAddressRange(hipDeviceptr_t *start, size_t *bytes, hipDeviceptr_t pointer) {
    struct isokernRtAllocation found;
    __ISOKERN_TRY(isokernRtFindAllocation(pointer, &found));
    __ISOKERN_REQUIRE(found.kind != cudaMemoryTypeUnregistered, hipErrorNotFound);
    if (start) *start = found.start;
    if (bytes) *bytes = found.bytes;
    return cudaSuccess;
}

__ISOKERN_API hipMemcpyWithStream(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    __ISOKERN_TRY(cudaMemcpyAsync(to, from, bytes, kind, stream));
    return cudaStreamSynchronize(stream);
}

#define __ISOKERN_DIRECTED_COPY(name, kind)                                                        \
    __ISOKERN_API name(void *to, const void *from, size_t bytes) { return cudaMemcpy(to, from, bytes, kind); } \
    __ISOKERN_API name##Async(void *to, const void *from, size_t bytes, hipStream_t stream) {      \
        return cudaMemcpyAsync(to, from, bytes, kind, stream);                                     \
    }
__ISOKERN_DIRECTED_COPY(hipMemcpyHtoD, cudaMemcpyHostToDevice)
__ISOKERN_DIRECTED_COPY(hipMemcpyDtoH, cudaMemcpyDeviceToHost)
__ISOKERN_DIRECTED_COPY(hipMemcpyDtoD, cudaMemcpyDeviceToDevice)

// Only bytes can be filled, so the first element is written a byte at a time and then doubled.
__ISOKERN_API __isokern_fill_elements(void *to, const void *value, size_t size, size_t count, hipStream_t stream,
                                      int is_async) {
    const unsigned char *pattern = (const unsigned char *)value;
    struct isokernRtAllocation found;
    size_t bytes;
    __ISOKERN_VALID(!__builtin_mul_overflow(size, count, &bytes));
    if (!bytes || !memcmp(pattern, pattern + 1, size - 1))
        return __isokern_fill_rows(to, bytes, pattern[0], bytes, 1, stream, is_async);
    __ISOKERN_TRY(isokernRtFindAllocation(to, &found));
    __ISOKERN_VALID(found.kind != cudaMemoryTypeUnregistered &&
                    __isokern_is_within((uintptr_t)to - (uintptr_t)found.start, bytes, found.bytes));
    for (size_t i = 0; i < size; i++) __ISOKERN_TRY(cudaMemsetAsync((char *)to + i, pattern[i], 1, stream));
    for (size_t done = size; done < bytes; done *= 2)
        __ISOKERN_TRY(cudaMemcpyAsync((char *)to + done, to, done < bytes - done ? done : bytes - done, cudaMemcpyDefault, stream));
    return is_async ? cudaSuccess : cudaStreamSynchronize(stream);
}

#define __ISOKERN_TYPED_FILL(name, type)                                                           \
    __ISOKERN_API name(hipDeviceptr_t to, type value, size_t count) {                              \
        return __isokern_fill_elements(to, &value, sizeof value, count, 0, 0);                     \
    }                                                                                              \
    __ISOKERN_API name##Async(hipDeviceptr_t to, type value, size_t count, hipStream_t stream __ISOKERN_DEFAULT(0)) { \
        return __isokern_fill_elements(to, &value, sizeof value, count, stream, 1);                \
    }
__ISOKERN_TYPED_FILL(hipMemsetD8, unsigned char)
__ISOKERN_TYPED_FILL(hipMemsetD16, unsigned short)
__ISOKERN_TYPED_FILL(hipMemsetD32, int)

#ifdef __cplusplus
extern "C++" {
template <class _Tp> __ISOKERN_API hipHostMalloc(_Tp **pointer, size_t bytes, unsigned flags = hipHostMallocDefault) {
    return hipHostMalloc((void **)pointer, bytes, flags);
}
}
#endif

#ifdef __clang__
#define __ISOKERN_NO_CONTEXTS __ISOKERN_LACKS("HIP's contexts")
__ISOKERN_NO_CONTEXTS typedef void *hipCtx_t;
__ISOKERN_NO_CONTEXTS __isokern_lacking_call hipCtxCreate, hipCtxDestroy;
#endif
