// isokern's C API. cbindgen writes this file from crates/isokern-capi/src/api.
//
// - Results come last. A handle that a failed call was to give is null.
// - A handle is checked on each use, and is no address. Each but a device's is destroyed once, in any
//   order. Destroying null does nothing. Any thread may use any handle at any time, but see
//   `isokern_sort`.
// - Set a struct's `size` to its `sizeof`. A call that fills one leaves the size that it filled.
// - Strings are UTF-8. No call but `isokern_cuda_borrow_pointer` keeps a pointer to the
//   host's memory.

#ifndef ISOKERN_H
#define ISOKERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version that this header describes, as `isokern_version` gives it.
#define ISOKERN_VERSION 1000

// Numbers in a device's memory. A view or an image is a buffer with a shape.
typedef struct isokern_buffer isokern_buffer;

// Something that runs kernels. Each has one handle, which lasts as long as the process.
typedef struct isokern_device isokern_device;

// Work that may still be running.
typedef struct isokern_event isokern_event;

// A field or a named level of a tree, which it may outlive.
typedef struct isokern_field isokern_field;

// Launches, copies, fills and operations on fields that were recorded in a module, which it may outlive.
typedef struct isokern_graph isokern_graph;

// A kernel of a module, which it may outlive.
typedef struct isokern_kernel isokern_kernel;

// Kernels, graphs, layouts and globals from one file. It belongs to no device.
typedef struct isokern_module isokern_module;

// Runs work on one device, in order. Work on overlapping memory is ordered across queues too.
typedef struct isokern_queue isokern_queue;

// The memory of sparse fields that share a layout. Calls on it and its fields use the queue that it
// was made with.
typedef struct isokern_tree isokern_tree;

// What a call returns. After any but `ISOKERN_STATUS_OK`, `isokern_last_error` says more.
typedef int32_t isokern_status;
#define ISOKERN_STATUS_OK 0
// A handle is null, has been destroyed, is of another kind, or never was one.
#define ISOKERN_STATUS_INVALID_HANDLE 1
// A name, a type, a size or a pointer is wrong, or a buffer is on another device.
#define ISOKERN_STATUS_INVALID_ARGUMENT 2
// The grid does not suit the kernel.
#define ISOKERN_STATUS_INVALID_GRID 3
// A selection of devices, or an environment variable, could not be understood.
#define ISOKERN_STATUS_INVALID_SETTING 4
// A module is cut short, altered, too large or from a later release.
#define ISOKERN_STATUS_INVALID_MODULE 5
// No device matches the selection.
#define ISOKERN_STATUS_NO_DEVICE 6
// The device, or this version of the library, lacks what the call needs.
#define ISOKERN_STATUS_UNSUPPORTED 7
#define ISOKERN_STATUS_OUT_OF_MEMORY 8
#define ISOKERN_STATUS_COMPILE_FAILED 9
// An item of a kernel faulted, or the checker found an error.
#define ISOKERN_STATUS_FAULT 10
// A callback began a wait that could only have ended after it.
#define ISOKERN_STATUS_DEADLOCK 11
#define ISOKERN_STATUS_DRIVER_FAILED 12
// A file could not be read.
#define ISOKERN_STATUS_IO_FAILED 13
// A bug in isokern.
#define ISOKERN_STATUS_INTERNAL 14

// Floats go by IEEE 754's total order: -0 is below +0, and NaNs are at the ends.
typedef uint32_t isokern_order;
#define ISOKERN_ORDER_ASCENDING 0
#define ISOKERN_ORDER_DESCENDING 1

// Whether a running sum includes the number in its own place.
typedef uint32_t isokern_scan_kind;
#define ISOKERN_SCAN_KIND_INCLUSIVE 0
#define ISOKERN_SCAN_KIND_EXCLUSIVE 1

