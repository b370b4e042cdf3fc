// The host's side of the CUDA runtime, for C and C++, as inline code over isokern/cxx/abi.h.
#pragma once
#pragma GCC system_header

// Helper headers test these to learn that the runtime is there.
#define __CUDA_RUNTIME_API_H__
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__

#define CUDARTAPI
#define CUDART_CB

// Programs may include this within extern "C", where templates and overloads cannot be.
#ifdef __cplusplus
extern "C++" {
#endif

#include "isokern/cxx/qualifiers.h"

#include "isokern/cxx/host/allocation.h"
#include "isokern/cxx/host/array_copies.h"
#include "isokern/cxx/host/arrays.h"
#include "isokern/cxx/host/capture.h"
#include "isokern/cxx/host/copies.h"
#include "isokern/cxx/host/devices.h"
#include "isokern/cxx/host/errors.h"
#include "isokern/cxx/host/graph_nodes.h"
#include "isokern/cxx/host/graphs.h"
#include "isokern/cxx/host/kernels.h"
#include "isokern/cxx/host/lacking.h"
#include "isokern/cxx/host/launch.h"
#include "isokern/cxx/host/pools.h"
#include "isokern/cxx/host/streams.h"
#include "isokern/cxx/host/textures.h"

#ifdef __cplusplus
}
#endif
