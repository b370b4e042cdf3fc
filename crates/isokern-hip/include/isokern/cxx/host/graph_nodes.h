// The kinds of node in a graph, and their parameters.
#pragma once

#include "../vector_types.h"
#include "array_copies.h"
#include "graphs.h"

typedef enum cudaGraphNodeType {
    cudaGraphNodeTypeKernel,
    cudaGraphNodeTypeMemcpy,
    cudaGraphNodeTypeMemset,
    cudaGraphNodeTypeHost,
    cudaGraphNodeTypeGraph,
    cudaGraphNodeTypeEmpty,
    cudaGraphNodeTypeWaitEvent,
    cudaGraphNodeTypeEventRecord,
    cudaGraphNodeTypeMemAlloc = 10,
    cudaGraphNodeTypeMemFree
} cudaGraphNodeType;

typedef struct cudaKernelNodeParams {
    void *func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
} cudaKernelNodeParams;

typedef struct cudaMemsetParams {
    void *dst;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
} cudaMemsetParams;

typedef struct cudaHostNodeParams {
    cudaHostFn_t fn;
    void *userData;
} cudaHostNodeParams;

static inline struct isokernRtOperation __isokern_blank_node(cudaGraphNodeType kind) {
    struct isokernRtOperation blank;
    memset(&blank, 0, sizeof blank);
    blank.kind = kind;
    return blank;
}

__ISOKERN_API __isokern_describe_kernel(struct isokernRtOperation *node, const cudaKernelNodeParams *given) {
    const dim3 grid = given->gridDim, block = given->blockDim;
    const unsigned blocks[3] = {grid.x, grid.y, grid.z}, threads[3] = {block.x, block.y, block.z};
    memcpy(node->grid, blocks, sizeof blocks);
    memcpy(node->block, threads, sizeof threads);
    node->kernel = given->func;
    node->shared_bytes = given->sharedMemBytes;
    node->arguments = given->kernelParams;
    node->extra = given->extra;
    return cudaSuccess;
}

__ISOKERN_API __isokern_describe_fill(struct isokernRtOperation *node, const cudaMemsetParams *given) {
    size_t bytes;
    __ISOKERN_VALID(!__builtin_mul_overflow(given->width, (size_t)given->elementSize, &bytes));
    __ISOKERN_VALID(__isokern_pitch_fits(given->pitch, bytes, given->height));
    node->to = __isokern_rows(given->dst, given->pitch, bytes, given->height);
    node->extent[0] = bytes;
    node->extent[1] = given->height;
    node->extent[2] = 1;
    node->value = given->value;
    node->element_bytes = given->elementSize;
    return cudaSuccess;
}

__ISOKERN_API __isokern_describe_host(struct isokernRtOperation *node, const cudaHostNodeParams *given) {
    node->function = given->fn;
    node->data = given->userData;
    return cudaSuccess;
}

#define __ISOKERN_DESCRIBED(kind, describe)                                                        \
    struct isokernRtOperation operation = __isokern_blank_node(kind);                              \
    __ISOKERN_VALID(given);                                                                        \
    __ISOKERN_TRY(describe(&operation, given))

// The calls that add a node of one kind, change it, and change it in an executable.
#define __ISOKERN_NODE_CALLS(kind, type, describe, add, set, set_executable)                       \
    __ISOKERN_API add(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count, \
                      const type *given) {                                                         \
        __ISOKERN_DESCRIBED(kind, describe);                                                       \
        return (cudaError_t)isokernRtGraphAdd((void **)node, graph, (void *const *)after, count, &operation); \
    }                                                                                              \
    __ISOKERN_API set(cudaGraphNode_t node, const type *given) {                                   \
        __ISOKERN_DESCRIBED(kind, describe);                                                       \
        return (cudaError_t)isokernRtNodeSet(node, &operation);                                    \
    }                                                                                              \
    __ISOKERN_API set_executable(cudaGraphExec_t executable, cudaGraphNode_t node, const type *given) { \
        __ISOKERN_DESCRIBED(kind, describe);                                                       \
        return (cudaError_t)isokernRtExecutableSet(executable, node, &operation);                  \
    }
__ISOKERN_NODE_CALLS(cudaGraphNodeTypeKernel, cudaKernelNodeParams, __isokern_describe_kernel,
                     cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams, cudaGraphExecKernelNodeSetParams)
__ISOKERN_NODE_CALLS(cudaGraphNodeTypeMemcpy, cudaMemcpy3DParms, __isokern_describe_3d,
                     cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams, cudaGraphExecMemcpyNodeSetParams)
__ISOKERN_NODE_CALLS(cudaGraphNodeTypeMemset, cudaMemsetParams, __isokern_describe_fill,
                     cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams, cudaGraphExecMemsetNodeSetParams)
