// Shares memory and a stream with code that calls NVIDIA's driver itself.

#include <dlfcn.h>

#include "testing.h"

static int (*retain_context)(void **, int), (*set_context)(void *);
static int (*create_stream)(void **, unsigned), (*destroy_stream)(void *);
static int (*allocate)(void **, size_t), (*free_memory)(void *);
static int (*set_words)(void *, unsigned, size_t, void *), (*copy)(void *, void *, size_t, void *);

static void *stream, *memory;

#define FIND(function, name) EXPECT((*(void **)&function = dlsym(driver, name)) != NULL)

static void find_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    EXPECT(driver != NULL);
    FIND(retain_context, "cuDevicePrimaryCtxRetain");
    FIND(set_context, "cuCtxSetCurrent");
    FIND(create_stream, "cuStreamCreate");
    FIND(destroy_stream, "cuStreamDestroy_v2");
    FIND(allocate, "cuMemAlloc_v2");
    FIND(free_memory, "cuMemFree_v2");
    FIND(set_words, "cuMemsetD32Async");
    FIND(copy, "cuMemcpyDtoDAsync_v2");
}

static void count_release(void *releases) { __atomic_fetch_add((int *)releases, 1, __ATOMIC_SEQ_CST); }

static void copy_second_to_first(void *lent, void *const *pointers, void *calls) {
    EXPECT(lent == stream && pointers[1] == memory);
    EXPECT(copy(pointers[0], pointers[1], 8, lent) == 0);
    ++*(int *)calls;
}

int main(int argc, char **argv) {
    const unsigned two_as_float = 0x40000000;
    static int releases;
    int ordinal, calls = 0;
    void *context;
    isokern_queue *queue;
    isokern_buffer *borrowed;
    setup it = set_up(argc, argv);
    find_driver();
    OK(isokern_cuda_ordinal(it.device, &ordinal));
    EXPECT(!retain_context(&context, ordinal) && !set_context(context));
    EXPECT(!create_stream(&stream, 1) && !allocate(&memory, 8));
    EXPECT(!set_words(memory, two_as_float, 2, stream));

    OK(isokern_cuda_borrow_stream(it.device, stream, &queue));
    REFUSED(isokern_cuda_borrow_pointer(it.device, ISOKERN_TYPE_F32, 1, &calls, count_release,
                                        &releases, &borrowed),
            INVALID_ARGUMENT, "neither allocated nor registered");
    OK(isokern_cuda_borrow_pointer(it.device, ISOKERN_TYPE_F32, 2, memory, count_release, &releases,
                                   &borrowed));
    isokern_kernel *saxpy = kernel_of(it, "saxpy");
    isokern_buffer *x = buffer_of(it, ISOKERN_TYPE_F32, 2, (float[]){1, 2});
    OK(launch_saxpy(queue, saxpy, 2, borrowed, x, 10, NULL));
    OK(isokern_cuda_lend(queue, (isokern_buffer *[]){x, borrowed}, 2, 1, copy_second_to_first, &calls,
                         NULL));
    EXPECT(calls == 1 && releases == 0 && holds(it, x, (float[]){12, 22}, 8));

    OK(isokern_buffer_destroy(borrowed));
    OK(isokern_buffer_destroy(x));
    OK(isokern_kernel_destroy(saxpy));
    OK(isokern_queue_destroy(queue));
    EXPECT(__atomic_load_n(&releases, __ATOMIC_SEQ_CST) == 1);
    EXPECT(!free_memory(memory) && !destroy_stream(stream));
    return pass(it);
}