// The type of each number in a value or a buffer. A vector, an array, a complex number or a struct
// whose numbers are all alike has their type.
typedef uint32_t isokern_type;
// For a struct with numbers of several types, or with padding. Only its size is checked.
#define ISOKERN_TYPE_BYTES 1
#define ISOKERN_TYPE_BOOL 2
#define ISOKERN_TYPE_I8 3
#define ISOKERN_TYPE_U8 4
#define ISOKERN_TYPE_I16 5
#define ISOKERN_TYPE_U16 6
#define ISOKERN_TYPE_I32 7
#define ISOKERN_TYPE_U32 8
// Also Rust's `isize`.
#define ISOKERN_TYPE_I64 9
// Also Rust's `usize`.
#define ISOKERN_TYPE_U64 10
#define ISOKERN_TYPE_F16 11
#define ISOKERN_TYPE_F32 12
#define ISOKERN_TYPE_F64 13

typedef struct isokern_buffer_info {
    size_t size;
    isokern_type type;
    // How many numbers it has.
    size_t count;
    size_t bytes;
    // 0 unless it is a view or an image.
    size_t axes;
    size_t shape[8];
} isokern_buffer_info;

// Frees borrowed memory. It may be called on any thread, and must not wait for a queue.
typedef void (*isokern_cuda_release)(void *context);

// Puts work in a `cudaStream_t`, given the device pointer of each buffer. It must return normally.
typedef void (*isokern_cuda_borrower)(void *stream, void *const *pointers, void *context);

// What a device is, and the most that it takes. The strings last as long as the process.
typedef struct isokern_device_info {
    size_t size;
    // "cpu", "check", "cuda", "vulkan" or "opencl".
    const char *backend;
    // Its place in its back end: the 1 of "cuda:1".
    size_t index;
    const char *name;
    // What kernels are compiled for, for people to read.
    const char *target;
    // Whether it is a Vulkan or OpenCL driver that runs on the CPU.
    bool is_software;
    // Items in a group, in all and along each axis.
    size_t group_items;
    size_t group_size[3];
    // Groups along each axis of a grid.
    size_t group_count[3];
    // Shared memory for a group.
    size_t shared_bytes;
    uint64_t memory_bytes;
    // Threads on a CPU, multiprocessors on a GPU.
    size_t compute_units;
} isokern_device_info;

typedef struct isokern_field_info {
    size_t size;
    isokern_type type;
    // The size of an element, or 0 for a level.
    size_t bytes;
    size_t axes;
    // The first cell, and the number of cells, along each axis.
    int32_t origin[4];
    uint64_t extent[4];
} isokern_field_info;

// A complex number is two floats, the real part first. The signs are NumPy's.
typedef uint32_t isokern_fft_kind;
#define ISOKERN_FFT_KIND_FORWARD 0
#define ISOKERN_FFT_KIND_INVERSE 1
// From real numbers to the first n / 2 + 1 coefficients along the last axis.
#define ISOKERN_FFT_KIND_REAL 2
// From those coefficients to real numbers.
#define ISOKERN_FFT_KIND_REAL_INVERSE 3

// Which direction is divided by the number of points.
typedef uint32_t isokern_fft_norm;
#define ISOKERN_FFT_NORM_BACKWARD 0
#define ISOKERN_FFT_NORM_FORWARD 1
// Both, by its root.
#define ISOKERN_FFT_NORM_ORTHO 2

typedef struct isokern_fft_options {
    size_t size;
    isokern_fft_kind kind;
    isokern_fft_norm norm;
    // The signal's shape, outermost axis first, in either direction.
    size_t axes;
    size_t shape[8];
    // How many of the outermost axes are a batch, and are not transformed.
    size_t batch_axes;
} isokern_fft_options;

// What the `count` of a grid is.
typedef uint32_t isokern_grid_kind;
// Exactly so many items, in groups that the device chooses. The kernel must not use groups.
#define ISOKERN_GRID_KIND_ITEMS 1
// So many groups of `group_size`.
#define ISOKERN_GRID_KIND_GROUPS 2
// At least so many items, in whole groups of the size that the kernel fixes.
#define ISOKERN_GRID_KIND_COVERING 3
// Nothing: there is an item for each active cell of the field that the kernel loops over.
#define ISOKERN_GRID_KIND_ACTIVE 4

// The items of a launch, along x, y and z. `isokern_grid_items` and its kin make them.
typedef struct isokern_grid {
    size_t size;
    isokern_grid_kind kind;
    size_t count[3];
    size_t group_size[3];
    // Shared memory for each group, beside what the kernel declares with a fixed size.
    size_t shared_bytes;
} isokern_grid;