__ISOKERN_NODE_CALLS(cudaGraphNodeTypeHost, cudaHostNodeParams, __isokern_describe_host,
                     cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams)

static inline cudaMemcpy3DParms __isokern_one_row(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    cudaMemcpy3DParms copy;
    memset(&copy, 0, sizeof copy);
    copy.dstPtr = make_cudaPitchedPtr(to, bytes, bytes, 1);
    copy.srcPtr = make_cudaPitchedPtr((void *)from, bytes, bytes, 1);
    copy.extent = make_cudaExtent(bytes, 1, 1);
    copy.kind = kind;
    return copy;
}

__ISOKERN_API cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                       size_t count, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    cudaMemcpy3DParms copy = __isokern_one_row(to, from, bytes, kind);
    return cudaGraphAddMemcpyNode(node, graph, after, count, &copy);
}

__ISOKERN_API cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *to, const void *from, size_t bytes,
                                             cudaMemcpyKind kind) {
    cudaMemcpy3DParms copy = __isokern_one_row(to, from, bytes, kind);
    return cudaGraphMemcpyNodeSetParams(node, &copy);
}

__ISOKERN_API cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void *to,
                                                 const void *from, size_t bytes, cudaMemcpyKind kind) {
    cudaMemcpy3DParms copy = __isokern_one_row(to, from, bytes, kind);
    return cudaGraphExecMemcpyNodeSetParams(executable, node, &copy);
}

__ISOKERN_API cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count) {
    struct isokernRtOperation operation = __isokern_blank_node(cudaGraphNodeTypeEmpty);
    return (cudaError_t)isokernRtGraphAdd((void **)node, graph, (void *const *)after, count, &operation);
}

__ISOKERN_API cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                         size_t count, cudaGraph_t child) {
    struct isokernRtOperation operation = __isokern_blank_node(cudaGraphNodeTypeGraph);
    operation.child = child;
    return (cudaError_t)isokernRtGraphAdd((void **)node, graph, (void *const *)after, count, &operation);
}

__ISOKERN_API cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType *kind) {
    struct isokernRtOperation found;
    __ISOKERN_VALID(kind);
    __ISOKERN_TRY(isokernRtNodeGet(node, &found));
    *kind = (cudaGraphNodeType)found.kind;
    return cudaSuccess;
}

#define __ISOKERN_FIND_NODE(wanted)                                                                \
    struct isokernRtOperation found;                                                               \
    __ISOKERN_TRY(isokernRtNodeGet(node, &found));                                                 \
    __ISOKERN_VALID(result && found.kind == wanted)

__ISOKERN_API cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams *result) {
    __ISOKERN_FIND_NODE(cudaGraphNodeTypeKernel);
    const dim3 grid = {found.grid[0], found.grid[1], found.grid[2]}, block = {found.block[0], found.block[1], found.block[2]};
    const cudaKernelNodeParams kernel = {(void *)found.kernel, grid, block, (unsigned)found.shared_bytes, found.arguments, NULL};
    *result = kernel;
    return cudaSuccess;
}

static inline cudaPitchedPtr __isokern_pitched(struct isokernRtRows rows, size_t width) {
    return make_cudaPitchedPtr(rows.start, rows.pitch[0], width, rows.pitch[0] ? rows.pitch[1] / rows.pitch[0] : 0);
}

// It gives the same copy, but with positions and arrays as plain pointers.
__ISOKERN_API cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms *result) {
    __ISOKERN_FIND_NODE(cudaGraphNodeTypeMemcpy);
    memset(result, 0, sizeof *result);
    result->dstPtr = __isokern_pitched(found.to, found.extent[0]);
    result->srcPtr = __isokern_pitched(found.from, found.extent[0]);
    result->extent = make_cudaExtent(found.extent[0], found.extent[1], found.extent[2]);
    result->kind = (cudaMemcpyKind)found.direction;
    return cudaSuccess;
}

// A captured fill of several layers has no such parameters.
__ISOKERN_API cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams *result) {
    __ISOKERN_FIND_NODE(cudaGraphNodeTypeMemset);
    __ISOKERN_REQUIRE(found.extent[2] <= 1, cudaErrorNotSupported);
    const cudaMemsetParams fill = {found.to.start, found.to.pitch[0], found.value, found.element_bytes,
                                   found.extent[0] / found.element_bytes, found.extent[1]};
    *result = fill;
    return cudaSuccess;
}

__ISOKERN_API cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams *result) {
    __ISOKERN_FIND_NODE(cudaGraphNodeTypeHost);
    result->fn = found.function;
    result->userData = found.data;
    return cudaSuccess;
}

__ISOKERN_API cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *result) {
    __ISOKERN_FIND_NODE(cudaGraphNodeTypeGraph);
    *result = (cudaGraph_t)found.child;
    return cudaSuccess;
}
