// Each mistake gives a code and a message, and leaves everything usable.

#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "testing.h"

#define INVALID(call, phrase) REFUSED(call, INVALID_ARGUMENT, phrase)

static setup it;
static isokern_buffer *x, *y, *integers;
static isokern_kernel *saxpy;
static isokern_graph *twice;
static isokern_tree *tree;
static isokern_field *seeds;
static isokern_event *event;

// Gives the handle to every call that takes one, in each place.
static void refuse_everywhere(void *bad, const char *phrase) {
#define BAD(call) REFUSED(call, INVALID_HANDLE, phrase)
    union {
        isokern_queue *queue;
        isokern_event *event;
        isokern_buffer *buffer;
        isokern_kernel *kernel;
        isokern_graph *graph;
        isokern_tree *tree;
        isokern_field *field;
        size_t count;
        double seconds;
        bool flag;
        int ordinal;
    } out;
    const size_t one[] = {1};
    const int32_t zero[] = {0};
    isokern_grid grid = isokern_grid_items(1, 1, 1);
    isokern_queue *queue = it.queue;
    BAD(isokern_device_describe(bad, NULL));
    BAD(isokern_device_supports(bad, "f32", &out.flag));
    BAD(isokern_queue_create(bad, 0, &out.queue));
    BAD(isokern_queue_wait(bad));
    BAD(isokern_queue_wait_for(bad, event));
    BAD(isokern_queue_wait_for(queue, bad));
    BAD(isokern_event_record(bad, &out.event));
    BAD(isokern_event_wait(bad));
    BAD(isokern_event_query(bad, &out.flag));
    BAD(isokern_event_seconds(bad, event, &out.seconds));
    BAD(isokern_event_seconds(event, bad, &out.seconds));
    BAD(isokern_buffer_create(bad, ISOKERN_TYPE_U8, 1, NULL, &out.buffer));
    BAD(isokern_image_create(bad, ISOKERN_TYPE_U8, 1, one, 1, NULL, &out.buffer));
    BAD(isokern_buffer_slice(bad, 0, 0, &out.buffer));
    BAD(isokern_buffer_view(bad, one, 1, &out.buffer));
    BAD(isokern_buffer_describe(bad, NULL));
    BAD(isokern_buffer_read(bad, x, &out, 8));
    BAD(isokern_buffer_read(queue, bad, &out, 8));
    BAD(isokern_buffer_write(bad, x, one, 8));
    BAD(isokern_buffer_write(queue, bad, one, 8));
    BAD(isokern_buffer_fill(bad, x, one, 8));
    BAD(isokern_buffer_fill(queue, bad, one, 8));
    BAD(isokern_buffer_copy(bad, x, y));
    BAD(isokern_buffer_copy(queue, bad, y));
    BAD(isokern_buffer_copy(queue, x, bad));
    BAD(isokern_buffer_clear_fault(bad));
    BAD(isokern_module_kernel(bad, "saxpy", &out.kernel));
    BAD(isokern_module_graph(bad, "twice", &out.graph));
    BAD(isokern_module_read_global(bad, it.module, "TOTAL", &out, 4));
    BAD(isokern_module_read_global(queue, bad, "TOTAL", &out, 4));
    BAD(isokern_module_write_global(bad, it.module, "TOTAL", zero, 4));
    BAD(isokern_module_write_global(queue, bad, "TOTAL", zero, 4));
    BAD(isokern_kernel_parameter_count(bad, &out.count));
    BAD(isokern_kernel_parameter_at(bad, 0, NULL));
    BAD(launch_saxpy(bad, saxpy, 2, y, x, 1, NULL));
    BAD(launch_saxpy(queue, bad, 2, y, x, 1, NULL));
    BAD(launch_saxpy(queue, saxpy, 2, bad, x, 1, NULL));
    BAD(isokern_kernel_launch(queue, saxpy, &grid, (isokern_argument[]){isokern_argument_tree(bad)},
                              1, NULL));
    BAD(isokern_graph_parameter_count(bad, &out.count));
    BAD(isokern_graph_parameter_at(bad, 0, NULL));
    BAD(isokern_graph_launch(bad, twice, NULL, 0, NULL));
    BAD(isokern_graph_launch(queue, bad, NULL, 0, NULL));
    BAD(isokern_graph_launch(queue, twice, (isokern_argument[]){isokern_argument_field("y", bad)}, 1,
                             NULL));
    BAD(isokern_tree_create(bad, it.module, "soil", &out.tree));
    BAD(isokern_tree_create(queue, bad, "soil", &out.tree));
    BAD(isokern_tree_field(bad, "seeds", &out.field));
    BAD(isokern_tree_clear(bad));
    BAD(isokern_tree_clear_fault(bad));
    BAD(isokern_field_describe(bad, NULL));
    BAD(isokern_field_count(bad, &out.count));
    BAD(isokern_field_reserve(bad, 1));
    BAD(isokern_field_deactivate_all(bad));
    BAD(isokern_field_read(bad, zero, one, 1, integers));
    BAD(isokern_field_read(seeds, zero, one, 1, bad));
    BAD(isokern_field_write(bad, zero, one, 1, integers));
    BAD(isokern_field_write(seeds, zero, one, 1, bad));
    BAD(isokern_sort(queue, bad, 0));
    BAD(isokern_sort_pairs(queue, x, bad, 0));
    BAD(isokern_scan(queue, x, bad, 0));
    BAD(isokern_sum(bad, x, &out, 4));
    BAD(isokern_fft(queue, bad, y, NULL));
    BAD(isokern_cuda_ordinal(bad, &out.ordinal));
    BAD(isokern_cuda_borrow_stream(bad, NULL, &out.queue));
    BAD(isokern_cuda_borrow_pointer(bad, ISOKERN_TYPE_U8, 0, NULL, NULL, NULL, &out.buffer));
    BAD(isokern_cuda_lend(bad, NULL, 0, 0, NULL, NULL, NULL));
    if (!bad) return;
    BAD(isokern_queue_destroy(bad));
    BAD(isokern_event_destroy(bad));
    BAD(isokern_buffer_destroy(bad));
    BAD(isokern_module_destroy(bad));
    BAD(isokern_kernel_destroy(bad));
    BAD(isokern_graph_destroy(bad));
    BAD(isokern_tree_destroy(bad));
    BAD(isokern_field_destroy(bad));
}

