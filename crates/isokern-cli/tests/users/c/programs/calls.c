// Each call, used rightly.

#include "testing.h"

static setup it;

static void launch(const char *name, isokern_grid grid, const isokern_argument *all, size_t count) {
    isokern_kernel *kernel = kernel_of(it, name);
    OK(isokern_kernel_launch(it.queue, kernel, &grid, all, count, NULL));
    OK(isokern_kernel_destroy(kernel));
}

static void devices(void) {
    isokern_device_info info = {.size = sizeof info};
    isokern_device *again;
    bool has_floats = false;
    EXPECT(isokern_version() == ISOKERN_VERSION && !*isokern_last_error());
    OK(isokern_device_describe(it.device, &info));
    EXPECT(!strcmp(info.backend, getenv("ISOKERN_DEVICE")) && *info.name && *info.target);
    EXPECT(info.group_items >= 64 && info.memory_bytes > 0 && info.compute_units > 0);
    OK(isokern_device_select(info.backend, &again));
    EXPECT(again == it.device);
    OK(isokern_device_supports(it.device, "f32", &has_floats));
    EXPECT(has_floats);
}

// Listing loads every driver, and those are not clean under the sanitizers.
static void listing(void) {
#ifndef __SANITIZE_ADDRESS__
    size_t count, matches = 0;
    isokern_device *device;
    OK(isokern_device_count(&count));
    for (size_t index = 0; index < count; index++) {
        OK(isokern_device_at(index, &device));
        matches += device == it.device;
    }
    EXPECT(count >= 2 && matches == 1);
    REFUSED(isokern_device_at(count, &device), NO_DEVICE, "there is no device");
#endif
}

static void buffers(void) {
    isokern_buffer *all = buffer_of(it, ISOKERN_TYPE_I16, 6, NULL), *head, *tail;
    isokern_buffer *empty = buffer_of(it, ISOKERN_TYPE_F64, 0, NULL);
    isokern_buffer_info info = {.size = sizeof info};
    EXPECT(holds(it, all, (int16_t[6]){0}, 12));
    OK(isokern_buffer_slice(all, 0, 4, &head));
    OK(isokern_buffer_slice(all, 2, 4, &tail));
    OK(isokern_buffer_write(it.queue, head, (int16_t[]){1, 2, 3, 4}, 8));
    OK(isokern_buffer_copy(it.queue, head, tail));
    EXPECT(holds(it, all, (int16_t[]){1, 2, 1, 2, 3, 4}, 12));
    OK(isokern_buffer_fill(it.queue, head, (int16_t[]){8, 9}, 4));
    OK(isokern_buffer_destroy(all));
    EXPECT(holds(it, tail, (int16_t[]){8, 9, 3, 4}, 8));
    OK(isokern_buffer_describe(tail, &info));
    EXPECT(info.type == ISOKERN_TYPE_I16 && info.count == 4 && info.bytes == 8 && info.axes == 0);
    OK(isokern_buffer_read(it.queue, empty, NULL, 0));
    OK(isokern_buffer_destroy(head));
    OK(isokern_buffer_destroy(tail));
    OK(isokern_buffer_destroy(empty));
}

