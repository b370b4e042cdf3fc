// Copies to and from arrays, and copies in three dimensions.
#pragma once

#include "arrays.h"

// Positions and the extent count an array's texels, or bytes where there is no array.
typedef struct cudaMemcpy3DParms {
    cudaArray_t srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    cudaArray_t dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    cudaExtent extent;
    cudaMemcpyKind kind;
} cudaMemcpy3DParms;

typedef struct cudaMemcpy3DPeerParms {
    cudaArray_t srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    int srcDevice;
    cudaArray_t dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    int dstDevice;
    cudaExtent extent;
} cudaMemcpy3DPeerParms;

// One end of a copy: an array or else pitched memory, and a position with x in bytes.
struct __isokern_copy_end {
    cudaArray_const_t array;
    cudaPitchedPtr memory;
    cudaPos at;
};

static inline struct __isokern_copy_end __isokern_array_end(cudaArray_const_t array, size_t x, size_t y) {
    struct __isokern_copy_end end = {array, {NULL, 0, 0, 0}, {x, y, 0}};
    return end;
}

static inline struct __isokern_copy_end __isokern_pitched_end(const void *start, size_t pitch, size_t height) {
    struct __isokern_copy_end end = {NULL, {(void *)start, pitch, pitch, height}, {0, 0, 0}};
    return end;
}

__ISOKERN_API __isokern_locate(struct isokernRtRows *rows, struct __isokern_copy_end end, cudaExtent size) {
    __ISOKERN_VALID(!end.array != !end.memory.ptr);
    if (end.array) {
        __ISOKERN_HANDLE(array, end.array);
        end.memory = end.array->__memory;
        __ISOKERN_VALID(__isokern_is_within(end.at.x, size.width, end.memory.xsize) &&
                        __isokern_is_within(end.at.y, size.height, end.memory.ysize) &&
                        __isokern_is_within(end.at.z, size.depth, __isokern_at_least_1(end.array->__extent.depth)));
    } else {
        __ISOKERN_REQUIRE(__isokern_pitch_fits(end.memory.pitch, end.at.x + size.width, size.height | size.depth),
                          cudaErrorInvalidPitchValue);
        // The height of a layer matters only beyond the first.
        if (end.at.z == 0 && size.depth <= 1) end.memory.ysize = end.at.y + size.height;
        __ISOKERN_VALID(__isokern_is_within(end.at.y, size.height, end.memory.ysize));
    }
    size_t offset = (end.at.z * end.memory.ysize + end.at.y) * end.memory.pitch + end.at.x;
    *rows = __isokern_rows((char *)end.memory.ptr + offset, end.memory.pitch, size.width, end.memory.ysize);
    return cudaSuccess;
}

// It sets only those fields that a copy uses.
__ISOKERN_API __isokern_describe_box(struct isokernRtOperation *copy, struct __isokern_copy_end to,
                                     struct __isokern_copy_end from, cudaExtent size, cudaMemcpyKind kind) {
    copy->extent[0] = size.width;
    copy->extent[1] = size.height;
    copy->extent[2] = size.depth;
    copy->direction = kind;
    __ISOKERN_TRY(__isokern_locate(&copy->to, to, size));
    __ISOKERN_TRY(__isokern_locate(&copy->from, from, size));
    __ISOKERN_REQUIRE(!((to.array || from.array) && kind == cudaMemcpyHostToHost) &&
                          !(to.array && kind == cudaMemcpyDeviceToHost) && !(from.array && kind == cudaMemcpyHostToDevice),
                      cudaErrorInvalidMemcpyDirection);
    return cudaSuccess;
}

__ISOKERN_API __isokern_run_copy(const struct isokernRtOperation *copy, cudaStream_t stream, int is_async) {
    return (cudaError_t)isokernRtCopy(&copy->to, &copy->from, copy->extent, copy->direction, __isokern_stream(stream),
                                      is_async);
}

__ISOKERN_API __isokern_copy_box(struct __isokern_copy_end to, struct __isokern_copy_end from, cudaExtent size,
                                 cudaMemcpyKind kind, cudaStream_t stream, int is_async) {
    struct isokernRtOperation copy;
    __ISOKERN_TRY(__isokern_describe_box(&copy, to, from, size, kind));
    return __isokern_run_copy(&copy, stream, is_async);
}

__ISOKERN_API __isokern_describe_3d(struct isokernRtOperation *described, const cudaMemcpy3DParms *copy) {
    __ISOKERN_VALID(copy);
    struct __isokern_copy_end ends[2] = {{copy->dstArray, copy->dstPtr, copy->dstPos},
                                         {copy->srcArray, copy->srcPtr, copy->srcPos}};
    cudaExtent size = copy->extent;
    size_t unit = 0;
    for (int i = 0; i < 2; i++) {
        if (!ends[i].array) continue;
        __ISOKERN_HANDLE(array, ends[i].array);
        size_t texel = __isokern_texel_bytes(&ends[i].array->__format);
        __ISOKERN_VALID((!unit || unit == texel) && (ends[i].at.x | size.width) <= INT32_MAX);
        ends[i].at.x *= texel;
        unit = texel;
    }
    size.width *= __isokern_at_least_1(unit);
    // As documented, only this copy corrects a kind that puts an array on the host.
    unsigned kind = (unsigned)copy->kind;
    if (kind < cudaMemcpyDefault) kind |= (copy->dstArray ? cudaMemcpyHostToDevice : 0) | (copy->srcArray ? cudaMemcpyDeviceToHost : 0);
    return __isokern_describe_box(described, ends[0], ends[1], size, (cudaMemcpyKind)kind);
}