static void destroying_null_keeps_the_last_error(void) {
    REFUSED(isokern_queue_wait((void *)3), INVALID_HANDLE, "is no handle");
    OK(isokern_queue_destroy(NULL));
    OK(isokern_event_destroy(NULL));
    OK(isokern_buffer_destroy(NULL));
    OK(isokern_module_destroy(NULL));
    OK(isokern_kernel_destroy(NULL));
    OK(isokern_graph_destroy(NULL));
    OK(isokern_tree_destroy(NULL));
    OK(isokern_field_destroy(NULL));
    EXPECT(strstr(isokern_last_error(), "is no handle"));
}

static void handles(void) {
    isokern_buffer *stale = buffer_of(it, ISOKERN_TYPE_U8, 1, NULL), *later;
    OK(isokern_buffer_destroy(stale));
    later = buffer_of(it, ISOKERN_TYPE_U8, 1, NULL);
    REFUSED(isokern_buffer_destroy(stale), INVALID_HANDLE, "the buffer has been destroyed");
    refuse_everywhere(NULL, "is null");
    refuse_everywhere(&later, "is no handle");
    refuse_everywhere((void *)3, "is no handle");
    refuse_everywhere(stale, "buffer");
    REFUSED(isokern_queue_destroy((isokern_queue *)later), INVALID_HANDLE,
            "an isokern_buffer was given in place of an isokern_queue");
    REFUSED(isokern_buffer_destroy((isokern_buffer *)it.device), INVALID_HANDLE, "isokern_device");
    OK(isokern_buffer_destroy(later));
}

static void never_called(void *context) { EXPECT(context && false); }

