// Stream-ordered allocation. A pool holds no memory back, so it is only a device, a limit and some hints.
#pragma once

#include "allocation.h"

typedef enum cudaMemPoolAttr {
    cudaMemPoolReuseFollowEventDependencies = 1,
    cudaMemPoolReuseAllowOpportunistic,
    cudaMemPoolReuseAllowInternalDependencies,
    cudaMemPoolAttrReleaseThreshold,
    cudaMemPoolAttrReservedMemCurrent,
    cudaMemPoolAttrReservedMemHigh,
    cudaMemPoolAttrUsedMemCurrent,
    cudaMemPoolAttrUsedMemHigh
} cudaMemPoolAttr;

typedef enum cudaMemAllocationType { cudaMemAllocationTypeInvalid, cudaMemAllocationTypePinned } cudaMemAllocationType;

typedef enum cudaMemAllocationHandleType {
    cudaMemHandleTypeNone,
    cudaMemHandleTypePosixFileDescriptor
} cudaMemAllocationHandleType;

typedef struct cudaMemPoolProps {
    cudaMemAllocationType allocType;
    cudaMemAllocationHandleType handleTypes;
    cudaMemLocation location;
    void *win32SecurityAttributes;
    size_t maxSize;
} cudaMemPoolProps;

typedef struct CUmemPoolHandle_st *cudaMemPool_t;

// Its layout is fixed: see records.h.
struct __isokern_pool {
    // What the library counts its use under. Unlike a handle, it is never used again.
    uint64_t number;
    uint64_t limit, threshold;
    int reuses[3];
    // A default pool holds its device's current one, or null for itself.
    cudaMemPool_t current;
};

// Weak, so that all of a program's files share it.
__attribute__((weak, visibility("default"))) uint64_t __isokern_pools_made;

// A handle is its record's key. That of a device's default pool is 1 more than the device.
__ISOKERN_API __isokern_make_pool(cudaMemPool_t *pool, int device, int is_default, size_t limit) {
    uint64_t number = is_default ? 0 : __atomic_add_fetch(&__isokern_pools_made, 1, __ATOMIC_RELAXED);
    struct __isokern_pool fresh = {number, limit ? limit : UINT64_MAX, 0, {1, 1, 1}, NULL};
    __ISOKERN_VALID(pool);
    __ISOKERN_TRY(__isokern_check_device(device));
    void *kept = __isokern_remember(__isokern_pool_record, device, (uintptr_t)device + 1, is_default ? 1 : 0, &fresh,
                                    sizeof fresh, NULL);
    __ISOKERN_REQUIRE(kept, cudaErrorMemoryAllocation);
    *pool = (cudaMemPool_t)__isokern_record_of(kept)->key;
    return cudaSuccess;
}

static inline struct __isokern_pool *__isokern_find_pool(cudaMemPool_t pool) {
    return (struct __isokern_pool *)__isokern_recall(__isokern_pool_record, (uintptr_t)pool);
}

__ISOKERN_API cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) { return __isokern_make_pool(pool, device, 1, 0); }

__ISOKERN_API cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    __ISOKERN_TRY(cudaDeviceGetDefaultMemPool(pool, device));
    cudaMemPool_t current = __atomic_load_n(&__isokern_find_pool(*pool)->current, __ATOMIC_RELAXED);
    if (current) *pool = current;
    return cudaSuccess;
}

__ISOKERN_API cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
    struct __isokern_pool *found = __isokern_find_pool(pool);
    cudaMemPool_t first;
    __ISOKERN_TRY(cudaDeviceGetDefaultMemPool(&first, device));
    __ISOKERN_VALID(found && __isokern_record_of(found)->device == device);
    __atomic_store_n(&__isokern_find_pool(first)->current, pool, __ATOMIC_RELAXED);
    return cudaSuccess;
}

__ISOKERN_API cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
    __ISOKERN_VALID(properties && properties->allocType == cudaMemAllocationTypePinned);
    __ISOKERN_VALID(properties->location.type == cudaMemLocationTypeDevice);
    __ISOKERN_REQUIRE(!properties->handleTypes, cudaErrorNotSupported);
    return __isokern_make_pool(pool, properties->location.id, 0, properties->maxSize);
}

