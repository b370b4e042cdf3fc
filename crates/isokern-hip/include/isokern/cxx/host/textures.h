// Texture and surface objects. Each is the address of a description in the device's memory, which
// the functions of sampling.h read.
#pragma once

#include "arrays.h"

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;

typedef enum cudaResourceType {
    cudaResourceTypeArray,
    cudaResourceTypeMipmappedArray,
    cudaResourceTypeLinear,
    cudaResourceTypePitch2D
} cudaResourceType;

typedef enum cudaTextureAddressMode {
    cudaAddressModeWrap,
    cudaAddressModeClamp,
    cudaAddressModeMirror,
    cudaAddressModeBorder
} cudaTextureAddressMode;

typedef enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear } cudaTextureFilterMode;
typedef enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat } cudaTextureReadMode;

typedef enum cudaSurfaceBoundaryMode {
    cudaBoundaryModeZero,
    cudaBoundaryModeClamp,
    cudaBoundaryModeTrap
} cudaSurfaceBoundaryMode;

typedef struct cudaResourceDesc {
    cudaResourceType resType;
    union {
        struct {
            cudaArray_t array;
        } array;
        struct {
            cudaMipmappedArray_t mipmap;
        } mipmap;
        struct {
            void *devPtr;
            cudaChannelFormatDesc desc;
            size_t sizeInBytes;
        } linear;
        struct {
            void *devPtr;
            cudaChannelFormatDesc desc;
            size_t width, height, pitchInBytes;
        } pitch2D;
    } res;
} cudaResourceDesc;

typedef struct cudaTextureDesc {
    cudaTextureAddressMode addressMode[3];
    cudaTextureFilterMode filterMode;
    cudaTextureReadMode readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy;
    cudaTextureFilterMode mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
} cudaTextureDesc;

// Views are lacking, so the only one that can be passed is null.
typedef struct cudaResourceViewDesc cudaResourceViewDesc;

// The levels of a mipmap have one each, the largest first.
struct __isokern_image {
    char *texels;
    size_t pitch;
    // At least 1 each. The last is the number of layers if there are any.
    int size[3];
    int channels, channel_bytes, kind;
    // What a read divides an integer by, or 0 to leave it as it is.
    float divisor;
    int modes[3];
    int is_normalized, is_filtered;
    unsigned border[4];
    int are_levels_filtered;
    float level_bias, first_level, last_level;
};

// As the program gave them.
// Its layout is fixed: see records.h.
struct __isokern_image_source {
    cudaResourceDesc resource;
    cudaTextureDesc sampling;
};

__ISOKERN_API __isokern_describe_memory(struct __isokern_image *image, void *start, size_t pitch, cudaExtent extent,
                                        const cudaChannelFormatDesc *format) {
    size_t texel = __isokern_texel_bytes(format);
    __ISOKERN_REQUIRE(texel, cudaErrorInvalidChannelDescriptor);
    memset(image, 0, sizeof *image);
    image->texels = (char *)start;
    image->pitch = pitch;
    image->size[0] = (int)extent.width;
    image->size[1] = (int)__isokern_at_least_1(extent.height);
    image->size[2] = (int)__isokern_at_least_1(extent.depth);
    image->channel_bytes = format->x / 8;
    image->channels = (int)texel / image->channel_bytes;
    image->kind = format->f;
    return cudaSuccess;
}

__ISOKERN_API __isokern_describe_array(struct __isokern_image *image, cudaArray_const_t array) {
    __ISOKERN_HANDLE(array, array);
    return __isokern_describe_memory(image, array->__memory.ptr, array->__memory.pitch, array->__extent, &array->__format);
}

__ISOKERN_API __isokern_check_texels(const void *start, size_t bytes) {
    struct isokernRtAllocation found;
    __ISOKERN_TRY(isokernRtFindAllocation(start, &found));
    size_t offset = (uintptr_t)start - (uintptr_t)found.start;
    __ISOKERN_VALID(found.kind != cudaMemoryTypeUnregistered && __isokern_is_within(offset, bytes, found.bytes));
    __ISOKERN_VALID(offset % __ISOKERN_TEXTURE_ALIGNMENT == 0 || (uintptr_t)start % __ISOKERN_TEXTURE_ALIGNMENT == 0);
    return cudaSuccess;
}