static void devices(void) {
    isokern_device *device = it.device;
    isokern_queue *queue;
    isokern_buffer *buffer;
    bool flag;
    int ordinal;
    double seconds;
    REFUSED(isokern_device_select("cpu:99", &device), NO_DEVICE, "cpu:99");
    EXPECT(device == NULL);
    REFUSED(isokern_device_select("abacus", &device), INVALID_SETTING, "abacus");
    INVALID(isokern_device_select("\xff", &device), "is not UTF-8");
    INVALID(isokern_device_select("cpu", NULL), "is null");
    INVALID(isokern_device_supports(it.device, "f128", &flag), "\"f64\"");
    INVALID(isokern_device_supports(it.device, NULL, &flag), "is null");
    INVALID(isokern_queue_create(it.device, 6, &queue), "no flags");
    INVALID(isokern_event_seconds(event, event, &seconds), "not timed");
    REFUSED(isokern_cuda_ordinal(it.device, &ordinal), UNSUPPORTED, "no CUDA");
    REFUSED(isokern_cuda_borrow_stream(it.device, NULL, &queue), UNSUPPORTED, "no CUDA");
    REFUSED(isokern_cuda_borrow_pointer(it.device, ISOKERN_TYPE_I32, 1, &ordinal, never_called, NULL,
                                        &buffer),
            UNSUPPORTED, "no CUDA");
    INVALID(isokern_cuda_lend(it.queue, &x, 1, 1, NULL, NULL, NULL), "the borrower is null");

    OK(isokern_device_select("check", &device));
    OK(isokern_queue_create(device, 0, &queue));
    INVALID(launch_saxpy(queue, saxpy, 2, y, x, 1, NULL), "but the queue is on check");
    OK(isokern_queue_destroy(queue));
}

static void structs_of_other_versions(void) {
    struct {
        isokern_buffer_info known;
        size_t added;
    } info = {.known.size = sizeof info, .added = 77};
    float a = 1;
    struct {
        isokern_argument known;
        size_t added;
    } all[] = {{isokern_argument_buffer("y", y), 0},
               {isokern_argument_buffer("x", x), 0},
               {isokern_argument_value("a", ISOKERN_TYPE_F32, &a, sizeof a), 0}};
    OK(isokern_buffer_describe(x, &info.known));
    EXPECT(info.known.size == sizeof info.known && info.known.count == 2 && info.added == 77);
    info.known.size = 0;
    INVALID(isokern_buffer_describe(x, &info.known), "sizeof(isokern_buffer_info)");
    info.known.size = SIZE_MAX;
    INVALID(isokern_buffer_describe(x, &info.known), "sizeof(isokern_buffer_info)");
    INVALID(isokern_buffer_describe(x, NULL), "is null");

    for (size_t index = 0; index < COUNT(all); index++) all[index].known.size = sizeof all[0];
    OK(isokern_graph_launch(it.queue, twice, &all[0].known, COUNT(all), NULL));
    all[2].added = 1;
    REFUSED(isokern_graph_launch(it.queue, twice, &all[0].known, COUNT(all), NULL), UNSUPPORTED,
            "only a later isokern");
}

static void buffers(void) {
    isokern_queue *queue = it.queue;
    isokern_buffer *made;
    const size_t huge[] = {1 << 24, 1 << 24, 1 << 24};
    float data[3] = {0};
    INVALID(isokern_buffer_create(queue, 0, 1, NULL, &made), "0 is no isokern_type");
    REFUSED(isokern_buffer_create(queue, ISOKERN_TYPE_F64, SIZE_MAX / 4, data, &made), OUT_OF_MEMORY,
            "overflows");
    REFUSED(isokern_buffer_create(queue, ISOKERN_TYPE_U8, SIZE_MAX / 4, NULL, &made), OUT_OF_MEMORY,
            "cannot make room");
    REFUSED(isokern_image_create(queue, ISOKERN_TYPE_U8, 4, huge, 3, NULL, &made), OUT_OF_MEMORY,
            "overflows");
    INVALID(isokern_image_create(queue, ISOKERN_TYPE_U8, 5, huge, 1, NULL, &made), "4 channels");
    INVALID(isokern_image_create(queue, ISOKERN_TYPE_BYTES, 1, huge, 1, NULL, &made), "need a type");
    INVALID(isokern_image_create(queue, ISOKERN_TYPE_U8, 1, (size_t[]){0}, 1, NULL, &made), "texels");
    INVALID(isokern_buffer_slice(x, 1, 2, &made), "the buffer's 2");
    INVALID(isokern_buffer_slice(x, SIZE_MAX, 2, &made), "the buffer's 2");
    INVALID(isokern_buffer_view(x, huge, 9, &made), "1 to 8 axes");
    INVALID(isokern_buffer_view(x, NULL, 1, &made), "is null");
    INVALID(isokern_buffer_read(queue, x, data, 4), "has 8 bytes");
    INVALID(isokern_buffer_read(queue, x, NULL, 8), "is null");
    INVALID(isokern_buffer_write(queue, x, data, 12), "has 8 bytes");
    INVALID(isokern_buffer_fill(queue, x, data, 0), "a pattern");
    INVALID(isokern_buffer_fill(queue, x, data, 2), "a pattern");
    INVALID(isokern_buffer_fill(queue, x, data, 12), "a pattern");
    INVALID(isokern_buffer_copy(queue, x, integers), "`f32`, and the other `i32`");
}

