// 128 items in groups of 8 add to one byte. It neither waits for them nor destroys anything.

#include "testing.h"

int main(int argc, char **argv) {
    setup it = set_up(argc, argv);
    uint32_t total;
    isokern_grid grid = isokern_grid_groups(16, 8);
    isokern_argument bytes = isokern_argument_buffer("bytes", buffer_of(it, ISOKERN_TYPE_U8, 1, NULL));
    // A global that is still there at the end is no leak.
    OK(isokern_module_read_global(it.queue, it.module, "TOTAL", &total, sizeof total));
    OK(isokern_kernel_launch(it.queue, kernel_of(it, "bump"), &grid, &bytes, 1, NULL));
    return 0;
}
