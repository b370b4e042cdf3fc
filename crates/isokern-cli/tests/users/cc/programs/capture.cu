// Stream capture, and the mistakes that end it.
#include "testing.h"

#include <cooperative_groups.h>

#include <thread>

#define GIVES(error, ...) (EQUAL((__VA_ARGS__), error), (void)cudaGetLastError())

__global__ void scale_and_add(int *values, int factor, int term) { values[threadIdx.x] = values[threadIdx.x] * factor + term; }
__global__ void sum(int *to, const int *a, const int *b) { to[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x]; }

struct Stream {
    cudaStream_t handle;
    cudaEvent_t event;
    explicit Stream(unsigned flags = cudaStreamDefault) {
        OK(cudaStreamCreateWithFlags(&handle, flags));
        OK(cudaEventCreate(&event));
    }
    ~Stream() { cudaStreamDestroy(handle), cudaEventDestroy(event); }
    operator cudaStream_t() const { return handle; }

    void begin(cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) { OK(cudaStreamBeginCapture(handle, mode)); }
    cudaError_t follow(Stream &other) {
        OK(cudaEventRecord(other.event, other));
        return cudaStreamWaitEvent(handle, other.event);
    }
    cudaStreamCaptureStatus status() {
        cudaStreamCaptureStatus found;
        OK(cudaStreamIsCapturing(handle, &found));
        return found;
    }
    cudaGraph_t end() {
        cudaGraph_t graph;
        OK(cudaStreamEndCapture(handle, &graph));
        return graph;
    }
    cudaGraphExec_t instantiate() {
        cudaGraphExec_t executable;
        cudaGraph_t graph = end();
        OK(cudaGraphInstantiate(&executable, graph));
        OK(cudaGraphDestroy(graph));
        return executable;
    }
    void ends_with(cudaError_t error) {
        cudaGraph_t graph = (cudaGraph_t)1;
        GIVES(error, cudaStreamEndCapture(handle, &graph));
        REQUIRE(!graph && status() == cudaStreamCaptureStatusNone);
    }
};

CASE(work_is_recorded_and_not_run_until_each_launch) {
    Buffer<int> values(std::vector<int>(8, 1));
    Stream stream;
    stream.begin();
    for (int term = 1; term <= 3; term++) scale_and_add<<<1, 8, 0, stream>>>(values, 10, term);
    EQUAL(stream.status(), cudaStreamCaptureStatusActive);
    cudaGraphExec_t executable = stream.instantiate();
    EQUAL(values.read()[7], 1);
    OK(cudaGraphUpload(executable, stream));
    Stream other(cudaStreamNonBlocking);
    OK(cudaGraphLaunch(executable, other));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphExecDestroy(executable));
    EQUAL(values.read()[7], 1123123);
}

CASE(copies_fills_and_host_functions_run_in_order_on_each_launch) {
    for (bool is_pinned : {false, true}) {
        int pageable[2], *host = pageable;
        if (is_pinned) OK(cudaMallocHost(&host, sizeof pageable));
        host[0] = host[1] = 0;
        Buffer<int> values(2);
        Stream stream;
        stream.begin();
        OK(cudaLaunchHostFunc(stream, [](void *data) { ((int *)data)[0] += 1; }, host));
        OK(cudaMemsetAsync(values, 1, 8, stream));
        OK(cudaMemcpyAsync(values, host, 4, cudaMemcpyHostToDevice, stream));
        scale_and_add<<<1, 2, 0, stream>>>(values, 2, 0);
        OK(cudaMemcpyAsync(host, values, 8, cudaMemcpyDeviceToHost, stream));
        cudaGraphExec_t executable = stream.instantiate();
        for (int i = 0; i < 3; i++) OK(cudaGraphLaunch(executable, stream));
        OK(cudaStreamSynchronize(stream));
        EQUAL(host[0], 14);
        EQUAL(host[1], 0x02020202);
        OK(cudaGraphExecDestroy(executable));
        if (is_pinned) OK(cudaFreeHost(host));
    }
}