static void modules(const char *path) {
    static char file[1 << 22];
    FILE *stream = fopen(path, "rb");
    size_t bytes = fread(file, 1, sizeof file, stream);
    isokern_module *module;
    isokern_kernel *kernel;
    isokern_graph *graph;
    isokern_parameter_info info = {.size = sizeof info};
    fclose(stream);
    REFUSED(isokern_module_load("absent.ikm", &module), IO_FAILED, "absent.ikm");
    INVALID(isokern_module_load(NULL, &module), "is null");
    REFUSED(isokern_module_load_bytes(NULL, 0, &module), INVALID_MODULE, "cannot load");
    REFUSED(isokern_module_load_bytes(file, bytes - 1, &module), INVALID_MODULE, "cannot load");
    file[bytes / 2] ^= 1;
    REFUSED(isokern_module_load_bytes(file, bytes, &module), INVALID_MODULE, "checksum");
    INVALID(isokern_module_kernel(it.module, "daxpy", &kernel), "\"saxpy\"");
    INVALID(isokern_module_graph(it.module, "saxpy", &graph), "\"twice\"");
    INVALID(isokern_module_read_global(it.queue, it.module, "SUM", file, 4), "::TOTAL");
    INVALID(isokern_module_read_global(it.queue, it.module, "TOTAL", file, 2), "has 4 bytes");
    INVALID(isokern_module_write_global(it.queue, it.module, "TOTAL", file, 8), "has 4 bytes");
    INVALID(isokern_kernel_parameter_at(saxpy, 3, &info), "no parameter 3");
}

// It must be refused in place of `a`, by the kernel and the graph alike.
static void refuse_argument(isokern_argument bad, size_t count, const char *phrase) {
    float a = 1;
    isokern_grid grid = isokern_grid_items(2, 1, 1);
    isokern_argument all[] = {isokern_argument_buffer("y", y), isokern_argument_buffer("x", x), bad,
                              isokern_argument_value("a", ISOKERN_TYPE_F32, &a, sizeof a)};
    isokern_event *launched = event;
    INVALID(isokern_kernel_launch(it.queue, saxpy, &grid, all, count, NULL), phrase);
    INVALID(isokern_graph_launch(it.queue, twice, all, count, &launched), phrase);
    EXPECT(launched == NULL);
}