// What the `data` of an argument is.
typedef uint32_t isokern_argument_kind;
// It points to a value, which the launch copies.
#define ISOKERN_ARGUMENT_KIND_VALUE 1
// A buffer, a view or an image. Its start also serves for a raw pointer.
#define ISOKERN_ARGUMENT_KIND_BUFFER 2
// A field or a level.
#define ISOKERN_ARGUMENT_KIND_FIELD 3
// A tree, whose fields and levels go to the parameters that have their names and no other argument.
#define ISOKERN_ARGUMENT_KIND_TREE 4
// A device's address, for a raw pointer. Nothing checks or orders what a kernel does with it.
#define ISOKERN_ARGUMENT_KIND_POINTER 5

// One argument of a launch. `isokern_argument_value` and its kin make them.
typedef struct isokern_argument {
    size_t size;
    // The parameter's. A tree needs none.
    const char *name;
    isokern_argument_kind kind;
    // Only a value has a type and bytes.
    isokern_type type;
    const void *data;
    size_t bytes;
} isokern_argument;

// One parameter of a kernel or a graph. The strings last as long as that handle.
typedef struct isokern_parameter_info {
    size_t size;
    const char *name;
    // Its type as Rust spells it, for people to read.
    const char *spelling;
    isokern_argument_kind kind;
    isokern_type type;
    bool is_written;
    // The size of the value or of an element, or 0 if it is left open.
    size_t bytes;
    // Those of a view, a field or a level, or else 0.
    size_t axes;
} isokern_parameter_info;

// Bits for `isokern_queue_create`.
typedef uint32_t isokern_queue_flags;
// Its launches are timed, for `isokern_event_seconds`.
#define ISOKERN_QUEUE_FLAGS_TIMED 1

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, as major * 1000000 + minor * 1000 + patch.
uint32_t isokern_version(void);

// Queues a stable sort, in place. No other thread may queue a write to its buffers during the call.
// This and the next three take integers and floats of 32 and 64 bits.
isokern_status isokern_sort(const struct isokern_queue *queue,
                            const struct isokern_buffer *keys,
                            isokern_order order);

// Like `isokern_sort`, and moves each value with its key. Values have any type, and 4 or 8 bytes each.
isokern_status isokern_sort_pairs(const struct isokern_queue *queue,
                                  const struct isokern_buffer *keys,
                                  const struct isokern_buffer *values,
                                  isokern_order order);

// Queues the running sums of a buffer, into itself or another of its type and size.
isokern_status isokern_scan(const struct isokern_queue *queue,
                            const struct isokern_buffer *from,
                            const struct isokern_buffer *to,
                            isokern_scan_kind kind);

// Waits, and gives the sum in the buffer's own type. Integers wrap, and floats have the same bits on
// every device.
isokern_status isokern_sum(const struct isokern_queue *queue,
                           const struct isokern_buffer *buffer,
                           void *sum,
                           size_t bytes);

// A buffer of `count` numbers, which are copied from `data`, or are zero if that is null. For
// `ISOKERN_TYPE_BYTES`, the count is of bytes.
isokern_status isokern_buffer_create(const struct isokern_queue *queue,
                                     isokern_type type,
                                     size_t count,
                                     const void *data,
                                     struct isokern_buffer **buffer);

// Like `isokern_buffer_create`, for texels of 1 to 4 channels along 1 to 3 axes, outermost first, with
// no gaps. The type is what a channel stores: `Rgba8` is four of `ISOKERN_TYPE_U8`.
isokern_status isokern_image_create(const struct isokern_queue *queue,
                                    isokern_type type,
                                    size_t channels,
                                    const size_t *shape,
                                    size_t axes,
                                    const void *data,
                                    struct isokern_buffer **image);

// Another handle, with no shape, for `count` of a buffer's numbers. The memory lasts as long as any.
isokern_status isokern_buffer_slice(const struct isokern_buffer *buffer,
                                    size_t first,
                                    size_t count,
                                    struct isokern_buffer **slice);

