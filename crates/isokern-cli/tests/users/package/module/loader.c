#include <stdio.h>

#include <isokern.h>

static isokern_queue *queue;
static isokern_module *module;
static isokern_buffer *value;

static isokern_status launch(const char *name) {
    isokern_grid grid = isokern_grid_groups(1, 256);
    isokern_argument argument = isokern_argument_buffer("value", value);
    isokern_kernel *kernel;
    return isokern_module_kernel(module, name, &kernel) ||
           isokern_kernel_launch(queue, kernel, &grid, &argument, 1, NULL) ||
           isokern_kernel_destroy(kernel);
}

int main(void) {
    int32_t found = 0;
    isokern_device *device;
    if (isokern_device_select(NULL, &device) || isokern_queue_create(device, 0, &queue) ||
        isokern_module_load(MODULE, &module) ||
        isokern_buffer_create(queue, ISOKERN_TYPE_I32, 1, NULL, &value) || launch("start") ||
        launch("scale") || isokern_buffer_read(queue, value, &found, sizeof found)) {
        fprintf(stderr, "%s\n", isokern_last_error());
        return 1;
    }
    printf("%d\n", found);
    return 0;
}
