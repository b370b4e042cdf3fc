// Error codes, and the macros that the other host calls are written with.
#pragma once

#include "../abi.h"

// The name after "cudaError", the number, the name after "hipError", and the message. A code that
// HIP lacks is unknown to it.
#define __ISOKERN_ERRORS(X)                                                                        \
    X(InvalidValue, 1, InvalidValue, "invalid argument")                                           \
    X(MemoryAllocation, 2, OutOfMemory, "out of memory")                                           \
    X(InitializationError, 3, NotInitialized, "initialization error")                              \
    X(CudartUnloading, 4, Deinitialized, "driver shutting down")                                   \
    X(ProfilerDisabled, 5, ProfilerDisabled, "profiler disabled while using external profiling tool") \
    X(ProfilerNotInitialized, 6, ProfilerNotInitialized, "profiler not initialized")               \
    X(ProfilerAlreadyStarted, 7, ProfilerAlreadyStarted, "profiler already started")               \
    X(ProfilerAlreadyStopped, 8, ProfilerAlreadyStopped, "profiler already stopped")               \
    X(InvalidConfiguration, 9, InvalidConfiguration, "invalid configuration argument")             \
    X(InvalidPitchValue, 12, InvalidPitchValue, "invalid pitch argument")                          \
    X(InvalidSymbol, 13, InvalidSymbol, "invalid device symbol")                                   \
    X(InvalidHostPointer, 16, Unknown, "invalid host pointer")                                     \
    X(InvalidDevicePointer, 17, InvalidDevicePointer, "invalid device pointer")                    \
    X(InvalidTexture, 18, Unknown, "invalid texture reference")                                    \
    X(InvalidTextureBinding, 19, Unknown, "texture is not bound to a pointer")                     \
    X(InvalidChannelDescriptor, 20, Unknown, "invalid channel descriptor")                         \
    X(InvalidMemcpyDirection, 21, InvalidMemcpyDirection, "invalid copy direction for memcpy")     \
    X(InvalidFilterSetting, 26, Unknown, "linear filtering not supported for non-float type")      \
    X(InvalidNormSetting, 27, Unknown, "read as normalized float not supported for data type")     \
    X(NotYetImplemented, 31, Unknown, "feature not yet implemented")                               \
    X(StubLibrary, 34, Unknown, "CUDA driver is a stub library")                                   \
    X(InsufficientDriver, 35, InsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version") \
    X(CallRequiresNewerDriver, 36, Unknown, "API call is not supported in the installed CUDA driver") \
    X(InvalidSurface, 37, Unknown, "invalid surface symbol")                                       \
    X(DevicesUnavailable, 46, Unknown, "CUDA-capable device(s) is/are busy or unavailable")        \
    X(IncompatibleDriverContext, 49, Unknown, "incompatible driver context")                       \
    X(MissingConfiguration, 52, MissingConfiguration, "__global__ function call is not configured") \
    X(PriorLaunchFailure, 53, PriorLaunchFailure, "unspecified launch failure in prior launch")    \
    X(InvalidDeviceFunction, 98, InvalidDeviceFunction, "invalid device function")                 \
    X(NoDevice, 100, NoDevice, "no CUDA-capable device is detected")                               \
    X(InvalidDevice, 101, InvalidDevice, "invalid device ordinal")                                 \
    X(StartupFailure, 127, Unknown, "startup failure in cuda runtime")                             \
    X(InvalidKernelImage, 200, InvalidImage, "device kernel image is invalid")                     \
    X(DeviceUninitialized, 201, InvalidContext, "invalid device context")                          \
    X(MapBufferObjectFailed, 205, MapFailed, "mapping of buffer object failed")                    \
    X(UnmapBufferObjectFailed, 206, UnmapFailed, "unmapping of buffer object failed")              \
    X(ArrayIsMapped, 207, ArrayIsMapped, "array is mapped")                                        \
    X(AlreadyMapped, 208, AlreadyMapped, "resource already mapped")                                \
    X(NoKernelImageForDevice, 209, NoBinaryForGpu, "no kernel image is available for execution on the device") \
    X(AlreadyAcquired, 210, AlreadyAcquired, "resource already acquired")                          \
    X(NotMapped, 211, NotMapped, "resource not mapped")                                            \
    X(NotMappedAsArray, 212, NotMappedAsArray, "resource not mapped as array")                     \
    X(NotMappedAsPointer, 213, NotMappedAsPointer, "resource not mapped as pointer")               \
    X(ECCUncorrectable, 214, ECCNotCorrectable, "uncorrectable ECC error encountered")             \
    X(UnsupportedLimit, 215, UnsupportedLimit, "limit is not supported on this architecture")      \
    X(DeviceAlreadyInUse, 216, ContextAlreadyInUse, "exclusive-thread device already in use by a different thread") \
    X(PeerAccessUnsupported, 217, PeerAccessUnsupported, "peer access is not supported between these two devices") \
    X(InvalidPtx, 218, InvalidKernelFile, "a PTX JIT compilation failed")                          \
    X(InvalidGraphicsContext, 219, InvalidGraphicsContext, "invalid OpenGL or DirectX context")    \
    X(JitCompilerNotFound, 221, Unknown, "PTX JIT compiler library not found")                     \
    X(UnsupportedPtxVersion, 222, Unknown, "the provided PTX was compiled with an unsupported toolchain.") \
    X(InvalidSource, 300, InvalidSource, "invalid source")                                         \
    X(FileNotFound, 301, FileNotFound, "file not found")                                           \
    X(SharedObjectSymbolNotFound, 302, SharedObjectSymbolNotFound, "shared object symbol not found") \
    X(SharedObjectInitFailed, 303, SharedObjectInitFailed, "shared object initialization failed")  \
    X(OperatingSystem, 304, OperatingSystem, "OS call failed or operation not supported on this OS") \
    X(InvalidResourceHandle, 400, InvalidHandle, "invalid resource handle")                        \
    X(IllegalState, 401, IllegalState, "the operation cannot be performed in the present state")   \
    X(SymbolNotFound, 500, NotFound, "named symbol not found")                                     \
    X(NotReady, 600, NotReady, "device not ready")                                                 \
    X(IllegalAddress, 700, IllegalAddress, "an illegal memory access was encountered")             \
    X(LaunchOutOfResources, 701, LaunchOutOfResources, "too many resources requested for launch")  \
    X(LaunchTimeout, 702, LaunchTimeOut, "the launch timed out and was terminated")                \
    X(PeerAccessAlreadyEnabled, 704, PeerAccessAlreadyEnabled, "peer access is already enabled")   \
    X(PeerAccessNotEnabled, 705, PeerAccessNotEnabled, "peer access has not been enabled")         \
    X(SetOnActiveProcess, 708, SetOnActiveProcess, "cannot set while device is active in this process") \
    X(ContextIsDestroyed, 709, ContextIsDestroyed, "context is destroyed")                         \
    X(Assert, 710, Assert, "device-side assert triggered")                                         \
    X(TooManyPeers, 711, Unknown, "peer mapping resources exhausted")                              \
    X(HostMemoryAlreadyRegistered, 712, HostMemoryAlreadyRegistered, "part or all of the requested memory range is already mapped") \
    X(HostMemoryNotRegistered, 713, HostMemoryNotRegistered, "pointer does not correspond to a registered memory region") \
    X(HardwareStackError, 714, Unknown, "hardware stack error")                                    \
    X(IllegalInstruction, 715, Unknown, "an illegal instruction was encountered")                  \
    X(MisalignedAddress, 716, Unknown, "misaligned address")                                       \
    X(InvalidAddressSpace, 717, Unknown, "operation not supported on global/shared address space") \
    X(InvalidPc, 718, Unknown, "invalid program counter")                                          \
    X(LaunchFailure, 719, LaunchFailure, "unspecified launch failure")                             \
    X(CooperativeLaunchTooLarge, 720, CooperativeLaunchTooLarge, "too many blocks in cooperative launch") \
    X(NotPermitted, 800, Unknown, "operation not permitted")                                       \
    X(NotSupported, 801, NotSupported, "operation not supported")                                  \
    X(SystemNotReady, 802, Unknown, "system not yet initialized")                                  \
    X(SystemDriverMismatch, 803, Unknown, "system has unsupported display driver / cuda driver combination") \
    X(StreamCaptureUnsupported, 900, StreamCaptureUnsupported, "operation not permitted when stream is capturing") \
    X(StreamCaptureInvalidated, 901, StreamCaptureInvalidated, "operation failed due to a previous error during capture") \
    X(StreamCaptureMerge, 902, StreamCaptureMerge, "operation would result in a merge of separate capture sequences") \
    X(StreamCaptureUnmatched, 903, StreamCaptureUnmatched, "capture was not ended in the same stream as it began") \
    X(StreamCaptureUnjoined, 904, StreamCaptureUnjoined, "capturing stream has unjoined work") \
    X(StreamCaptureIsolation, 905, StreamCaptureIsolation, "dependency created on uncaptured work in another stream") \
    X(StreamCaptureImplicit, 906, StreamCaptureImplicit, "operation would make the legacy stream depend on a capturing blocking stream") \
    X(CapturedEvent, 907, CapturedEvent, "operation not permitted on an event last recorded in a capturing stream") \
    X(StreamCaptureWrongThread, 908, StreamCaptureWrongThread, "attempt to terminate a thread-local capture sequence from another thread") \
    X(Timeout, 909, Unknown, "wait operation timed out")                                           \
    X(GraphExecUpdateFailure, 910, GraphExecUpdateFailure, "the graph update was not performed because of changes that an executable cannot take") \
    X(Unknown, 999, Unknown, "unknown error")

#define __ISOKERN_ERROR_NUMBER(name, number, hip, text) cudaError##name = number,
typedef enum cudaError {
    cudaSuccess = 0,
    __ISOKERN_ERRORS(__ISOKERN_ERROR_NUMBER)
    cudaErrorApiFailureBase = 10000
} cudaError_t;

#define __ISOKERN_API static inline cudaError_t
#define __ISOKERN_TRY(call)                                                                        \
    do {                                                                                           \
        int __status = (call);                                                                     \
        if (__status != 0) return (cudaError_t)__status;                                           \
    } while (0)
#define __ISOKERN_REQUIRE(condition, error)                                                        \
    do {                                                                                           \
        if (!(condition)) return (cudaError_t)isokernRtFail(error);                                \
    } while (0)
#define __ISOKERN_VALID(condition) __ISOKERN_REQUIRE(condition, cudaErrorInvalidValue)

#ifdef __cplusplus
#define __ISOKERN_DEFAULT(value) = value
#else
#define __ISOKERN_DEFAULT(value)
#endif

__ISOKERN_API cudaGetLastError(void) { return (cudaError_t)isokernRtLastError(1); }
__ISOKERN_API cudaPeekAtLastError(void) { return (cudaError_t)isokernRtLastError(0); }

#define __ISOKERN_ERROR_NAME(name, number, hip, text) case number: return "cudaError" #name;
static inline const char *cudaGetErrorName(cudaError_t error) {
    switch ((int)error) {
    case 0: return "cudaSuccess";
    __ISOKERN_ERRORS(__ISOKERN_ERROR_NAME)
    default: return "unrecognized error code";
    }
}

#define __ISOKERN_ERROR_TEXT(name, number, hip, text) case number: return text;
static inline const char *cudaGetErrorString(cudaError_t error) {
    switch ((int)error) {
    case 0: return "no error";
    __ISOKERN_ERRORS(__ISOKERN_ERROR_TEXT)
    default: return "unrecognized error code";
    }
}
