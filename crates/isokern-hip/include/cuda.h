// As much of the driver API as it takes to load a module and launch its kernels.
#pragma once
#pragma GCC system_header

#include "cuda_runtime_api.h"
#include "isokern/cxx/host/driver.h"

#define CUDA_VERSION CUDART_VERSION

#ifdef __clang__
#define __ISOKERN_NO_DRIVER __ISOKERN_LACKS("this part of the CUDA driver API; use the runtime's call")
__ISOKERN_NO_DRIVER __isokern_lacking_call cuCtxPushCurrent, cuCtxPopCurrent, cuDeviceGetAttribute, cuFuncGetAttribute,
    cuFuncSetAttribute, cuEventCreate, cuGraphCreate, cuStreamBeginCapture, cuMemAllocHost, cuMemAllocManaged,
    cuMemCreate, cuArrayCreate, cuTexObjectCreate, cuLinkCreate, cuLibraryLoadData;
#endif
