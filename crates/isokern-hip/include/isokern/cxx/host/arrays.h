// Arrays, which here are device memory with no gaps between rows, and mipmaps of them.
#pragma once

#include "channels.h"
#include "properties.h"

#define cudaArrayDefault 0
#define cudaArrayLayered 1
#define cudaArraySurfaceLoadStore 2
#define cudaArrayCubemap 4
#define cudaArrayTextureGather 8

// Its layout is fixed: see records.h.
typedef struct cudaArray {
    // The height of its layers is at least 1.
    cudaPitchedPtr __memory;
    // As it was asked for, in texels, with 0 for an axis that it lacks.
    cudaExtent __extent;
    cudaChannelFormatDesc __format;
    unsigned __flags;
    int __is_level;
} cudaArray, *cudaArray_t;
typedef const struct cudaArray *cudaArray_const_t;

// One for each halving of the longest side.
#define __ISOKERN_MAX_LEVELS 17

// Its layout is fixed: see records.h.
typedef struct cudaMipmappedArray {
    cudaArray_t __levels[__ISOKERN_MAX_LEVELS];
    unsigned __count;
} cudaMipmappedArray, *cudaMipmappedArray_t;
typedef const struct cudaMipmappedArray *cudaMipmappedArray_const_t;

#define __ISOKERN_HANDLE(kind, handle)                                                             \
    __ISOKERN_REQUIRE(__isokern_recall(__isokern_##kind##_record, (uintptr_t)(handle)), cudaErrorInvalidResourceHandle)

static inline size_t __isokern_at_least_1(size_t size) { return size ? size : 1; }

static inline int __isokern_is_within(size_t start, size_t count, size_t size) {
    return start <= size && count <= size - start;
}

static inline int __isokern_is_array_shape(cudaExtent extent, unsigned flags) {
    const size_t side = __ISOKERN_MAX_TEXTURE_SIDE;
    if (!extent.width || extent.width > side || extent.height > side || extent.depth > side) return 0;
    if (flags & cudaArrayTextureGather) return extent.height && !extent.depth && !(flags & (cudaArrayLayered | cudaArrayCubemap));
    if (flags & cudaArrayCubemap)
        return extent.width == extent.height && (flags & cudaArrayLayered ? extent.depth && extent.depth % 6 == 0 : extent.depth == 6);
    return flags & cudaArrayLayered ? extent.depth != 0 : extent.height || !extent.depth;
}

__ISOKERN_API cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format, cudaExtent extent,
                                unsigned flags __ISOKERN_DEFAULT(0)) {
    __ISOKERN_VALID(array && format && flags < 2 * cudaArrayTextureGather && __isokern_is_array_shape(extent, flags));
    size_t row = extent.width * __isokern_texel_bytes(format), rows = __isokern_at_least_1(extent.height);
    __ISOKERN_REQUIRE(row, cudaErrorInvalidChannelDescriptor);
    cudaArray made = {{NULL, row, row, rows}, extent, *format, flags, 0};
    int device;
    __ISOKERN_TRY(isokernRtGetDevice(&device));
    __ISOKERN_TRY(cudaMalloc(&made.__memory.ptr, row * rows * __isokern_at_least_1(extent.depth)));
    *array = (cudaArray_t)__isokern_remember(__isokern_array_record, device, 0, 0, &made, sizeof made, NULL);
    if (!*array) cudaFree(made.__memory.ptr);
    __ISOKERN_REQUIRE(*array, cudaErrorMemoryAllocation);
    return cudaSuccess;
}

__ISOKERN_API cudaMallocArray(cudaArray_t *array, const cudaChannelFormatDesc *format, size_t width,
                              size_t height __ISOKERN_DEFAULT(0), unsigned flags __ISOKERN_DEFAULT(0)) {
    return cudaMalloc3DArray(array, format, make_cudaExtent(width, height, 0), flags);
}

__ISOKERN_API __isokern_free_array(cudaArray_t array) {
    void *memory = array->__memory.ptr;
    __isokern_forget(__isokern_array_record, (uintptr_t)array);
    return cudaFree(memory);
}

__ISOKERN_API cudaFreeArray(cudaArray_t array) {
    if (!array) return cudaSuccess;
    __ISOKERN_VALID(__isokern_recall(__isokern_array_record, (uintptr_t)array) && !array->__is_level);
    return __isokern_free_array(array);
}

__ISOKERN_API cudaArrayGetInfo(cudaChannelFormatDesc *format, cudaExtent *extent, unsigned *flags, cudaArray_const_t array) {
    __ISOKERN_HANDLE(array, array);
    if (format) *format = array->__format;
    if (extent) *extent = array->__extent;
    if (flags) *flags = array->__flags;
    return cudaSuccess;
}

__ISOKERN_API cudaGetChannelDesc(cudaChannelFormatDesc *format, cudaArray_const_t array) {
    __ISOKERN_VALID(format);
    return cudaArrayGetInfo(format, NULL, NULL, array);
}

__ISOKERN_API cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
    cudaError_t status = cudaSuccess;
    if (!mipmap) return cudaSuccess;
    __ISOKERN_VALID(__isokern_recall(__isokern_mipmap_record, (uintptr_t)mipmap));
    for (unsigned level = 0; level < mipmap->__count; level++) {
        cudaError_t each = __isokern_free_array(mipmap->__levels[level]);
        if (each) status = each;
    }
    __isokern_forget(__isokern_mipmap_record, (uintptr_t)mipmap);
    return status;
}

// The number of levels is clamped to between one and all that there can be.
__ISOKERN_API cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmap, const cudaChannelFormatDesc *format,
                                       cudaExtent extent, unsigned levels, unsigned flags __ISOKERN_DEFAULT(0)) {
    const int has_layers = (flags & (cudaArrayLayered | cudaArrayCubemap)) != 0;
    cudaMipmappedArray empty = {{NULL}, 0}, *made;
    int device;
    __ISOKERN_VALID(mipmap);
    __ISOKERN_TRY(isokernRtGetDevice(&device));
    made = (cudaMipmappedArray_t)__isokern_remember(__isokern_mipmap_record, device, 0, 0, &empty, sizeof empty, NULL);
    __ISOKERN_REQUIRE(made, cudaErrorMemoryAllocation);
    for (;;) {
        cudaError_t status = cudaMalloc3DArray(&made->__levels[made->__count], format, extent, flags);
        if (status) {
            cudaFreeMipmappedArray(made);
            return status;
        }
        made->__levels[made->__count++]->__is_level = 1;
        if (made->__count >= levels || (extent.width | extent.height | (has_layers ? 0 : extent.depth)) == 1) break;
        if (extent.width > 1) extent.width /= 2;
        if (extent.height > 1) extent.height /= 2;
        if (extent.depth > 1 && !has_layers) extent.depth /= 2;
    }
    *mipmap = made;
    return cudaSuccess;
}

__ISOKERN_API cudaGetMipmappedArrayLevel(cudaArray_t *array, cudaMipmappedArray_const_t mipmap, unsigned level) {
    __ISOKERN_HANDLE(mipmap, mipmap);
    __ISOKERN_VALID(array && level < mipmap->__count);
    *array = mipmap->__levels[level];
    return cudaSuccess;
}
