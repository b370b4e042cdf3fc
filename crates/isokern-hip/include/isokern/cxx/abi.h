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
// Unlike that, it can be captured. It does not run after an error.
int isokernRtStreamHostFunction(void *stream, void (*function)(void *data), void *data);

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
// A grid of more than `resident` blocks is refused.
int isokernRtLaunchCooperative(const void *kernel, const unsigned grid[3], const unsigned block[3],
                               void **arguments, size_t shared_bytes, void *stream, uint64_t resident);

// A saved module. Its functions serve wherever a kernel's address does.
int isokernRtModuleLoad(void **module, const char *path);
int isokernRtModuleLoadData(void **module, const void *bytes);
int isokernRtModuleUnload(void *module);
int isokernRtModuleFunction(void **function, void *module, const char *name);
// Either result may be null.
int isokernRtModuleGlobal(void **pointer, size_t *bytes, void *module, const char *name);
// `sizes` are the grid's and then the block's. `extra` ends as either HIP's or CUDA's does.
int isokernRtModuleLaunch(void *function, const unsigned sizes[6], size_t shared_bytes, void *stream,
                          void **arguments, void **extra);

// What a graph's node does. `kind` is a cudaGraphNodeType, and the fields that it does not use are 0.
struct isokernRtOperation {
    int kind, direction;
    const void *kernel;
    unsigned grid[3], block[3];
    size_t shared_bytes;
    void **arguments, **extra;
    struct isokernRtRows to, from;
    uint64_t extent[3];
    unsigned value, element_bytes;
    void (*function)(void *data);
    void *data, *child;
};

enum isokernRtList {
    // Of a graph. The two ends of its edges come in the same order.
    isokernRtNodes = 0,
    isokernRtRoots = 1,
    isokernRtEdgeStarts = 2,
    isokernRtEdgeEnds = 3,
    // Of a node.
    isokernRtDependencies = 4,
    isokernRtDependents = 5
};

int isokernRtGraphCreate(void **graph);
int isokernRtGraphClone(void **clone, void *graph);
int isokernRtGraphDestroy(void *graph);
// A kernel's arguments and a child graph are copied.
int isokernRtGraphAdd(void **node, void *graph, void *const *after, size_t count,
                      const struct isokernRtOperation *operation);
// Adds all of these edges or removes them, or else changes nothing.
int isokernRtGraphConnect(void *graph, void *const *from, void *const *to, size_t count, int is_wanted);
// As cudaGraphGetNodes does.
int isokernRtGraphList(void *owner, int which, void **nodes, size_t *count);
// A kernel's arguments last until the node has changed and is asked again, or is destroyed.
int isokernRtNodeGet(void *node, struct isokernRtOperation *operation);
int isokernRtNodeSet(void *node, const struct isokernRtOperation *operation);
int isokernRtNodeDestroy(void *node);
int isokernRtNodeFindClone(void **found, void *original, void *clone);

int isokernRtExecutableCreate(void **executable, void *graph);
int isokernRtExecutableDestroy(void *executable);
// Unless it `runs`, it is only checked.
int isokernRtExecutableLaunch(void *executable, void *stream, int runs);
// `result` is a cudaGraphExecUpdateResult. `culprit` may be null.
int isokernRtExecutableUpdate(void *executable, void *graph, int *result, void **culprit);
int isokernRtExecutableSet(void *executable, void *node, const struct isokernRtOperation *operation);
// A negative `wanted` only asks.
int isokernRtExecutableEnable(void *executable, void *node, int wanted, int *is_enabled);

struct isokernRtCapture {
    // A cudaStreamCaptureStatus.
    int status;
    void *graph;
    // What the stream's next node will come after. The list lasts until the stream is next used.
    void *const *tails;
    size_t count;
};
// A mode is a cudaStreamCaptureMode.
int isokernRtCaptureBegin(void *stream, int mode);
int isokernRtCaptureEnd(void *stream, void **graph);
int isokernRtCaptureFacts(void *stream, struct isokernRtCapture *facts);
int isokernRtCaptureFollow(void *stream, void *const *nodes, size_t count, int replaces);
int isokernRtCaptureSwapMode(int mode, int *old);

#ifdef __cplusplus
}
#endif