// What was allocated from it stays until it is freed.
__ISOKERN_API cudaMemPoolDestroy(cudaMemPool_t pool) {
    struct __isokern_pool *found = __isokern_find_pool(pool);
    cudaMemPool_t first, expected = pool;
    // A default pool cannot be destroyed.
    __ISOKERN_VALID(found && found->number);
    __ISOKERN_TRY(cudaDeviceGetDefaultMemPool(&first, __isokern_record_of(found)->device));
    __atomic_compare_exchange_n(&__isokern_find_pool(first)->current, &expected, first, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    __ISOKERN_VALID(__isokern_forget(__isokern_pool_record, (uintptr_t)pool));
    return cudaSuccess;
}

__ISOKERN_API cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) {
    (void)bytes;
    __ISOKERN_VALID(__isokern_find_pool(pool));
    return cudaSuccess;
}

// All that is reserved is in use, so the two kinds of figure are the same.
__ISOKERN_API __isokern_pool_use(const struct __isokern_pool *pool, cudaMemPoolAttr attribute, uint64_t *value, int is_write) {
    int is_most = attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
    struct isokernRtPoolBytes use;
    __ISOKERN_VALID(!is_write || (is_most && *value == 0));
    __ISOKERN_TRY(isokernRtPoolUse(__isokern_record_of(pool)->device, pool->number, is_write, &use));
    if (!is_write) *value = is_most ? use.most_bytes : use.bytes;
    return cudaSuccess;
}

__ISOKERN_API __isokern_pool_attribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value, int is_write) {
    struct __isokern_pool *found = __isokern_find_pool(pool);
    __ISOKERN_VALID(found && value && attribute >= 1 && attribute <= cudaMemPoolAttrUsedMemHigh);
    if (attribute > cudaMemPoolAttrReleaseThreshold) return __isokern_pool_use(found, attribute, (uint64_t *)value, is_write);
    int is_threshold = attribute == cudaMemPoolAttrReleaseThreshold;
    void *kept = is_threshold ? (void *)&found->threshold : (void *)&found->reuses[attribute - 1];
    __isokern_lock_records();
    memcpy(is_write ? kept : value, is_write ? value : kept, is_threshold ? sizeof(uint64_t) : sizeof(int));
    __isokern_unlock_records();
    return cudaSuccess;
}

__ISOKERN_API cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    return __isokern_pool_attribute(pool, attribute, value, 1);
}

__ISOKERN_API cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    return __isokern_pool_attribute(pool, attribute, value, 0);
}

__ISOKERN_API cudaMallocFromPoolAsync(void **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    struct __isokern_pool *found = __isokern_find_pool(pool);
    __ISOKERN_VALID(found);
    return (cudaError_t)isokernRtAllocateAsync(pointer, bytes, __isokern_record_of(found)->device, found->number,
                                               found->limit, __isokern_stream(stream));
}

__ISOKERN_API cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) {
    cudaMemPool_t pool;
    int device;
    __ISOKERN_TRY(cudaStreamGetDevice(stream, &device));
    __ISOKERN_TRY(cudaDeviceGetMemPool(&pool, device));
    return cudaMallocFromPoolAsync(pointer, bytes, pool, stream);
}

__ISOKERN_API cudaFreeAsync(void *pointer, cudaStream_t stream) {
    return (cudaError_t)isokernRtFreeAsync(pointer, __isokern_stream(stream));
}

#ifdef __cplusplus
template <class _Tp> __ISOKERN_API cudaMallocAsync(_Tp **pointer, size_t bytes, cudaStream_t stream) {
    return cudaMallocAsync((void **)pointer, bytes, stream);
}

template <class _Tp> __ISOKERN_API cudaMallocAsync(_Tp **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return cudaMallocFromPoolAsync((void **)pointer, bytes, pool, stream);
}

template <class _Tp>
__ISOKERN_API cudaMallocFromPoolAsync(_Tp **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return cudaMallocFromPoolAsync((void **)pointer, bytes, pool, stream);
}
#endif
