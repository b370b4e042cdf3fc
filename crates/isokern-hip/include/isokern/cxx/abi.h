// The functions of libisokern_c behind the HIP and CUDA calls. They are not for programs to call,
// but programs are built with them, so each keeps its meaning in every later release.
//
// Each gives a cudaError_t, and keeps a failure as the thread's last error. A null pointer for a
// result is cudaErrorInvalidValue. A stream of 0 or 1 is the legacy default stream, and 2 is the
// thread's own.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Keeps an error that a header has found. Success and cudaErrorNotReady are only given back.
int isokernRtFail(int error);
// Gives the device's sticky error if it has one, and otherwise the thread's last.
int isokernRtLastError(int clear);

enum isokernRtDeviceFact {
    isokernRtMemoryBytes = 0,
    isokernRtFreeBytes = 1,
    isokernRtComputeUnits = 2,
    isokernRtBlockThreads = 3,
    isokernRtBlockX = 4, // and then y and z
    isokernRtGridX = 7,  // and then y and z
    isokernRtSharedBytes = 10,
    // Whether kernels know managed and pinned memory by the host's addresses.
    isokernRtHostPointers = 11,
    // Whether a thread that spins lets all other started threads run.
    isokernRtProgress = 12,
    isokernRtDoubles = 13,
    isokernRtWideAtomics = 14,
    // Whether kernels can follow pointers that they find in memory.
    isokernRtStoredPointers = 15,
    // Whether the device's memory is the host's.
    isokernRtIntegrated = 16,
    // What isokernRtSetDeviceFlags was given.
    isokernRtDeviceFlags = 17,
    // Whether arithmetic keeps subnormal numbers.
    isokernRtFloatSubnormals = 18,
    isokernRtDoubleSubnormals = 19
};

int isokernRtDeviceCount(int *count);
int isokernRtGetDevice(int *device);
int isokernRtSetDevice(int device);
int isokernRtSetDeviceFlags(unsigned flags);
int isokernRtDeviceFact(int device, int fact, uint64_t *value);
// Writes at most `room` bytes, of which the last is 0.
int isokernRtDeviceName(int device, char *name, size_t room);
int isokernRtDeviceSynchronize(void);
int isokernRtDeviceReset(void);

// The kinds are those of cudaMemoryType: 1 is pinned, 2 the device's and 3 managed. 0 bytes give null.
int isokernRtAllocate(void **pointer, size_t bytes, int kind);
// `kinds` has the bit 1 << kind for each that the pointer may be. It waits for the device first,
// unless the memory came from a pool.
int isokernRtFree(void *pointer, unsigned kinds);
// A pool is any number, under which a device counts what is allocated. `limit` is the most for that.
int isokernRtAllocateAsync(void **pointer, size_t bytes, int device, uint64_t pool, uint64_t limit, void *stream);
int isokernRtFreeAsync(void *pointer, void *stream);

struct isokernRtPoolBytes {
    uint64_t bytes, most_bytes;
};
// `restart` forgets the most that there has been.
int isokernRtPoolUse(int device, uint64_t pool, int restart, struct isokernRtPoolBytes *found);

struct isokernRtAllocation {
    // 0 for ordinary memory, which has no other facts.
    int kind;
    int device;
    void *start;
    size_t bytes;
};
int isokernRtFindAllocation(const void *pointer, struct isokernRtAllocation *found);

// The first of some rows, and the bytes from one row to the next and from one layer to the next.
struct isokernRtRows {
    void *start;
    uint64_t pitch[2];
};
// An extent is the bytes in a row, the rows and the layers. `direction` is a cudaMemcpyKind.
int isokernRtCopy(const struct isokernRtRows *to, const struct isokernRtRows *from,
                  const uint64_t extent[3], int direction, void *stream, int is_async);
int isokernRtFill(const struct isokernRtRows *to, int byte, const uint64_t extent[3], void *stream,
                  int is_async);
// The current device's copy of a __device__, __constant__ or __managed__ variable.
int isokernRtFindSymbol(const void *symbol, void **pointer, size_t *bytes);

// The one flag is cudaStreamNonBlocking. The priority is only remembered.
int isokernRtStreamCreate(void **stream, unsigned flags, int priority);
int isokernRtStreamFacts(void *stream, unsigned *flags, int *priority, int *device);
int isokernRtStreamDestroy(void *stream);
int isokernRtStreamSynchronize(void *stream);
int isokernRtStreamQuery(void *stream);
int isokernRtStreamWaitEvent(void *stream, void *event);
// The function is given the stream as it was passed, and the device's sticky error.
int isokernRtStreamCall(void *stream, void (*function)(void *stream, int status, void *data), void *data);

// The flags are those of cudaEventCreateWithFlags.
int isokernRtEventCreate(void **event, unsigned flags);
int isokernRtEventDestroy(void *event);
int isokernRtEventRecord(void *event, void *stream);
int isokernRtEventSynchronize(void *event);
int isokernRtEventQuery(void *event);
int isokernRtEventElapsed(float *milliseconds, void *start, void *end);

enum isokernRtKernelFact {
    // Of its __shared__ variables.
    isokernRtKernelSharedBytes = 0,
    isokernRtKernelBlockThreads = 1,
    isokernRtKernelConstantBytes = 2,
    isokernRtKernelSyncsGrid = 3
};
int isokernRtKernelFact(const void *kernel, int fact, uint64_t *value);
int isokernRtLaunch(const void *kernel, const unsigned grid[3], const unsigned block[3],
                    void **arguments, size_t shared_bytes, void *stream);
// A grid of more than `resident` blocks is refused.
int isokernRtLaunchCooperative(const void *kernel, const unsigned grid[3], const unsigned block[3],
                               void **arguments, size_t shared_bytes, void *stream, uint64_t resident);

#ifdef __cplusplus
}
#endif
