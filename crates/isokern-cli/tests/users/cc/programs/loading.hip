// Loads `saved.ikm`, which is made from `saved.cu`, and `rust.ikm`, from the working folder.
#include "testing.h"

#include <cuda.h>
#include <hip/hip_runtime.h>

#include <fstream>
#include <iterator>

#define GIVES(error, ...) (EQUAL((__VA_ARGS__), error), (void)hipGetLastError())

struct Line {
    char slope;
    int offset;
};

struct Module {
    hipModule_t handle;
    explicit Module(const char *path = "saved.ikm") { OK(hipModuleLoad(&handle, path)); }
    ~Module() { hipModuleUnload(handle); }

    hipFunction_t function(const char *name) {
        hipFunction_t found;
        OK(hipModuleGetFunction(&found, handle, name));
        return found;
    }
    int global(const char *name) {
        hipDeviceptr_t pointer;
        int first;
        OK(hipModuleGetGlobal(&pointer, nullptr, handle, name));
        OK(hipMemcpyDtoH(&first, pointer, sizeof first));
        return first;
    }
};

template <class... Arguments>
static hipError_t launch(hipFunction_t function, unsigned threads, hipStream_t stream, Arguments... arguments) {
    void *pointers[] = {&arguments...};
    return hipModuleLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, pointers, nullptr);
}

static hipError_t launch_packed(hipFunction_t function, unsigned threads, void *buffer, size_t bytes) {
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, buffer, HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes, HIP_LAUNCH_PARAM_END};
    return hipModuleLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, 0, nullptr, extra);
}