// Another handle for all of a buffer, for a kernel's `View`. The shape counts that view's elements,
// outermost axis first, and a launch checks that they fit.
isokern_status isokern_buffer_view(const struct isokern_buffer *buffer,
                                   const size_t *shape,
                                   size_t axes,
                                   struct isokern_buffer **view);

isokern_status isokern_buffer_describe(const struct isokern_buffer *buffer,
                                       struct isokern_buffer_info *info);

// Waits for the work that writes it, and copies all of it to the host, or gives the fault that marks it.
isokern_status isokern_buffer_read(const struct isokern_queue *queue,
                                   const struct isokern_buffer *buffer,
                                   void *data,
                                   size_t bytes);

// Replaces all of it, and has finished reading `data` when it returns.
isokern_status isokern_buffer_write(const struct isokern_queue *queue,
                                    const struct isokern_buffer *buffer,
                                    const void *data,
                                    size_t bytes);

// Queues filling it with a pattern of whole numbers, whose size divides its own.
isokern_status isokern_buffer_fill(const struct isokern_queue *queue,
                                   const struct isokern_buffer *buffer,
                                   const void *pattern,
                                   size_t bytes);

// Queues a copy between buffers of one type and size, on any devices. They may overlap.
isokern_status isokern_buffer_copy(const struct isokern_queue *queue,
                                   const struct isokern_buffer *from,
                                   const struct isokern_buffer *to);

// Waits for the work on it, and removes the marks of faults, so that what it holds can be read.
isokern_status isokern_buffer_clear_fault(const struct isokern_buffer *buffer);

// It does not wait: work that was given the buffer keeps the memory until it ends.
isokern_status isokern_buffer_destroy(struct isokern_buffer *buffer);

// The number by which `cudaSetDevice` knows a device. For any other than a `cuda` device, this and
// the next three give `ISOKERN_STATUS_UNSUPPORTED`.
isokern_status isokern_cuda_ordinal(const struct isokern_device *device, int *ordinal);

// A queue that puts its work in a `cudaStream_t`, which must outlast it and may be null. Its work may
// reach the stream late, so put what must follow that there within `isokern_cuda_lend`.
isokern_status isokern_cuda_borrow_stream(const struct isokern_device *device,
                                          void *stream,
                                          struct isokern_queue **queue);

// A buffer in CUDA's device, pinned or managed memory, which other code may then use only within
// `isokern_cuda_lend`. Unless this fails or `release` is null, that is called once the buffer has been
// destroyed and the work on it is over.
isokern_status isokern_cuda_borrow_pointer(const struct isokern_device *device,
                                           isokern_type type,
                                           size_t count,
                                           void *pointer,
                                           isokern_cuda_release release,
                                           void *context,
                                           struct isokern_buffer **buffer);

// Calls `borrower` on this thread, to put work in the queue's stream in place of one launch. That work
// may write the first `written` of the buffers, and read all. `event` may be null.
isokern_status isokern_cuda_lend(const struct isokern_queue *queue,
                                 struct isokern_buffer *const *buffers,
                                 size_t count,
                                 size_t written,
                                 isokern_cuda_borrower borrower,
                                 void *context,
                                 struct isokern_event **event);

// The first device that matches one of the terms, such as "cuda:1,gpu,cpu". If they are null,
// `ISOKERN_DEVICE` gives them; if that is unset too, it is the best GPU, or else the CPU.
isokern_status isokern_device_select(const char *terms, struct isokern_device **device);

// How many devices all the back ends have. It loads each one's driver.
isokern_status isokern_device_count(size_t *count);

// One of those that `isokern_device_count` counts.
isokern_status isokern_device_at(size_t index, struct isokern_device **device);

isokern_status isokern_device_describe(const struct isokern_device *device,
                                       struct isokern_device_info *info);

// Whether it has a capability that `isokern devices` names, such as "f64" or "atomic-i64".
isokern_status isokern_device_supports(const struct isokern_device *device,
                                       const char *capability,
                                       bool *is_supported);

// An event that is over when all the work that the queue has been given is.
isokern_status isokern_event_record(const struct isokern_queue *queue,
                                    struct isokern_event **event);

// Holds a queue's later work back until an event of any device is over. It returns at once.
isokern_status isokern_queue_wait_for(const struct isokern_queue *queue,
                                      const struct isokern_event *event);

