// Graphs that are built node by node.
#include "testing.h"

#include <hip/hip_runtime.h>

#define INVALID(...) (EQUAL((__VA_ARGS__), hipErrorInvalidValue), (void)hipGetLastError())

struct Digit {
    char base;
    int value;
};

__global__ void append(int *values, Digit digit) { values[threadIdx.x] = values[threadIdx.x] * digit.base + digit.value; }

struct Graph {
    hipGraph_t handle;
    Graph() { OK(hipGraphCreate(&handle, 0)); }
    ~Graph() { hipGraphDestroy(handle); }
    operator hipGraph_t() const { return handle; }

    hipGraphNode_t appending(int *values, int value, std::vector<hipGraphNode_t> after = {}) {
        Digit digit = {10, value};
        void *arguments[] = {&values, &digit};
        hipKernelNodeParams kernel = {};
        kernel.func = (void *)append;
        kernel.gridDim = kernel.blockDim = dim3(1);
        kernel.kernelParams = arguments;
        hipGraphNode_t node;
        OK(hipGraphAddKernelNode(&node, handle, after.data(), after.size(), &kernel));
        return node;
    }
};

static hipGraphExec_t instantiated(hipGraph_t graph) {
    hipGraphExec_t executable;
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
}

static void run(hipGraph_t graph) {
    hipGraphExec_t executable = instantiated(graph);
    OK(hipGraphLaunch(executable, 0));
    OK(hipGraphExecDestroy(executable));
}

CASE(nodes_run_in_the_order_of_their_edges) {
    Buffer<int> values(1);
    Graph graph;
    hipGraphNode_t third = graph.appending(values, 3), second = graph.appending(values, 2), first = graph.appending(values, 1);
    hipGraphNode_t from[] = {first, second}, to[] = {second, third}, found[3];
    OK(hipGraphAddDependencies(graph, from, to, 2));
    run(graph);
    EQUAL(values.read()[0], 123);
    size_t count = 3;
    OK(hipGraphGetRootNodes(graph, found, &count));
    REQUIRE(count == 1 && found[0] == first && !found[1] && !found[2]);
    OK(hipGraphNodeGetDependencies(second, found, &count));
    REQUIRE(found[0] == first);
    OK(hipGraphNodeGetDependentNodes(second, found, &count));
    REQUIRE(found[0] == third);
    OK(hipGraphDestroyNode(second));
    OK(hipGraphAddDependencies(graph, &third, &first, 1));
    run(graph);
    EQUAL(values.read()[0], 12331);
}

CASE(fills_copies_and_host_nodes) {
    Buffer<int> values(6);
    struct Host {
        int copied[6], sum;
    } host = {};
    Graph graph;
    hipGraphNode_t fill, empty, copy, call;
    hipMemsetParams rows = {};
    rows.dst = values, rows.pitch = 12, rows.value = 0x102, rows.elementSize = 4, rows.width = 2, rows.height = 2;
    OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &rows));
    OK(hipGraphAddEmptyNode(&empty, graph, &fill, 1));
    OK(hipGraphAddMemcpyNode1D(&copy, graph, &empty, 1, host.copied, values, 24, hipMemcpyDeviceToHost));
    hipHostNodeParams summing = {[](void *data) { for (int it : ((Host *)data)->copied) ((Host *)data)->sum += it; }, &host};
    OK(hipGraphAddHostNode(&call, graph, &copy, 1, &summing));
    hipMemcpy3DParms box;
    OK(hipGraphMemcpyNodeGetParams(copy, &box));
    OK(hipGraphMemcpyNodeSetParams(copy, &box));
    OK(hipGraphMemsetNodeGetParams(fill, &rows));
    OK(hipGraphMemsetNodeSetParams(fill, &rows));
    run(graph);
    OK(hipDeviceSynchronize());
    REQUIRE(values.read() == std::vector<int>{0x102, 0x102, 0, 0x102, 0x102, 0});
    EQUAL(host.sum, 0x408);
    hipGraphNodeType kind;
    OK(hipGraphNodeGetType(call, &kind));
    EQUAL(kind, hipGraphNodeTypeHost);
}

