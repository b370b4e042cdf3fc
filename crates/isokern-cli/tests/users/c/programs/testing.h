// What the programs share. Each takes a module's path, and prints "passed" at its end.

#include <isokern.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == ISOKERN_STATUS_OK)
#define REFUSED(call, status, phrase) \
    EXPECT((call) == ISOKERN_STATUS_##status && strstr(isokern_last_error(), phrase))

static inline void expect(bool holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s\nthe last error: %s\n", file, line, text, isokern_last_error());
    exit(1);
}

typedef struct {
    isokern_device *device;
    isokern_queue *queue;
    isokern_module *module;
} setup;

static inline setup set_up(int argc, char **argv) {
    setup it;
    EXPECT(argc >= 2);
    OK(isokern_device_select(NULL, &it.device));
    OK(isokern_queue_create(it.device, 0, &it.queue));
    OK(isokern_module_load(argv[1], &it.module));
    return it;
}

static inline void name_device(setup it) {
    isokern_device_info info;
    info.size = sizeof info;
    OK(isokern_device_describe(it.device, &info));
    printf("on %s:%zu (%s)\n", info.backend, info.index, info.name);
}

static inline int pass(setup it) {
    OK(isokern_queue_wait(it.queue));
    OK(isokern_module_destroy(it.module));
    OK(isokern_queue_destroy(it.queue));
    puts("passed");
    return 0;
}

static inline isokern_buffer *buffer_of(setup it, isokern_type type, size_t count, const void *data) {
    isokern_buffer *buffer;
    OK(isokern_buffer_create(it.queue, type, count, data, &buffer));
    return buffer;
}

static inline isokern_kernel *kernel_of(setup it, const char *name) {
    isokern_kernel *kernel;
    OK(isokern_module_kernel(it.module, name, &kernel));
    return kernel;
}

static inline bool holds(setup it, const isokern_buffer *buffer, const void *expected, size_t bytes) {
    void *found = malloc(bytes);
    OK(isokern_buffer_read(it.queue, buffer, found, bytes));
    bool is_same = memcmp(found, expected, bytes) == 0;
    free(found);
    return is_same;
}

static inline isokern_status launch_saxpy(const isokern_queue *queue, const isokern_kernel *saxpy,
                                          size_t items, const isokern_buffer *y,
                                          const isokern_buffer *x, float a, isokern_event **event) {
    isokern_grid grid = isokern_grid_items(items, 1, 1);
    isokern_argument arguments[] = {
        isokern_argument_value("a", ISOKERN_TYPE_F32, &a, sizeof a),
        isokern_argument_buffer("x", x),
        isokern_argument_buffer("y", y),
    };
    return isokern_kernel_launch(queue, saxpy, &grid, arguments, COUNT(arguments), event);
}