// Waits until it is over. A launch's event gives that launch's fault.
isokern_status isokern_event_wait(const struct isokern_event *event);

// Whether `isokern_event_wait` would return at once.
isokern_status isokern_event_query(const struct isokern_event *event, bool *is_over);

// Waits for two launches of timed queues, and gives the time from the start of the first to the end
// of the last. They may be the same. A graph's event is that of its last step.
isokern_status isokern_event_seconds(const struct isokern_event *first,
                                     const struct isokern_event *last,
                                     double *seconds);

// The work goes on.
isokern_status isokern_event_destroy(struct isokern_event *event);

// A tree with one of a module's layouts, and no active cell.
isokern_status isokern_tree_create(const struct isokern_queue *queue,
                                   const struct isokern_module *module,
                                   const char *layout,
                                   struct isokern_tree **tree);

// The field or the level with this name.
isokern_status isokern_tree_field(const struct isokern_tree *tree,
                                  const char *name,
                                  struct isokern_field **field);

// Deactivates every cell.
isokern_status isokern_tree_clear(const struct isokern_tree *tree);

// Like `isokern_buffer_clear_fault`, for all its fields.
isokern_status isokern_tree_clear_fault(const struct isokern_tree *tree);

isokern_status isokern_tree_destroy(struct isokern_tree *tree);

isokern_status isokern_field_describe(const struct isokern_field *field,
                                      struct isokern_field_info *info);

// Waits, and counts its active cells.
isokern_status isokern_field_count(const struct isokern_field *field, size_t *count);

// Makes room for so many active blocks of its level.
isokern_status isokern_field_reserve(const struct isokern_field *field, size_t blocks);

// Deactivates each cell of its level.
isokern_status isokern_field_deactivate_all(const struct isokern_field *field);

// Queues a copy of a block of cells to a buffer of exactly its size. Inactive cells give zeros.
isokern_status isokern_field_read(const struct isokern_field *field,
                                  const int32_t *corner,
                                  const size_t *shape,
                                  size_t axes,
                                  const struct isokern_buffer *to);

// Queues the reverse copy. An element activates its cell, unless its bytes are all zero.
isokern_status isokern_field_write(const struct isokern_field *field,
                                   const int32_t *corner,
                                   const size_t *shape,
                                   size_t axes,
                                   const struct isokern_buffer *from);

isokern_status isokern_field_destroy(struct isokern_field *field);

// Queues a transform of any length, between buffers of `ISOKERN_TYPE_F32` or `ISOKERN_TYPE_F64`, which may overlap.
isokern_status isokern_fft(const struct isokern_queue *queue,
                           const struct isokern_buffer *from,
                           const struct isokern_buffer *to,
                           const struct isokern_fft_options *options);

// Queues a kernel, with an argument for each parameter, in any order. `event` may be null.
isokern_status isokern_kernel_launch(const struct isokern_queue *queue,
                                     const struct isokern_kernel *kernel,
                                     const struct isokern_grid *grid,
                                     const struct isokern_argument *arguments,
                                     size_t count,
                                     struct isokern_event **event);

// Queues a graph's steps, in the same way. The arguments are checked before any step is queued.
isokern_status isokern_graph_launch(const struct isokern_queue *queue,
                                    const struct isokern_graph *graph,
                                    const struct isokern_argument *arguments,
                                    size_t count,
                                    struct isokern_event **event);

// Reads a file. A module is code, and must be trusted as a shared library is.
isokern_status isokern_module_load(const char *path, struct isokern_module **module);

// Like `isokern_module_load`, for a file's bytes, which it does not keep.
isokern_status isokern_module_load_bytes(const void *data,
                                         size_t bytes,
                                         struct isokern_module **module);

isokern_status isokern_module_kernel(const struct isokern_module *module,
                                     const char *name,
                                     struct isokern_kernel **kernel);

isokern_status isokern_module_graph(const struct isokern_module *module,
                                    const char *name,
                                    struct isokern_graph **graph);

// Whether it has ready code, for any target, that this release made and so can run.
isokern_status isokern_module_has_ready_code(const struct isokern_module *module,
                                             bool *has_ready_code);

