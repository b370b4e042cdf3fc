// Streams, events, and host functions that run in a stream's order.
#pragma once

#include "errors.h"

#include <stdlib.h>

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void *data);
typedef void (*cudaHostFn_t)(void *data);

#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaEventInterprocess 4
#define cudaEventRecordDefault 0
#define cudaEventWaitDefault 0

// What a stream of 0 means in this file. It is a variable because a HIP source may define its macro
// after `isokern cc` has included this.
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
static uintptr_t __isokern_default_stream = 2;
#else
static uintptr_t __isokern_default_stream = 0;
#endif

static inline cudaStream_t __isokern_stream(cudaStream_t stream) {
    return stream ? stream : (cudaStream_t)__isokern_default_stream;
}

// A priority is only a hint, and no device here takes it, so the range has one value.
__ISOKERN_API cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = 0;
    return cudaSuccess;
}

__ISOKERN_API cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    void *made;
    __ISOKERN_VALID(stream && flags <= cudaStreamNonBlocking);
    __ISOKERN_TRY(isokernRtStreamCreate(&made, flags, 0));
    *stream = (cudaStream_t)made;
    return cudaSuccess;
}

// A priority outside the range is clamped to it.
__ISOKERN_API cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    (void)priority;
    return cudaStreamCreateWithFlags(stream, flags);
}

__ISOKERN_API cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }
__ISOKERN_API cudaStreamDestroy(cudaStream_t stream) { return (cudaError_t)isokernRtStreamDestroy(stream); }

__ISOKERN_API cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
    int priority, device;
    return (cudaError_t)isokernRtStreamFacts(__isokern_stream(stream), flags, &priority, &device);
}

__ISOKERN_API cudaStreamGetPriority(cudaStream_t stream, int *priority) {
    unsigned flags;
    int device;
    return (cudaError_t)isokernRtStreamFacts(__isokern_stream(stream), &flags, priority, &device);
}

__ISOKERN_API cudaStreamGetDevice(cudaStream_t stream, int *device) {
    unsigned flags;
    int priority;
    return (cudaError_t)isokernRtStreamFacts(__isokern_stream(stream), &flags, &priority, device);
}

__ISOKERN_API __isokern_check_stream(cudaStream_t stream) {
    int device;
    return cudaStreamGetDevice(stream, &device);
}

__ISOKERN_API cudaStreamSynchronize(cudaStream_t stream) {
    return (cudaError_t)isokernRtStreamSynchronize(__isokern_stream(stream));
}

__ISOKERN_API cudaStreamQuery(cudaStream_t stream) {
    return (cudaError_t)isokernRtStreamQuery(__isokern_stream(stream));
}

__ISOKERN_API cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags __ISOKERN_DEFAULT(0)) {
    __ISOKERN_VALID(flags == cudaEventWaitDefault);
    return (cudaError_t)isokernRtStreamWaitEvent(__isokern_stream(stream), event);
}

struct __isokern_callback {
    cudaStreamCallback_t function;
    cudaStream_t stream;
    void *data;
};

static inline void __isokern_run_callback(void *stream, int status, void *data) {
    struct __isokern_callback call = *(struct __isokern_callback *)data;
    (void)stream;
    free(data);
    call.function(call.stream, (cudaError_t)status, call.data);
}

__ISOKERN_API cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned flags) {
    struct __isokern_callback call = {callback, stream, data}, *kept;
    __ISOKERN_VALID(callback && flags == 0);
    kept = (struct __isokern_callback *)malloc(sizeof call);
    __ISOKERN_REQUIRE(kept, cudaErrorMemoryAllocation);
    *kept = call;
    int status = isokernRtStreamCall(__isokern_stream(stream), __isokern_run_callback, kept);
    if (status != cudaSuccess) free(kept);
    return (cudaError_t)status;
}

__ISOKERN_API cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    return (cudaError_t)isokernRtStreamHostFunction(__isokern_stream(stream), function, data);
}

__ISOKERN_API cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    void *made;
    __ISOKERN_VALID(event && flags < 2 * cudaEventInterprocess);
    __ISOKERN_VALID(!(flags & cudaEventInterprocess) || flags & cudaEventDisableTiming);
    __ISOKERN_TRY(isokernRtEventCreate(&made, flags));
    *event = (cudaEvent_t)made;
    return cudaSuccess;
}

__ISOKERN_API cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }
__ISOKERN_API cudaEventDestroy(cudaEvent_t event) { return (cudaError_t)isokernRtEventDestroy(event); }
__ISOKERN_API cudaEventSynchronize(cudaEvent_t event) { return (cudaError_t)isokernRtEventSynchronize(event); }
__ISOKERN_API cudaEventQuery(cudaEvent_t event) { return (cudaError_t)isokernRtEventQuery(event); }

__ISOKERN_API cudaEventRecord(cudaEvent_t event, cudaStream_t stream __ISOKERN_DEFAULT(0)) {
    return (cudaError_t)isokernRtEventRecord(event, __isokern_stream(stream));
}

__ISOKERN_API cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream __ISOKERN_DEFAULT(0),
                                       unsigned flags __ISOKERN_DEFAULT(0)) {
    __ISOKERN_VALID(flags == cudaEventRecordDefault);
    return cudaEventRecord(event, stream);
}

__ISOKERN_API cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return (cudaError_t)isokernRtEventElapsed(milliseconds, start, end);
}

#ifdef __cplusplus
__ISOKERN_API cudaEventCreate(cudaEvent_t *event, unsigned flags) { return cudaEventCreateWithFlags(event, flags); }
#endif