static std::string saved_bytes() {
    std::ifstream file("saved.ikm", std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

CASE(each_loading_has_its_own_globals) {
    Buffer<int> out(4);
    Module used, unused;
    OK(launch(used.function("draw"), 4, 0, out.get(), Line{3, 10}));
    REQUIRE(out.read() == std::vector<int>{2010, 2013, 2016, 2019});
    EQUAL(used.global("launches"), 41);
    EQUAL(unused.global("launches"), 40);
    for (const char *name : {"tables::bias", "bias", "_ZN6tables4biasE"}) EQUAL(used.global(name), 1000);
}

CASE(kernels_are_found_by_plain_and_mangled_names) {
    Buffer<int> out(3);
    Module module;
    hipFunction_t function;
    REQUIRE(module.function("draw") == module.function("_Z4drawPi4Line"));
    GIVES(hipErrorNotFound, hipModuleGetFunction(&function, module.handle, "set"));
    OK(launch(module.function("set(int*, int)"), 1, 0, out.get(), 5));
    OK(launch(module.function("_Z3setPif"), 1, 0, out + 1, 6.0f));
    OK(launch(module.function("total<int, int>"), 1, 0, out + 2, 3, 4));
    REQUIRE(out.read() == std::vector<int>{5, -6, 7});
}

CASE(arguments_come_in_one_buffer) {
    Buffer<int> out(1);
    Module module;
    struct {
        int *out;
        char scale;
        int4 vector;
    } packed = {out, 3, {1, 2, 3, 4}};
    OK(launch_packed(module.function("pick"), 1, &packed, sizeof packed));
    EQUAL(out.read()[0], 12);
    GIVES(hipErrorInvalidValue, launch_packed(module.function("pick"), 1, &packed, sizeof packed - 1));
    GIVES(hipErrorInvalidValue, launch_packed(module.function("pick"), 65, &packed, sizeof packed));
    GIVES(hipErrorInvalidValue, launch_packed(module.function("pick"), 0, &packed, sizeof packed));
}

CASE(a_rust_kernel_takes_lengths_and_shapes) {
    Buffer<int> from(std::vector<int>{1, 2, 3, 4, 5, 6}), to(3);
    Module module("rust.ikm");
    const size_t rows = 2, columns = 3;
    OK(launch(module.function("last_row"), 4, 0, from.get(), rows * columns, rows, columns, 10, to.get(), columns));
    REQUIRE(to.read() == std::vector<int>{40, 50, 60});
    struct {
        int *from;
        size_t length, rows, columns;
        int factor, *to;
        size_t to_length;
    } packed = {from, 6, 3, 2, -1, to, 2};
    OK(launch_packed(module.function("last_row"), 4, &packed, sizeof packed));
    REQUIRE(to.read() == std::vector<int>{-5, -6, 60});
}

CASE(a_captured_launch_outlives_its_module) {
    Buffer<int> out(4);
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t executable;
    OK(hipStreamCreate(&stream));
    {
        Module module;
        OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
        OK(launch(module.function("draw"), 4, stream, out.get(), Line{1, 1}));
        OK(hipStreamEndCapture(stream, &graph));
    }
    EQUAL(out.read()[3], 0);
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    OK(hipGraphLaunch(executable, stream));
    EQUAL(out.read()[3], 2004);
    OK(hipGraphExecDestroy(executable));
    OK(hipGraphDestroy(graph));
    OK(hipStreamDestroy(stream));
}

CASE(bad_files_and_stale_handles_are_refused) {
    hipModule_t module;
    hipFunction_t function;
    std::string bytes = saved_bytes();
    GIVES(hipErrorFileNotFound, hipModuleLoad(&module, "missing.ikm"));
    GIVES(hipErrorInvalidValue, hipModuleLoad(&module, nullptr));
    GIVES(hipErrorInvalidImage, hipModuleLoadData(&module, "ptx"));
    OK(hipModuleLoadDataEx(&module, bytes.data(), 0, nullptr, nullptr));
    bytes.back() ^= 1;
    hipModule_t altered;
    GIVES(hipErrorInvalidImage, hipModuleLoadData(&altered, bytes.data()));
    GIVES(hipErrorNotFound, hipModuleGetGlobal(nullptr, nullptr, module, "missing"));
    OK(hipModuleGetFunction(&function, module, "draw"));
    GIVES(hipErrorInvalidValue, hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr));
    OK(hipModuleUnload(module));
    GIVES(hipErrorInvalidHandle, hipModuleUnload(module));
    GIVES(hipErrorInvalidHandle, hipModuleGetFunction(&function, module, "draw"));
    GIVES(hipErrorInvalidHandle, launch(function, 1, 0, nullptr, Line{}));
}

#define SUCCEEDS(...) EQUAL((__VA_ARGS__), CUDA_SUCCESS)

CASE(the_driver_api_loads_and_launches) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction draw;
    CUdeviceptr out, launches;
    SUCCEEDS(cuInit(0));
    SUCCEEDS(cuDeviceGet(&device, 0));
    SUCCEEDS(cuCtxCreate(&context, 0, device));
    SUCCEEDS(cuModuleLoadData(&module, saved_bytes().data()));
    SUCCEEDS(cuModuleGetFunction(&draw, module, "draw"));
    SUCCEEDS(cuMemAlloc(&out, 16));
    struct {
        CUdeviceptr out;
        Line line;
    } packed = {out, {2, 1}};
    size_t bytes = sizeof packed;
    void *arguments[] = {&out, &packed.line};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    SUCCEEDS(cuLaunchKernel(draw, 1, 1, 1, 4, 1, 1, 0, 0, arguments, nullptr));
    SUCCEEDS(cuLaunchKernel(draw, 1, 1, 1, 4, 1, 1, 0, 0, nullptr, extra));
    SUCCEEDS(cuModuleGetGlobal(&launches, &bytes, module, "launches"));
    int found[2];
    SUCCEEDS(cuMemcpyDtoH(&found[0], out + 12, 4));
    SUCCEEDS(cuMemcpyDtoH(&found[1], launches, bytes));
    REQUIRE(found[0] == 2007 && found[1] == 42);
    SUCCEEDS(cuMemFree(out));
    SUCCEEDS(cuModuleUnload(module));
    SUCCEEDS(cuCtxDestroy(context));
}