// Waits for the work that writes the device's copy of a global, and copies all of it to the host.
// The name is a Rust static's whole path, or its last part if no other has that.
isokern_status isokern_module_read_global(const struct isokern_queue *queue,
                                          const struct isokern_module *module,
                                          const char *name,
                                          void *data,
                                          size_t bytes);

// Replaces all of the device's copy of a global, and has finished reading `data` when it returns.
isokern_status isokern_module_write_global(const struct isokern_queue *queue,
                                           const struct isokern_module *module,
                                           const char *name,
                                           const void *data,
                                           size_t bytes);

isokern_status isokern_module_destroy(struct isokern_module *module);

isokern_status isokern_kernel_destroy(struct isokern_kernel *kernel);

isokern_status isokern_graph_destroy(struct isokern_graph *graph);

isokern_status isokern_kernel_parameter_count(const struct isokern_kernel *kernel, size_t *count);

isokern_status isokern_kernel_parameter_at(const struct isokern_kernel *kernel,
                                           size_t index,
                                           struct isokern_parameter_info *info);

isokern_status isokern_graph_parameter_count(const struct isokern_graph *graph, size_t *count);

isokern_status isokern_graph_parameter_at(const struct isokern_graph *graph,
                                          size_t index,
                                          struct isokern_parameter_info *info);

// The flags may be 0.
isokern_status isokern_queue_create(const struct isokern_device *device,
                                    isokern_queue_flags flags,
                                    struct isokern_queue **queue);

// Waits for all its work. Gives its oldest fault that no call has given yet.
isokern_status isokern_queue_wait(const struct isokern_queue *queue);

// Once no tree needs the queue, this waits for its work and prints the faults that no call gave.
isokern_status isokern_queue_destroy(struct isokern_queue *queue);

// Why this thread's latest failed call failed, or "" if none has. It lasts until the next one fails.
const char *isokern_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus


static inline isokern_argument isokern_argument_value(const char *name, isokern_type type,
                                                      const void *value, size_t bytes) {
    isokern_argument made = {sizeof made, name, ISOKERN_ARGUMENT_KIND_VALUE, type, value, bytes};
    return made;
}

static inline isokern_argument isokern_argument_buffer(const char *name,
                                                       const isokern_buffer *buffer) {
    isokern_argument made = {sizeof made, name, ISOKERN_ARGUMENT_KIND_BUFFER, 0, buffer, 0};
    return made;
}

static inline isokern_argument isokern_argument_field(const char *name, const isokern_field *field) {
    isokern_argument made = {sizeof made, name, ISOKERN_ARGUMENT_KIND_FIELD, 0, field, 0};
    return made;
}

static inline isokern_argument isokern_argument_tree(const isokern_tree *tree) {
    isokern_argument made = {sizeof made, "", ISOKERN_ARGUMENT_KIND_TREE, 0, tree, 0};
    return made;
}

static inline isokern_argument isokern_argument_pointer(const char *name, const void *pointer) {
    isokern_argument made = {sizeof made, name, ISOKERN_ARGUMENT_KIND_POINTER, 0, pointer, 0};
    return made;
}

static inline isokern_grid isokern_grid_items(size_t x, size_t y, size_t z) {
    isokern_grid made = {sizeof made, ISOKERN_GRID_KIND_ITEMS, {x, y, z}, {1, 1, 1}, 0};
    return made;
}

// Along x. For more axes, set the rest of `count` and `group_size` afterwards.
static inline isokern_grid isokern_grid_groups(size_t count, size_t size) {
    isokern_grid made = {sizeof made, ISOKERN_GRID_KIND_GROUPS, {count, 1, 1}, {size, 1, 1}, 0};
    return made;
}

static inline isokern_grid isokern_grid_covering(size_t x, size_t y, size_t z) {
    isokern_grid made = {sizeof made, ISOKERN_GRID_KIND_COVERING, {x, y, z}, {1, 1, 1}, 0};
    return made;
}

static inline isokern_grid isokern_grid_active(void) {
    isokern_grid made = {sizeof made, ISOKERN_GRID_KIND_ACTIVE, {1, 1, 1}, {1, 1, 1}, 0};
    return made;
}

#endif  // ISOKERN_H