__ISOKERN_API __isokern_describe_resource(struct __isokern_image *images, unsigned *count, const cudaResourceDesc *resource) {
    *count = 1;
    switch (resource->resType) {
    case cudaResourceTypeArray: return __isokern_describe_array(images, resource->res.array.array);
    case cudaResourceTypeMipmappedArray: {
        cudaMipmappedArray_t mipmap = resource->res.mipmap.mipmap;
        __ISOKERN_HANDLE(mipmap, mipmap);
        *count = mipmap->__count;
        for (unsigned level = 0; level < *count; level++)
            __ISOKERN_TRY(__isokern_describe_array(&images[level], mipmap->__levels[level]));
        return cudaSuccess;
    }
    case cudaResourceTypeLinear: {
        size_t bytes = resource->res.linear.sizeInBytes;
        size_t width = bytes / __isokern_at_least_1(__isokern_texel_bytes(&resource->res.linear.desc));
        __ISOKERN_TRY(__isokern_describe_memory(images, resource->res.linear.devPtr, bytes, make_cudaExtent(width, 1, 1),
                                                &resource->res.linear.desc));
        __ISOKERN_VALID(width && width <= __ISOKERN_MAX_LINEAR_TEXELS);
        return __isokern_check_texels(images->texels, bytes);
    }
    case cudaResourceTypePitch2D: {
        cudaExtent extent = {resource->res.pitch2D.width, resource->res.pitch2D.height, 0};
        size_t pitch = resource->res.pitch2D.pitchInBytes;
        size_t row = extent.width * __isokern_texel_bytes(&resource->res.pitch2D.desc);
        __ISOKERN_TRY(__isokern_describe_memory(images, resource->res.pitch2D.devPtr, pitch, extent, &resource->res.pitch2D.desc));
        __ISOKERN_VALID(extent.height && __isokern_is_array_shape(extent, 0));
        __ISOKERN_VALID(row <= pitch && pitch <= __ISOKERN_MAX_PITCH && pitch % __ISOKERN_TEXTURE_PITCH_ALIGNMENT == 0);
        return __isokern_check_texels(images->texels, pitch * (extent.height - 1) + row);
    }
    }
    return (cudaError_t)isokernRtFail(cudaErrorInvalidValue);
}

static inline float __isokern_clamp_level(float level, unsigned count) {
    return level > (float)(count - 1) ? (float)(count - 1) : level > 0 ? level : 0;
}

__ISOKERN_API __isokern_describe_sampling(struct __isokern_image *image, unsigned levels, cudaResourceType type,
                                          const cudaTextureDesc *sampling) {
    __ISOKERN_VALID((unsigned)(sampling->filterMode | sampling->mipmapFilterMode) <= cudaFilterModeLinear &&
                    (unsigned)sampling->readMode <= cudaReadModeNormalizedFloat);
    __ISOKERN_VALID(sampling->normalizedCoords || type != cudaResourceTypeMipmappedArray);
    __ISOKERN_REQUIRE(!sampling->sRGB && !sampling->seamlessCubemap, cudaErrorNotSupported);
    int is_float = image->kind == cudaChannelFormatKindFloat;
    if (sampling->readMode == cudaReadModeNormalizedFloat && !is_float && image->channel_bytes < 4)
        image->divisor = (float)((1 << (8 * image->channel_bytes - (image->kind == cudaChannelFormatKindSigned))) - 1);
    // Linear memory is only ever read a texel at a time.
    if (type == cudaResourceTypeLinear) return cudaSuccess;

    image->is_normalized = sampling->normalizedCoords != 0;
    image->is_filtered = sampling->filterMode == cudaFilterModeLinear;
    image->are_levels_filtered = levels > 1 && sampling->mipmapFilterMode == cudaFilterModeLinear;
    __ISOKERN_REQUIRE(is_float || image->divisor > 0 || !(image->is_filtered || image->are_levels_filtered),
                      cudaErrorInvalidFilterSetting);
    for (int axis = 0; axis < 3; axis++) {
        cudaTextureAddressMode mode = sampling->addressMode[axis];
        __ISOKERN_VALID((unsigned)mode <= cudaAddressModeBorder);
        // Only normalised coordinates repeat.
        image->modes[axis] = image->is_normalized || mode == cudaAddressModeBorder ? mode : cudaAddressModeClamp;
    }
    memcpy(image->border, sampling->borderColor, sizeof image->border);
    image->level_bias = sampling->mipmapLevelBias;
    image->first_level = __isokern_clamp_level(sampling->minMipmapLevelClamp, levels);
    image->last_level = __isokern_clamp_level(sampling->maxMipmapLevelClamp, levels);
    return cudaSuccess;
}

