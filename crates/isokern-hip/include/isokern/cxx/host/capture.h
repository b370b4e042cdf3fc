// Recording what a stream is given as a graph.
#pragma once

#include "graphs.h"

typedef enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal,
    cudaStreamCaptureModeThreadLocal,
    cudaStreamCaptureModeRelaxed
} cudaStreamCaptureMode;

typedef enum cudaStreamCaptureStatus {
    cudaStreamCaptureStatusNone,
    cudaStreamCaptureStatusActive,
    cudaStreamCaptureStatusInvalidated
} cudaStreamCaptureStatus;

typedef enum cudaStreamUpdateCaptureDependenciesFlags {
    cudaStreamAddCaptureDependencies,
    cudaStreamSetCaptureDependencies
} cudaStreamUpdateCaptureDependenciesFlags;

__ISOKERN_API cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    return (cudaError_t)isokernRtCaptureBegin(__isokern_stream(stream), mode);
}

__ISOKERN_API cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    if (graph) *graph = NULL;
    return (cudaError_t)isokernRtCaptureEnd(__isokern_stream(stream), (void **)graph);
}

__ISOKERN_API cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
    __ISOKERN_VALID(mode);
    return (cudaError_t)isokernRtCaptureSwapMode(*mode, (int *)mode);
}

#define cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo
__ISOKERN_API cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                       unsigned long long *id __ISOKERN_DEFAULT(0), cudaGraph_t *graph __ISOKERN_DEFAULT(0),
                                       const cudaGraphNode_t **after __ISOKERN_DEFAULT(0),
                                       size_t *count __ISOKERN_DEFAULT(0)) {
    struct isokernRtCapture facts;
    __ISOKERN_VALID(status);
    __ISOKERN_TRY(isokernRtCaptureFacts(__isokern_stream(stream), &facts));
    *status = (cudaStreamCaptureStatus)facts.status;
    if (id) *id = (uintptr_t)facts.graph;
    if (graph) *graph = (cudaGraph_t)facts.graph;
    if (after) *after = facts.count ? (const cudaGraphNode_t *)facts.tails : NULL;
    if (count) *count = facts.count;
    return cudaSuccess;
}

__ISOKERN_API cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    return cudaStreamGetCaptureInfo(stream, status, NULL, NULL, NULL, NULL);
}

__ISOKERN_API cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *nodes, size_t count,
                                                  unsigned flags __ISOKERN_DEFAULT(0)) {
    __ISOKERN_VALID(flags <= cudaStreamSetCaptureDependencies);
    return (cudaError_t)isokernRtCaptureFollow(__isokern_stream(stream), (void *const *)nodes, count, (int)flags);
}
