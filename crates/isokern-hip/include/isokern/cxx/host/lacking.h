// Features that are lacking. Where a device may lack one and programs ask first, its calls give
// cudaErrorNotSupported. A use of any other is a compile error that names the feature.
#pragma once

#include "launch.h"

#define CUDA_IPC_HANDLE_SIZE 64
#define cudaIpcMemLazyEnablePeerAccess 1

typedef struct cudaIpcMemHandle_st {
    char reserved[CUDA_IPC_HANDLE_SIZE];
} cudaIpcMemHandle_t;

typedef struct cudaIpcEventHandle_st {
    char reserved[CUDA_IPC_HANDLE_SIZE];
} cudaIpcEventHandle_t;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define __ISOKERN_REFUSE { return (cudaError_t)isokernRtFail(cudaErrorNotSupported); }
__ISOKERN_API cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *pointer) __ISOKERN_REFUSE
__ISOKERN_API cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t handle, unsigned flags) __ISOKERN_REFUSE
__ISOKERN_API cudaIpcCloseMemHandle(void *pointer) __ISOKERN_REFUSE
__ISOKERN_API cudaIpcGetEventHandle(cudaIpcEventHandle_t *handle, cudaEvent_t event) __ISOKERN_REFUSE
__ISOKERN_API cudaIpcOpenEventHandle(cudaEvent_t *event, cudaIpcEventHandle_t handle) __ISOKERN_REFUSE
#pragma GCC diagnostic pop

// Other compilers, which only build host code, say that the names are undeclared.
#ifdef __clang__
#define __ISOKERN_LACKS(feature) __attribute__((unavailable("isokern does not support " feature)))
#define __ISOKERN_NO_NODES __ISOKERN_LACKS("graph nodes for events, allocations, symbols and conditions")
#define __ISOKERN_NO_GRAPH_EXTRAS __ISOKERN_LACKS("attributes, user objects and drawings of graphs")
#define __ISOKERN_NO_GRAPHICS __ISOKERN_LACKS("sharing memory with graphics APIs")
#define __ISOKERN_NO_REFERENCES __ISOKERN_LACKS("texture references; use a texture object")

// Calls with any arguments match, so that the error is only about the feature.
#ifdef __cplusplus
typedef cudaError_t __isokern_lacking_call(...);
#else
typedef cudaError_t __isokern_lacking_call(void *, ...);
#endif

__ISOKERN_NO_NODES __isokern_lacking_call cudaGraphAddEventRecordNode, cudaGraphAddEventWaitNode,
    cudaGraphAddMemAllocNode, cudaGraphAddMemFreeNode, cudaGraphAddMemcpyNodeToSymbol, cudaGraphAddMemcpyNodeFromSymbol,
    cudaGraphAddNode, cudaGraphConditionalHandleCreate;
__ISOKERN_NO_GRAPH_EXTRAS __isokern_lacking_call cudaGraphKernelNodeSetAttribute, cudaGraphKernelNodeGetAttribute,
    cudaUserObjectCreate, cudaGraphRetainUserObject, cudaGraphDebugDotPrint;

__ISOKERN_NO_GRAPHICS typedef struct cudaGraphicsResource *cudaGraphicsResource_t;
__ISOKERN_NO_GRAPHICS __isokern_lacking_call cudaGraphicsMapResources, cudaGraphicsUnmapResources,
    cudaGraphicsUnregisterResource, cudaGraphicsResourceGetMappedPointer, cudaGraphicsSubResourceGetMappedArray,
    cudaImportExternalMemory, cudaImportExternalSemaphore;

__ISOKERN_NO_REFERENCES __isokern_lacking_call cudaBindTexture, cudaBindTexture2D, cudaBindTextureToArray,
    cudaUnbindTexture, cudaBindSurfaceToArray;
#endif