__ISOKERN_API __isokern_copy_3d(const cudaMemcpy3DParms *copy, cudaStream_t stream, int is_async) {
    struct isokernRtOperation described;
    __ISOKERN_TRY(__isokern_describe_3d(&described, copy));
    return __isokern_run_copy(&described, stream, is_async);
}

__ISOKERN_API cudaMemcpy3D(const cudaMemcpy3DParms *copy) { return __isokern_copy_3d(copy, 0, 0); }

__ISOKERN_API cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, cudaStream_t stream __ISOKERN_DEFAULT(0)) {
    return __isokern_copy_3d(copy, stream, 1);
}

__ISOKERN_API __isokern_copy_3d_peer(const cudaMemcpy3DPeerParms *p, cudaStream_t stream, int is_async) {
    __ISOKERN_VALID(p);
    __ISOKERN_TRY(__isokern_check_device(p->srcDevice));
    __ISOKERN_TRY(__isokern_check_device(p->dstDevice));
    cudaMemcpy3DParms copy = {p->srcArray, p->srcPos, p->srcPtr, p->dstArray, p->dstPos, p->dstPtr, p->extent,
                              cudaMemcpyDeviceToDevice};
    if (!is_async) __ISOKERN_TRY(__isokern_wait_for_peers(p->dstDevice, p->srcDevice));
    __ISOKERN_TRY(__isokern_copy_3d(&copy, stream, is_async));
    return is_async ? cudaSuccess : __isokern_wait_for_peers(p->dstDevice, p->srcDevice);
}

__ISOKERN_API cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms *copy) { return __isokern_copy_3d_peer(copy, 0, 0); }

__ISOKERN_API cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *copy, cudaStream_t stream __ISOKERN_DEFAULT(0)) {
    return __isokern_copy_3d_peer(copy, stream, 1);
}

// In all the copies below, x and the width are in bytes.
__ISOKERN_API cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                                  size_t height, cudaMemcpyKind kind) {
    return __isokern_copy_box(__isokern_array_end(to, x, y), __isokern_pitched_end(from, pitch, height),
                              make_cudaExtent(width, height, 1), kind, 0, 0);
}

__ISOKERN_API cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                                       size_t height, cudaMemcpyKind kind, cudaStream_t stream __ISOKERN_DEFAULT(0)) {
    return __isokern_copy_box(__isokern_array_end(to, x, y), __isokern_pitched_end(from, pitch, height),
                              make_cudaExtent(width, height, 1), kind, stream, 1);
}

__ISOKERN_API cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                    size_t height, cudaMemcpyKind kind) {
    return __isokern_copy_box(__isokern_pitched_end(to, pitch, height), __isokern_array_end(from, x, y),
                              make_cudaExtent(width, height, 1), kind, 0, 0);
}

__ISOKERN_API cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                         size_t height, cudaMemcpyKind kind, cudaStream_t stream __ISOKERN_DEFAULT(0)) {
    return __isokern_copy_box(__isokern_pitched_end(to, pitch, height), __isokern_array_end(from, x, y),
                              make_cudaExtent(width, height, 1), kind, stream, 1);
}

__ISOKERN_API cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                                       size_t from_y, size_t width, size_t height,
                                       cudaMemcpyKind kind __ISOKERN_DEFAULT(cudaMemcpyDeviceToDevice)) {
    return __isokern_copy_box(__isokern_array_end(to, to_x, to_y), __isokern_array_end(from, from_x, from_y),
                              make_cudaExtent(width, height, 1), kind, 0, 0);
}

// The older copies run on from the end of one row to the start of the next.
__ISOKERN_API __isokern_array_run(void **start, cudaArray_const_t array, size_t x, size_t y, size_t bytes) {
    __ISOKERN_HANDLE(array, array);
    cudaPitchedPtr memory = array->__memory;
    __ISOKERN_VALID(x < memory.xsize && y < memory.ysize && bytes <= (memory.ysize - y) * memory.pitch - x);
    *start = (char *)memory.ptr + y * memory.pitch + x;
    return cudaSuccess;
}

__ISOKERN_API cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes, cudaMemcpyKind kind) {
    void *start;
    __ISOKERN_TRY(__isokern_array_run(&start, to, x, y, bytes));
    return cudaMemcpy(start, from, bytes, kind);
}

__ISOKERN_API cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes,
                                     cudaMemcpyKind kind, cudaStream_t stream __ISOKERN_DEFAULT(0)) {
    void *start;
    __ISOKERN_TRY(__isokern_array_run(&start, to, x, y, bytes));
    return cudaMemcpyAsync(start, from, bytes, kind, stream);
}

__ISOKERN_API cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, cudaMemcpyKind kind) {
    void *start;
    __ISOKERN_TRY(__isokern_array_run(&start, from, x, y, bytes));
    return cudaMemcpy(to, start, bytes, kind);
}

__ISOKERN_API cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                                       cudaMemcpyKind kind, cudaStream_t stream __ISOKERN_DEFAULT(0)) {
    void *start;
    __ISOKERN_TRY(__isokern_array_run(&start, from, x, y, bytes));
    return cudaMemcpyAsync(to, start, bytes, kind, stream);
}