static void views_and_images(void) {
    struct {
        bool is_on;
        float depth;
    } brush = {true, 0.5f};
    const uint8_t texels[2][2][4] = {{{0}}, {{9, 255, 9, 9}, {9, 0, 9, 9}}};
    isokern_buffer *floats = buffer_of(it, ISOKERN_TYPE_F32, 6, NULL), *canvas, *image;
    isokern_buffer_info info = {.size = sizeof info};
    OK(isokern_buffer_view(floats, (size_t[]){2, 3}, 2, &canvas));
    launch("dab", isokern_grid_items(3, 2, 1),
           (isokern_argument[]){
               isokern_argument_buffer("canvas", canvas),
               isokern_argument_value("brush", ISOKERN_TYPE_BYTES, &brush, sizeof brush)},
           2);
    OK(isokern_image_create(it.queue, ISOKERN_TYPE_U8, 4, (size_t[]){2, 2}, 2, texels, &image));
    launch("greens", isokern_grid_items(2, 1, 1),
           (isokern_argument[]){isokern_argument_buffer("out", floats),
                                isokern_argument_buffer("image", image)},
           2);
    EXPECT(holds(it, floats, (float[]){1, 0, 1, 5, 5.5f, 6}, 24));
    OK(isokern_buffer_describe(image, &info));
    EXPECT(info.count == 16 && info.axes == 2 && info.shape[1] == 2);
    OK(isokern_buffer_destroy(floats));
    OK(isokern_buffer_destroy(canvas));
    OK(isokern_buffer_destroy(image));
}

static void events(void) {
    isokern_buffer *x = buffer_of(it, ISOKERN_TYPE_F32, 2, (float[]){1, 2});
    isokern_buffer *y = buffer_of(it, ISOKERN_TYPE_F32, 2, NULL);
    isokern_kernel *saxpy = kernel_of(it, "saxpy");
    isokern_queue *timed;
    isokern_event *launched, *after;
    bool is_over = false;
    double seconds = -1;
    OK(isokern_queue_create(it.device, ISOKERN_QUEUE_FLAGS_TIMED, &timed));
    OK(launch_saxpy(timed, saxpy, 2, y, x, 3, &launched));
    OK(isokern_buffer_destroy(x));
    OK(isokern_queue_wait_for(it.queue, launched));
    OK(isokern_event_record(it.queue, &after));
    OK(isokern_event_wait(after));
    OK(isokern_event_query(launched, &is_over));
    OK(isokern_queue_destroy(timed));
    OK(isokern_event_seconds(launched, launched, &seconds));
    EXPECT(is_over && seconds >= 0 && holds(it, y, (float[]){3, 6}, 8));
    OK(isokern_event_destroy(launched));
    OK(isokern_event_destroy(after));
    OK(isokern_kernel_destroy(saxpy));
    OK(isokern_buffer_destroy(y));
}

static void a_graph_outlives_its_module(const char *path) {
    static char file[1 << 22];
    FILE *stream = fopen(path, "rb");
    size_t bytes = fread(file, 1, sizeof file, stream), count;
    isokern_buffer *x = buffer_of(it, ISOKERN_TYPE_F32, 2, (float[]){1, 2});
    isokern_buffer *y = buffer_of(it, ISOKERN_TYPE_F32, 2, NULL);
    isokern_parameter_info info = {.size = sizeof info};
    isokern_module *module;
    isokern_graph *twice;
    fclose(stream);
    OK(isokern_module_load_bytes(file, bytes, &module));
    bool has_ready_code = false;
    OK(isokern_module_has_ready_code(module, &has_ready_code));
    EXPECT(has_ready_code);
    memset(file, 0, bytes);
    OK(isokern_module_graph(module, "twice", &twice));
    OK(isokern_module_destroy(module));
    for (float a = 1; a < 4; a++) {
        isokern_argument arguments[] = {isokern_argument_buffer("y", y),
                                        isokern_argument_buffer("x", x),
                                        isokern_argument_value("a", ISOKERN_TYPE_F32, &a, sizeof a)};
        OK(isokern_graph_launch(it.queue, twice, arguments, COUNT(arguments), NULL));
        EXPECT(holds(it, y, (float[]){1 + 2 * a, 1 + 4 * a}, 8));
    }
    OK(isokern_graph_parameter_count(twice, &count));
    OK(isokern_graph_parameter_at(twice, 0, &info));
    EXPECT(count == 3 && !strcmp(info.name, "y") && !strcmp(info.spelling, "&mut [f32]"));
    EXPECT(info.kind == ISOKERN_ARGUMENT_KIND_BUFFER && info.is_written && info.bytes == 4);
    OK(isokern_graph_destroy(twice));
    OK(isokern_buffer_destroy(x));
    OK(isokern_buffer_destroy(y));
}

