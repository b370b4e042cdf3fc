// Threads share a queue, a kernel and buffers, and race to use and destroy the same handles.

#define _POSIX_C_SOURCE 200809L
#include <pthread.h>

#include "testing.h"

enum { THREADS = 8, ROUNDS = 100 };

static setup it;
static isokern_kernel *saxpy;
static isokern_buffer *ones, *total, *doomed[ROUNDS];
static pthread_barrier_t together;

typedef struct {
    pthread_t thread;
    int number, destroyed;
} worker;

static void *work(void *context) {
    worker *self = context;
    isokern_queue *own;
    isokern_kernel *absent;
    char name[32];
    OK(isokern_queue_create(it.device, 0, &own));
    EXPECT(!*isokern_last_error());
    snprintf(name, sizeof name, "absent_%d", self->number);
    REFUSED(isokern_module_kernel(it.module, name, &absent), INVALID_ARGUMENT, name);
    pthread_barrier_wait(&together);
    EXPECT(strstr(isokern_last_error(), name));

    for (int round = 0; round < ROUNDS; round++) {
        OK(launch_saxpy(round % 2 ? own : it.queue, saxpy, 2, total, ones, 1, NULL));
        pthread_barrier_wait(&together);
        isokern_status used = launch_saxpy(own, saxpy, 2, doomed[round], ones, 1, NULL);
        isokern_status destroyed = isokern_buffer_destroy(doomed[round]);
        EXPECT(used == ISOKERN_STATUS_OK || used == ISOKERN_STATUS_INVALID_HANDLE);
        EXPECT(destroyed == ISOKERN_STATUS_OK || destroyed == ISOKERN_STATUS_INVALID_HANDLE);
        self->destroyed += destroyed == ISOKERN_STATUS_OK;
    }
    OK(isokern_queue_destroy(own));
    return NULL;
}

int main(int argc, char **argv) {
    worker workers[THREADS];
    int destroyed = 0;
    it = set_up(argc, argv);
    saxpy = kernel_of(it, "saxpy");
    ones = buffer_of(it, ISOKERN_TYPE_F32, 2, (float[]){1, 1});
    total = buffer_of(it, ISOKERN_TYPE_F32, 2, NULL);
    for (int round = 0; round < ROUNDS; round++) doomed[round] = buffer_of(it, ISOKERN_TYPE_F32, 2, NULL);
    pthread_barrier_init(&together, NULL, THREADS);
    for (int number = 0; number < THREADS; number++) {
        workers[number].number = number, workers[number].destroyed = 0;
        EXPECT(pthread_create(&workers[number].thread, NULL, work, &workers[number]) == 0);
    }
    for (int number = 0; number < THREADS; number++) {
        pthread_join(workers[number].thread, NULL);
        destroyed += workers[number].destroyed;
    }
    EXPECT(destroyed == ROUNDS && !*isokern_last_error());
    EXPECT(holds(it, total, (float[]){THREADS * ROUNDS, THREADS * ROUNDS}, 8));
    OK(isokern_buffer_destroy(ones));
    OK(isokern_buffer_destroy(total));
    OK(isokern_kernel_destroy(saxpy));
    return pass(it);
}