// On a stream of its own, so that making an object neither waits for the program's streams nor orders them.
__ISOKERN_API __isokern_upload_aside(void *to, const void *from, size_t bytes) {
    cudaStream_t stream;
    __ISOKERN_TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    cudaError_t status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream);
    if (!status) status = cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    return status;
}

__ISOKERN_API __isokern_publish(unsigned long long *object, int kind, const struct __isokern_image *images, unsigned count,
                                const struct __isokern_image_source *source) {
    uint64_t can_follow;
    void *start;
    int device;
    __ISOKERN_TRY(isokernRtGetDevice(&device));
    __ISOKERN_TRY(isokernRtDeviceFact(device, isokernRtStoredPointers, &can_follow));
    __ISOKERN_REQUIRE(can_follow, cudaErrorNotSupported);
    __ISOKERN_TRY(cudaMalloc(&start, count * sizeof *images));
    cudaError_t status = __isokern_upload_aside(start, images, count * sizeof *images);
    if (!status && !__isokern_remember(kind, device, (uintptr_t)start, 1, source, sizeof *source, NULL))
        status = (cudaError_t)isokernRtFail(cudaErrorMemoryAllocation);
    if (status) cudaFree(start);
    else *object = (uintptr_t)start;
    return status;
}

__ISOKERN_API __isokern_withdraw(unsigned long long object, int kind) {
    __ISOKERN_VALID(!object || __isokern_forget(kind, (uintptr_t)object));
    return cudaFree((void *)(uintptr_t)object);
}

__ISOKERN_API __isokern_source_of(cudaResourceDesc *resource, cudaTextureDesc *sampling, unsigned long long object, int kind) {
    const struct __isokern_image_source *source = (struct __isokern_image_source *)__isokern_recall(kind, (uintptr_t)object);
    __ISOKERN_VALID(source && (resource || sampling));
    if (resource) *resource = source->resource;
    if (sampling) *sampling = source->sampling;
    return cudaSuccess;
}

__ISOKERN_API cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *resource,
                                      const cudaTextureDesc *sampling, const cudaResourceViewDesc *view) {
    struct __isokern_image images[__ISOKERN_MAX_LEVELS];
    unsigned count;
    __ISOKERN_VALID(texture && resource && sampling);
    __ISOKERN_REQUIRE(!view, cudaErrorNotSupported);
    __ISOKERN_TRY(__isokern_describe_resource(images, &count, resource));
    for (unsigned level = 0; level < count; level++)
        __ISOKERN_TRY(__isokern_describe_sampling(&images[level], count, resource->resType, sampling));
    struct __isokern_image_source source = {*resource, *sampling};
    return __isokern_publish(texture, __isokern_texture_record, images, count, &source);
}

__ISOKERN_API cudaDestroyTextureObject(cudaTextureObject_t texture) {
    return __isokern_withdraw(texture, __isokern_texture_record);
}

__ISOKERN_API cudaGetTextureObjectResourceDesc(cudaResourceDesc *resource, cudaTextureObject_t texture) {
    return __isokern_source_of(resource, NULL, texture, __isokern_texture_record);
}

__ISOKERN_API cudaGetTextureObjectTextureDesc(cudaTextureDesc *sampling, cudaTextureObject_t texture) {
    return __isokern_source_of(NULL, sampling, texture, __isokern_texture_record);
}

__ISOKERN_API cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const cudaResourceDesc *resource) {
    struct __isokern_image image;
    struct __isokern_image_source source;
    __ISOKERN_VALID(surface && resource && resource->resType == cudaResourceTypeArray);
    __ISOKERN_TRY(__isokern_describe_array(&image, resource->res.array.array));
    memset(&source, 0, sizeof source);
    source.resource = *resource;
    return __isokern_publish(surface, __isokern_surface_record, &image, 1, &source);
}

__ISOKERN_API cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
    return __isokern_withdraw(surface, __isokern_surface_record);
}

__ISOKERN_API cudaGetSurfaceObjectResourceDesc(cudaResourceDesc *resource, cudaSurfaceObject_t surface) {
    return __isokern_source_of(resource, NULL, surface, __isokern_surface_record);
}