CASE(children_and_clones_are_copies) {
    Buffer<int> values(1);
    Graph parent, child;
    hipGraphNode_t inner = child.appending(values, 3, {child.appending(values, 2)});
    hipGraphNode_t first = parent.appending(values, 1), nested, twin;
    OK(hipGraphAddChildGraphNode(&nested, parent, &first, 1, child));
    hipGraphNode_t last = parent.appending(values, 4, {nested});
    child.appending(values, 9, {inner});
    hipGraph_t clone, owned;
    OK(hipGraphClone(&clone, parent));
    OK(hipGraphNodeFindInClone(&twin, last, clone));
    OK(hipGraphDestroyNode(twin));
    OK(hipGraphChildGraphNodeGetGraph(nested, &owned));
    INVALID(hipGraphDestroy(owned));
    run(parent), run(clone);
    EQUAL(values.read()[0], 1234123);
    OK(hipGraphDestroy(clone));
}

CASE(a_graph_and_its_executable_change_apart) {
    Buffer<int> values(2);
    Graph graph;
    hipGraphNode_t node = graph.appending(values, 1);
    hipGraphExec_t executable = instantiated(graph);
    hipKernelNodeParams kernel;
    OK(hipGraphKernelNodeGetParams(node, &kernel));
    Digit &digit = *(Digit *)kernel.kernelParams[1];
    REQUIRE(kernel.func == (void *)append && digit.base == 10 && digit.value == 1);
    digit.value = 2;
    OK(hipGraphKernelNodeSetParams(node, &kernel));
    OK(hipGraphLaunch(executable, 0));
    digit.value = 3, kernel.blockDim.x = 2;
    OK(hipGraphExecKernelNodeSetParams(executable, node, &kernel));
    OK(hipGraphLaunch(executable, 0));
    OK(hipGraphNodeSetEnabled(executable, node, 0));
    OK(hipGraphLaunch(executable, 0));
    run(graph);
    REQUIRE(values.read() == std::vector<int>{132, 3});

    Graph other;
    hipGraphNode_t empty, culprit;
    hipGraphExecUpdateResult result;
    OK(hipGraphAddEmptyNode(&empty, other, nullptr, 0));
    EQUAL(hipGraphExecUpdate(executable, other, &culprit, &result), hipErrorGraphExecUpdateFailure);
    REQUIRE(result == hipGraphExecUpdateErrorNodeTypeChanged && culprit == empty);
    INVALID(hipGraphKernelNodeSetParams(empty, &kernel));
    INVALID(hipGraphExecKernelNodeSetParams(executable, empty, &kernel));
}

CASE(bad_edges_and_nodes_are_refused) {
    Buffer<int> values(1);
    Graph graph, other;
    hipGraphNode_t a = graph.appending(values, 1), b = graph.appending(values, 2, {a}), twice[] = {a, a}, node;
    hipGraphExec_t executable;
    INVALID(hipGraphAddDependencies(graph, &a, &a, 1));
    INVALID(hipGraphAddDependencies(graph, &a, &b, 1));
    INVALID(hipGraphRemoveDependencies(graph, &b, &a, 1));
    INVALID(hipGraphAddEmptyNode(&node, graph, twice, 2));
    INVALID(hipGraphAddEmptyNode(&node, graph, nullptr, 1));
    INVALID(hipGraphAddEmptyNode(&node, other, &a, 1));
    INVALID(hipGraphAddKernelNode(&node, graph, nullptr, 0, nullptr));
    INVALID(hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, values, twice, 8, hipMemcpyHostToDevice));
    OK(hipGraphAddDependencies(graph, &b, &a, 1));
    INVALID(hipGraphInstantiateWithFlags(&executable, graph, 0));
    OK(hipGraphRemoveDependencies(graph, &a, &b, 1));
    run(graph);
    EQUAL(values.read()[0], 21);
}

CASE(stale_handles_are_refused) {
    hipGraph_t graph;
    hipGraphNode_t node;
    hipGraphNodeType kind;
    OK(hipGraphCreate(&graph, 0));
    OK(hipGraphAddEmptyNode(&node, graph, nullptr, 0));
    hipGraphExec_t executable = instantiated(graph), lost = instantiated(graph);
    INVALID(hipGraphLaunch((hipGraphExec_t)graph, 0));
    OK(hipGraphDestroy(graph));
    OK(hipGraphLaunch(executable, 0));
    OK(hipGraphExecDestroy(executable));
    INVALID(hipGraphDestroy(graph));
    INVALID(hipGraphNodeGetType(node, &kind));
    INVALID(hipGraphLaunch(executable, 0));
    INVALID(hipGraphExecDestroy(executable));
    INVALID(hipGraphInstantiate(&executable, nullptr, nullptr, nullptr, 0));
    OK(hipDeviceReset());
    INVALID(hipGraphLaunch(lost, 0));
}