CASE(events_fork_and_join) {
    Buffer<int> a(4), b(4), both(4);
    Stream origin, side;
    origin.begin();
    scale_and_add<<<1, 4, 0, origin>>>(b, 0, 5);
    OK(side.follow(origin));
    unsigned long long ids[2];
    cudaStreamCaptureStatus status;
    OK(cudaStreamGetCaptureInfo(origin, &status, &ids[0]));
    OK(cudaStreamGetCaptureInfo(side, &status, &ids[1]));
    REQUIRE(status == cudaStreamCaptureStatusActive && ids[0] == ids[1]);
    scale_and_add<<<1, 4, 0, origin>>>(a, 0, 100);
    scale_and_add<<<1, 4, 0, side>>>(b, 2, 1);
    OK(origin.follow(side));
    sum<<<1, 4, 0, origin>>>(both, a, b);
    cudaGraph_t graph = origin.end();
    EQUAL(side.status(), cudaStreamCaptureStatusNone);
    size_t nodes, edges;
    OK(cudaGraphGetNodes(graph, nullptr, &nodes));
    OK(cudaGraphGetEdges(graph, nullptr, nullptr, &edges));
    REQUIRE(nodes == 4 && edges == 4);
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    OK(cudaGraphLaunch(executable, 0));
    EQUAL(both.read()[3], 111);
}

__global__ void count_then_double(int *count) {
    atomicAdd(count, 1);
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) *count *= 2;
}

CASE(a_cooperative_launch_has_a_new_barrier_each_time) {
    NEEDS(isokernRtProgress);
    Buffer<int> count(1);
    int *pointer = count;
    void *arguments[] = {&pointer};
    Stream stream;
    stream.begin();
    OK(cudaLaunchCooperativeKernel(count_then_double, 1, 4, arguments, 0, stream));
    cudaGraphExec_t executable = stream.instantiate();
    for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(executable, stream));
    EQUAL(count.read()[0], 24);
}

CASE(a_node_is_added_directly_to_a_capture) {
    Buffer<int> values(1);
    Stream stream;
    stream.begin();
    scale_and_add<<<1, 1, 0, stream>>>(values, 0, 1);
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    const cudaGraphNode_t *after;
    size_t count;
    OK(cudaStreamGetCaptureInfo_v2(stream, &status, nullptr, &graph, &after, &count));
    GIVES(cudaErrorIllegalState, cudaGraphDestroy(graph));
    cudaGraphNode_t node;
    cudaMemsetParams fill = {values, 0, 7, 4, 1, 1};
    OK(cudaGraphAddMemsetNode(&node, graph, after, count, &fill));
    OK(cudaStreamUpdateCaptureDependencies(stream, &node, 1, cudaStreamSetCaptureDependencies));
    scale_and_add<<<1, 1, 0, stream>>>(values, 10, 2);
    OK(cudaGraphLaunch(stream.instantiate(), stream));
    EQUAL(values.read()[0], 72);
}

CASE(a_new_capture_updates_an_executable_of_the_same_shape) {
    Buffer<int> values(1);
    Stream stream;
    auto capture = [&](int launches, int term) {
        stream.begin();
        for (int i = 0; i < launches; i++) scale_and_add<<<1, 1, 0, stream>>>(values, 10, term);
        return stream.end();
    };
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo info;
    OK(cudaGraphInstantiateWithFlags(&executable, capture(2, 1), cudaGraphInstantiateFlagAutoFreeOnLaunch));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphExecUpdate(executable, capture(2, 2), &info));
    EQUAL(info.result, cudaGraphExecUpdateSuccess);
    GIVES(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(executable, capture(3, 3), &info));
    EQUAL(info.result, cudaGraphExecUpdateErrorTopologyChanged);
    OK(cudaGraphLaunch(executable, stream));
    EQUAL(values.read()[0], 1122);
}

