// The C++ header.

#include <isokern.hpp>
#include <utility>

#include "testing.h"

struct brush {
    bool is_on;
    float depth;
};

namespace isokern {
template <> struct type_of<brush> : tag<ISOKERN_TYPE_BYTES> {};
}  // namespace isokern

using floats = std::vector<float>;

template <class Body> static bool throws(isokern_status status, const char *phrase, Body body) {
    try {
        body();
    } catch (const isokern::error &error) {
        return error.status() == status && strstr(error.what(), phrase);
    }
    return false;
}

// Made before the library starts, so they are destroyed after its exit handlers, with work queued.
static isokern::queue queue;
static isokern::module kernels;
static isokern::buffer y;

int main(int, char **argv) {
    const isokern::device device = isokern::device::select();
    EXPECT(device.supports("f32") && device.describe().group_items > 0);
    queue = isokern::queue(device);
    kernels = isokern::load(argv[1]);
    y = isokern::buffer(queue, floats{10, 20});
    const isokern::kernel saxpy = kernels.kernel("saxpy");
    const isokern_grid two = isokern_grid_items(2, 1, 1);
    isokern::buffer x(queue, ISOKERN_TYPE_F32, 2);

    x.write(queue, floats{1, 2});
    saxpy.launch(queue, two, {{"y", y}, {"x", x}, {"a", 2.0f}});
    EXPECT(y.read<float>(queue) == (floats{12, 24}));
    kernels.graph("twice").launch(queue, {{"y", y}, {"x", x}, {"a", 3.0f}});
    y.slice(0, 1).fill(queue, 4.0f);
    y.copy(queue, x);
    EXPECT(x.read<float>(queue) == (floats{4, 13}));
    kernels.kernel("dab").launch(queue, two, {{"canvas", y.view({1, 2})}, {"brush", brush{true, 8}}});
    const isokern::event drawn = queue.record();
    queue.wait_for(drawn);
    drawn.wait();
    EXPECT(drawn.query() && y.read<float>(queue) == (floats{0, 8}));
    EXPECT(isokern::buffer::image(queue, ISOKERN_TYPE_U8, 4, {2, 3}).describe().bytes == 24);

    const isokern::tree tree = kernels.tree(queue, "soil");
    kernels.kernel("sow").launch(queue, two, {tree});
    EXPECT(tree.field("plots").count() == 2 && tree.field("seeds").describe().extent[0] == 64);
    tree.clear();
    EXPECT(tree.field("plots").count() == 0);

    EXPECT(throws(ISOKERN_STATUS_INVALID_ARGUMENT, "`a` takes `f32`",
                  [&] { saxpy.launch(queue, two, {{"y", y}, {"x", x}, {"a", 2.0}}); }));
    EXPECT(throws(ISOKERN_STATUS_INVALID_ARGUMENT, "another type", [&] { x.read<int32_t>(queue); }));
    EXPECT(throws(ISOKERN_STATUS_IO_FAILED, "absent.ikm", [] { isokern::load("absent.ikm"); }));
    saxpy.launch(queue, two, {{"y", y}, {"x", x}, {"a", 2.0f}});
    isokern_buffer *handle = x.get();
    { const isokern::buffer moved = std::move(x); }
    EXPECT(throws(ISOKERN_STATUS_INVALID_HANDLE, "is null", [&] { x.describe(); }));
    REFUSED(isokern_buffer_destroy(handle), INVALID_HANDLE, "has been destroyed");
    puts("passed");
}