static void launches(void) {
    const double wide = 1;
    const isokern_argument right = isokern_argument_value("a", ISOKERN_TYPE_F32, &wide, 4);
    isokern_argument unknown = right;
    isokern_grid grid = isokern_grid_items(2, 1, 1);
    isokern_kernel *greens = kernel_of(it, "greens"), *greet = kernel_of(it, "greet");
    isokern_buffer *grey;
    unknown.kind = 99;
    OK(isokern_buffer_write(it.queue, y, (float[]){5, 6}, 8));
    refuse_argument(right, 2, "nothing for `a: f32`");
    refuse_argument(right, 4, "`a` is given twice");
    refuse_argument(right, SIZE_MAX, "at most 4096 arguments");
    refuse_argument(unknown, 3, "99 is no isokern_argument_kind");
    refuse_argument(isokern_argument_value("b", ISOKERN_TYPE_F32, &wide, 4), 3, "named \"b\"");
    refuse_argument(isokern_argument_value("b", ISOKERN_TYPE_F32, &wide, 4), 4, "named \"b\"");
    refuse_argument(isokern_argument_value(NULL, ISOKERN_TYPE_F32, &wide, 4), 3, "argument 2");
    refuse_argument(isokern_argument_value("a", ISOKERN_TYPE_I32, &wide, 4), 3, "`a` takes `f32`");
    refuse_argument(isokern_argument_value("a", ISOKERN_TYPE_F32, &wide, 8), 3, "the size 8");
    refuse_argument(isokern_argument_value("a", ISOKERN_TYPE_BYTES, &wide, 2), 3, "the size 2");
    refuse_argument(isokern_argument_value("a", ISOKERN_TYPE_F32, &wide, SIZE_MAX), 3, "at most");
    refuse_argument(isokern_argument_value("a", ISOKERN_TYPE_F32, NULL, 4), 3, "is null");
    refuse_argument(isokern_argument_value("a", 99, &wide, 4), 3, "no isokern_type");
    refuse_argument(isokern_argument_buffer("a", x), 3, "given a buffer");
    refuse_argument(isokern_argument_field("a", seeds), 3, "Field<i32, 1>");
    refuse_argument(isokern_argument_pointer("a", &wide), 3, "a raw pointer");
    INVALID(launch_saxpy(it.queue, saxpy, 2, y, integers, 1, NULL), "a buffer of `i32`");
    INVALID(isokern_graph_launch(it.queue, twice, NULL, 3, NULL), "is null");
    EXPECT(holds(it, y, (float[]){5, 6}, 8));

    OK(isokern_image_create(it.queue, ISOKERN_TYPE_U8, 1, (size_t[]){8, 8}, 2, NULL, &grey));
    INVALID(isokern_kernel_launch(it.queue, greens, &grid,
                                  (isokern_argument[]){isokern_argument_buffer("out", y),
                                                       isokern_argument_buffer("image", grey)},
                                  2, NULL),
            "View<[u8; 4], 2>");
    INVALID(isokern_kernel_launch(it.queue, greet, NULL, NULL, 0, NULL), "is null");
    grid = isokern_grid_groups(1, 0);
    REFUSED(isokern_kernel_launch(it.queue, greet, &grid, NULL, 0, NULL), INVALID_GRID, "greet");
    grid.kind = 0;
    REFUSED(isokern_kernel_launch(it.queue, greet, &grid, NULL, 0, NULL), INVALID_GRID, "grid_kind");
    OK(isokern_buffer_destroy(grey));
    OK(isokern_kernel_destroy(greens));
    OK(isokern_kernel_destroy(greet));
}

static void faults(void) {
    float data[2];
    size_t count;
    isokern_kernel *sow = kernel_of(it, "sow");
    isokern_grid too_many = isokern_grid_items(5, 1, 1);
    isokern_argument fields = isokern_argument_tree(tree);
    OK(launch_saxpy(it.queue, saxpy, 3, y, x, 0, NULL));
    REFUSED(isokern_queue_wait(it.queue), FAULT, "`saxpy` faulted in item 2");
    REFUSED(isokern_buffer_read(it.queue, y, data, sizeof data), FAULT, "basics.rs");
    OK(isokern_buffer_clear_fault(y));
    EXPECT(holds(it, y, (float[]){5, 6}, 8));

    OK(isokern_kernel_launch(it.queue, sow, &too_many, &fields, 1, NULL));
    REFUSED(isokern_queue_wait(it.queue), FAULT, "`sow` faulted in item 4");
    OK(isokern_tree_clear_fault(tree));
    OK(isokern_field_count(seeds, &count));
    EXPECT(count == 32);
    OK(isokern_kernel_destroy(sow));
}

