// Graphs, their edges, and the executables that are made from them.
#pragma once

#include "streams.h"

typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphNode_st *cudaGraphNode_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;

typedef enum cudaGraphInstantiateFlags {
    cudaGraphInstantiateFlagAutoFreeOnLaunch = 1,
    cudaGraphInstantiateFlagUpload = 2,
    cudaGraphInstantiateFlagDeviceLaunch = 4,
    cudaGraphInstantiateFlagUseNodePriority = 8
} cudaGraphInstantiateFlags;

typedef enum cudaGraphExecUpdateResult {
    cudaGraphExecUpdateSuccess,
    cudaGraphExecUpdateError,
    cudaGraphExecUpdateErrorTopologyChanged,
    cudaGraphExecUpdateErrorNodeTypeChanged,
    cudaGraphExecUpdateErrorFunctionChanged,
    cudaGraphExecUpdateErrorParametersChanged,
    cudaGraphExecUpdateErrorNotSupported,
    cudaGraphExecUpdateErrorUnsupportedFunctionChange,
    cudaGraphExecUpdateErrorAttributesChanged
} cudaGraphExecUpdateResult;

typedef struct cudaGraphExecUpdateResultInfo {
    cudaGraphExecUpdateResult result;
    cudaGraphNode_t errorNode, errorFromNode;
} cudaGraphExecUpdateResultInfo;

__ISOKERN_API cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
    __ISOKERN_VALID(flags == 0);
    return (cudaError_t)isokernRtGraphCreate((void **)graph);
}

__ISOKERN_API cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph) {
    return (cudaError_t)isokernRtGraphClone((void **)clone, graph);
}

__ISOKERN_API cudaGraphDestroy(cudaGraph_t graph) { return (cudaError_t)isokernRtGraphDestroy(graph); }
__ISOKERN_API cudaGraphDestroyNode(cudaGraphNode_t node) { return (cudaError_t)isokernRtNodeDestroy(node); }

__ISOKERN_API cudaGraphNodeFindInClone(cudaGraphNode_t *found, cudaGraphNode_t original, cudaGraph_t clone) {
    return (cudaError_t)isokernRtNodeFindClone((void **)found, original, clone);
}

__ISOKERN_API cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                       size_t count) {
    return (cudaError_t)isokernRtGraphConnect(graph, (void *const *)from, (void *const *)to, count, 1);
}

__ISOKERN_API cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                          size_t count) {
    return (cudaError_t)isokernRtGraphConnect(graph, (void *const *)from, (void *const *)to, count, 0);
}

#define __ISOKERN_NODE_LIST(name, type, which)                                                     \
    __ISOKERN_API name(type owner, cudaGraphNode_t *nodes, size_t *count) {                        \
        return (cudaError_t)isokernRtGraphList(owner, which, (void **)nodes, count);               \
    }
__ISOKERN_NODE_LIST(cudaGraphGetNodes, cudaGraph_t, isokernRtNodes)
__ISOKERN_NODE_LIST(cudaGraphGetRootNodes, cudaGraph_t, isokernRtRoots)
__ISOKERN_NODE_LIST(cudaGraphNodeGetDependencies, cudaGraphNode_t, isokernRtDependencies)
__ISOKERN_NODE_LIST(cudaGraphNodeGetDependentNodes, cudaGraphNode_t, isokernRtDependents)

__ISOKERN_API cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count) {
    __ISOKERN_VALID(count && !from == !to);
    size_t room = from ? *count : 0;
    __ISOKERN_TRY(isokernRtGraphList(graph, isokernRtEdgeStarts, (void **)from, &room));
    return (cudaError_t)isokernRtGraphList(graph, isokernRtEdgeEnds, (void **)to, count);
}

// No graph here allocates or has priorities, so the flags for those change nothing.
__ISOKERN_API cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                            unsigned long long flags __ISOKERN_DEFAULT(0)) {
    const unsigned long long harmless = cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUseNodePriority;
    __ISOKERN_REQUIRE(!(flags & cudaGraphInstantiateFlagDeviceLaunch), cudaErrorNotSupported);
    __ISOKERN_VALID(!(flags & ~harmless));
    return (cudaError_t)isokernRtExecutableCreate((void **)executable, graph);
}

__ISOKERN_API cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                   unsigned long long flags __ISOKERN_DEFAULT(0)) {
    return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

__ISOKERN_API __isokern_instantiate_with_log(cudaGraphExec_t *executable, cudaGraph_t graph, cudaGraphNode_t *culprit,
                                             char *log, size_t room) {
    if (culprit) *culprit = NULL;
    if (log && room) *log = 0;
    return cudaGraphInstantiateWithFlags(executable, graph, 0);
}

__ISOKERN_API cudaGraphExecDestroy(cudaGraphExec_t executable) {
    return (cudaError_t)isokernRtExecutableDestroy(executable);
}

__ISOKERN_API cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    return (cudaError_t)isokernRtExecutableLaunch(executable, __isokern_stream(stream), 1);
}

__ISOKERN_API cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
    return (cudaError_t)isokernRtExecutableLaunch(executable, __isokern_stream(stream), 0);
}

__ISOKERN_API __isokern_update(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphNode_t *culprit,
                               cudaGraphExecUpdateResult *result) {
    return (cudaError_t)isokernRtExecutableUpdate(executable, graph, (int *)result, (void **)culprit);
}

__ISOKERN_API cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *info) {
    __ISOKERN_VALID(info);
    info->errorNode = info->errorFromNode = NULL;
    return __isokern_update(executable, graph, &info->errorNode, &info->result);
}

__ISOKERN_API cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned is_enabled) {
    int now;
    return (cudaError_t)isokernRtExecutableEnable(executable, node, is_enabled != 0, &now);
}

__ISOKERN_API cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned *is_enabled) {
    return (cudaError_t)isokernRtExecutableEnable(executable, node, -1, (int *)is_enabled);
}

#ifdef __cplusplus
__ISOKERN_API cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, cudaGraphNode_t *culprit, char *log,
                                   size_t room) {
    return __isokern_instantiate_with_log(executable, graph, culprit, log, room);
}

__ISOKERN_API cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphNode_t *culprit,
                                  cudaGraphExecUpdateResult *result) {
    return __isokern_update(executable, graph, culprit, result);
}
#endif
