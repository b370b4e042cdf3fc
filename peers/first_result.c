// Prints one result of a module's `saxpy`. With -DEMPTY it only calls the library for its version.

#include <isokern.h>
#include <stdio.h>

#ifdef EMPTY

int main(void) {
    printf("%g\n", isokern_version() ? 12.0 : 0.0);
    return fflush(stdout);
}

#else

int main(int argc, char **argv) {
    float a = 2, xs[] = {1, 2, 3}, ys[] = {10, 20, 30};
    isokern_device *device;
    isokern_queue *queue;
    isokern_module *module;
    isokern_kernel *saxpy;
    isokern_buffer *x, *y;
    if (argc != 2) {
        fputs("usage: first_result MODULE\n", stderr);
        return 2;
    }
    if (isokern_device_select("cpu", &device) || isokern_queue_create(device, 0, &queue) ||
        isokern_module_load(argv[1], &module) || isokern_module_kernel(module, "saxpy", &saxpy) ||
        isokern_buffer_create(queue, ISOKERN_TYPE_F32, 3, xs, &x) ||
        isokern_buffer_create(queue, ISOKERN_TYPE_F32, 3, ys, &y)) {
        goto failed;
    }
    isokern_grid grid = isokern_grid_items(3, 1, 1);
    isokern_argument arguments[] = {
        isokern_argument_buffer("y", y),
        isokern_argument_buffer("x", x),
        isokern_argument_value("a", ISOKERN_TYPE_F32, &a, sizeof a),
    };
    if (isokern_kernel_launch(queue, saxpy, &grid, arguments, 3, NULL) ||
        isokern_buffer_read(queue, y, ys, sizeof ys)) {
        goto failed;
    }
    printf("%g\n", ys[0]);
    return fflush(stdout);

failed:
    fprintf(stderr, "%s\n", isokern_last_error());
    return 1;
}

#endif