static void fields(void) {
    isokern_tree *other;
    isokern_field *field;
    const int32_t corner[] = {0, 0};
    INVALID(isokern_tree_create(it.queue, it.module, "sand", &other), "\"soil\"");
    INVALID(isokern_tree_field(tree, "weeds", &field), "\"plots\"");
    INVALID(isokern_field_read(seeds, corner, (size_t[]){2}, 1, x), "`i32`, and the other `f32`");
    INVALID(isokern_field_read(seeds, corner, (size_t[]){2, 1}, 2, integers), "1 axes, not 2");
    INVALID(isokern_field_read(seeds, corner, (size_t[]){3}, 1, integers), "take 12 bytes");
    INVALID(isokern_field_write(seeds, NULL, (size_t[]){2}, 1, integers), "is null");
    INVALID(isokern_field_write(seeds, (int32_t[]){INT32_MAX}, (size_t[]){2}, 1, integers),
            "2147483647");
    OK(isokern_tree_field(tree, "plots", &field));
    INVALID(isokern_field_read(field, corner, (size_t[]){2}, 1, integers), "is no field");
    INVALID(isokern_field_reserve(field, SIZE_MAX), "its limit");
    OK(isokern_field_destroy(field));
}

static void algorithms(void) {
    isokern_queue *queue = it.queue;
    isokern_buffer *bytes = buffer_of(it, ISOKERN_TYPE_U8, 3, NULL);
    isokern_buffer *longer = buffer_of(it, ISOKERN_TYPE_F32, 3, NULL);
    isokern_fft_options options = {.size = sizeof options, .axes = 1, .shape = {2}};
    double sum;
    REFUSED(isokern_sort(queue, bytes, 0), UNSUPPORTED, "not `u8`");
    INVALID(isokern_sort(queue, x, 2), "no isokern_order");
    INVALID(isokern_sort_pairs(queue, x, bytes, 0), "4 or 8 bytes");
    INVALID(isokern_sort_pairs(queue, x, x, 0), "overlap");
    INVALID(isokern_scan(queue, x, integers, 0), "`i32`");
    INVALID(isokern_scan(queue, x, longer, 0), "[3]");
    INVALID(isokern_scan(queue, x, y, 2), "no isokern_scan_kind");
    INVALID(isokern_sum(queue, x, &sum, sizeof sum), "has 4 bytes");
    INVALID(isokern_fft(queue, x, y, &options), "the input must be [2] elements of 8 bytes");
    REFUSED(isokern_fft(queue, integers, integers, &options), UNSUPPORTED, "not `i32`");
    options.kind = 4;
    INVALID(isokern_fft(queue, x, y, &options), "no isokern_fft_kind");
    options.norm = 3;
    INVALID(isokern_fft(queue, x, y, &options), "no isokern_fft_norm");
    options.axes = 9;
    INVALID(isokern_fft(queue, x, y, &options), "1 to 8 axes");
    options.axes = 0;
    INVALID(isokern_fft(queue, x, y, &options), "1 to 8 axes");
    OK(isokern_buffer_destroy(bytes));
    OK(isokern_buffer_destroy(longer));
}

static void a_forked_child(void) {
    int status;
    if (fork() == 0) _exit(isokern_queue_wait(it.queue));
    wait(&status);
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == ISOKERN_STATUS_UNSUPPORTED);
}

int main(int argc, char **argv) {
    it = set_up(argc, argv);
    x = buffer_of(it, ISOKERN_TYPE_F32, 2, NULL);
    y = buffer_of(it, ISOKERN_TYPE_F32, 2, NULL);
    integers = buffer_of(it, ISOKERN_TYPE_I32, 2, NULL);
    saxpy = kernel_of(it, "saxpy");
    OK(isokern_module_graph(it.module, "twice", &twice));
    OK(isokern_tree_create(it.queue, it.module, "soil", &tree));
    OK(isokern_tree_field(tree, "seeds", &seeds));
    OK(isokern_event_record(it.queue, &event));

    handles();
    destroying_null_keeps_the_last_error();
    devices();
    structs_of_other_versions();
    buffers();
    modules(argv[1]);
    launches();
    faults();
    fields();
    algorithms();
    a_forked_child();

    OK(isokern_event_destroy(event));
    OK(isokern_field_destroy(seeds));
    OK(isokern_tree_destroy(tree));
    OK(isokern_graph_destroy(twice));
    OK(isokern_kernel_destroy(saxpy));
    OK(isokern_buffer_destroy(integers));
    OK(isokern_buffer_destroy(y));
    OK(isokern_buffer_destroy(x));
    return pass(it);
}