static void globals(void) {
    uint32_t total = 0, step = 2;
    size_t count;
    isokern_argument argument = isokern_argument_value("step", ISOKERN_TYPE_U32, &step, sizeof step);
    isokern_parameter_info info = {.size = sizeof info};
    isokern_kernel *tally = kernel_of(it, "tally");
    launch("tally", isokern_grid_covering(9, 1, 1), &argument, 1);
    OK(isokern_module_read_global(it.queue, it.module, "TOTAL", &total, sizeof total));
    EXPECT(total == 40 + 16 * step);
    OK(isokern_module_write_global(it.queue, it.module, "TOTAL", &step, sizeof step));
    launch("tally", isokern_grid_groups(3, 8), &argument, 1);
    OK(isokern_module_read_global(it.queue, it.module, "TOTAL", &total, sizeof total));
    EXPECT(total == 25 * step);
    OK(isokern_kernel_parameter_count(tally, &count));
    OK(isokern_kernel_parameter_at(tally, 0, &info));
    EXPECT(count == 1 && info.kind == ISOKERN_ARGUMENT_KIND_VALUE && info.type == ISOKERN_TYPE_U32);
    OK(isokern_kernel_destroy(tally));
}

static size_t count_of(const isokern_field *field) {
    size_t count;
    OK(isokern_field_count(field, &count));
    return count;
}

static void fields(void) {
    isokern_buffer *cells = buffer_of(it, ISOKERN_TYPE_I32, 2, (int32_t[]){5, 6});
    isokern_field_info info = {.size = sizeof info};
    isokern_tree *tree;
    isokern_field *seeds, *plots;
    OK(isokern_tree_create(it.queue, it.module, "soil", &tree));
    OK(isokern_tree_field(tree, "seeds", &seeds));
    OK(isokern_tree_field(tree, "plots", &plots));
    OK(isokern_field_describe(seeds, &info));
    EXPECT(info.type == ISOKERN_TYPE_I32 && info.bytes == 4 && info.axes == 1 && info.extent[0] == 64);
    OK(isokern_field_reserve(plots, 8));
    OK(isokern_field_write(seeds, (int32_t[]){19}, (size_t[]){2}, 1, cells));
    launch("sow", isokern_grid_items(3, 1, 1), (isokern_argument[]){isokern_argument_tree(tree)}, 1);
    OK(isokern_field_read(seeds, (int32_t[]){19}, (size_t[]){2}, 1, cells));
    EXPECT(holds(it, cells, (int32_t[]){5, 13}, 8) && count_of(plots) == 3 && count_of(seeds) == 24);
    OK(isokern_tree_clear(tree));
    EXPECT(count_of(seeds) == 0);
    OK(isokern_tree_destroy(tree));
    launch("sow", isokern_grid_items(1, 1, 1),
           (isokern_argument[]){isokern_argument_field("seeds", seeds)}, 1);
    EXPECT(count_of(plots) == 1);
    OK(isokern_field_deactivate_all(plots));
    EXPECT(count_of(plots) == 0);
    OK(isokern_field_destroy(seeds));
    OK(isokern_field_destroy(plots));
    OK(isokern_buffer_destroy(cells));
}

static void printing_keeps_its_order(void) {
    puts("before");
    launch("greet", isokern_grid_items(1, 1, 1), NULL, 0);
    OK(isokern_queue_wait(it.queue));
    puts("after");
}

int main(int argc, char **argv) {
    it = set_up(argc, argv);
    devices();
    listing();
    buffers();
    views_and_images();
    events();
    a_graph_outlives_its_module(argv[1]);
    globals();
    fields();
    printing_keeps_its_order();
    return pass(it);
}