CASE(what_cannot_be_recorded_invalidates_the_capture) {
    Buffer<int> values(1);
    Stream stream;
    auto invalidates = [&](cudaError_t error, auto mistake) {
        stream.begin();
        GIVES(error, mistake());
        EQUAL(stream.status(), cudaStreamCaptureStatusInvalidated);
        scale_and_add<<<1, 1, 0, stream>>>(values, 0, 1);
        EQUAL(cudaGetLastError(), cudaErrorStreamCaptureInvalidated);
        stream.ends_with(cudaErrorStreamCaptureInvalidated);
    };
    const cudaError_t unsupported = cudaErrorStreamCaptureUnsupported;
    void *pointer;
    invalidates(unsupported, [&] { return cudaStreamSynchronize(stream); });
    invalidates(unsupported, [&] { return cudaStreamQuery(stream); });
    invalidates(unsupported, [&] { return cudaDeviceSynchronize(); });
    invalidates(unsupported, [&] { return cudaMalloc(&pointer, 4); });
    invalidates(unsupported, [&] { return cudaMallocAsync(&pointer, 4, stream); });
    invalidates(unsupported, [&] { return cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0); });
    invalidates(cudaErrorStreamCaptureImplicit, [&] { return cudaMemset(values, 1, 4); });
    invalidates(cudaErrorCapturedEvent, [&] { return cudaEventRecord(stream.event, stream), cudaEventQuery(stream.event); });
    Stream other;
    invalidates(cudaErrorStreamCaptureIsolation, [&] { return stream.follow(other); });
    EQUAL(values.read()[0], 0);
}

CASE(a_capture_ends_where_it_began_and_with_all_forks_joined) {
    Buffer<int> values(1);
    Stream origin, side;
    origin.ends_with(cudaErrorIllegalState);
    origin.begin();
    GIVES(cudaErrorIllegalState, cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    OK(side.follow(origin));
    scale_and_add<<<1, 1, 0, side>>>(values, 0, 1);
    origin.ends_with(cudaErrorStreamCaptureUnjoined);

    cudaGraph_t graph;
    origin.begin();
    OK(side.follow(origin));
    GIVES(cudaErrorStreamCaptureUnmatched, cudaStreamEndCapture(side, &graph));
    origin.ends_with(cudaErrorStreamCaptureInvalidated);

    origin.begin(), side.begin();
    GIVES(cudaErrorStreamCaptureMerge, side.follow(origin));
    origin.ends_with(cudaErrorStreamCaptureInvalidated);
    side.ends_with(cudaErrorStreamCaptureInvalidated);
}

CASE(the_legacy_stream_is_unusable_only_beside_a_blocking_capture) {
    GIVES(cudaErrorStreamCaptureUnsupported, cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    Buffer<int> values(1);
    Stream blocking, apart(cudaStreamNonBlocking);
    cudaStreamCaptureStatus status;
    blocking.begin();
    GIVES(cudaErrorStreamCaptureImplicit, cudaStreamIsCapturing(cudaStreamLegacy, &status));
    OK(cudaGraphDestroy(blocking.end()));
    apart.begin();
    scale_and_add<<<1, 1>>>(values, 0, 9);
    OK(cudaGraphDestroy(apart.end()));
    EQUAL(values.read()[0], 9);
    Stream{}.begin();
    OK(cudaStreamIsCapturing(cudaStreamLegacy, &status));
}

CASE(the_mode_says_who_may_allocate_and_who_may_end) {
    auto allocate = [] {
        void *pointer;
        cudaError_t status = cudaMalloc(&pointer, 4);
        return status ? status : cudaFree(pointer);
    };
    auto elsewhere = [](auto call) {
        cudaError_t status;
        std::thread([&] { status = call(); }).join();
        return status;
    };
    Stream stream;
    cudaGraph_t graph;
    auto end = [&] { return cudaStreamEndCapture(stream, &graph); };

    stream.begin(cudaStreamCaptureModeGlobal);
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    EQUAL(mode, cudaStreamCaptureModeGlobal);
    OK(allocate());
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    EQUAL(elsewhere(allocate), cudaErrorStreamCaptureUnsupported);
    stream.ends_with(cudaErrorStreamCaptureInvalidated);

    stream.begin(cudaStreamCaptureModeThreadLocal);
    OK(elsewhere(allocate));
    EQUAL(elsewhere(end), cudaErrorStreamCaptureWrongThread);
    GIVES(cudaErrorStreamCaptureUnsupported, allocate());
    stream.ends_with(cudaErrorStreamCaptureInvalidated);

    stream.begin(cudaStreamCaptureModeRelaxed);
    OK(allocate());
    OK(elsewhere(end));
    OK(cudaGraphDestroy(graph));
}
