#include <stdio.h>

#include <isokern.h>

int main(void) {
    const int32_t given = 42;
    int32_t found = 0;
    isokern_device *device;
    isokern_queue *queue;
    isokern_buffer *buffer;
    if (isokern_device_select(NULL, &device) || isokern_queue_create(device, 0, &queue) ||
        isokern_buffer_create(queue, ISOKERN_TYPE_I32, 1, &given, &buffer) ||
        isokern_buffer_read(queue, buffer, &found, sizeof found)) {
        fprintf(stderr, "%s\n", isokern_last_error());
        return 1;
    }
    unsigned version = isokern_version();
    printf("%u.%u.%u %d\n", version / 1000000, version / 1000 % 1000, version % 1000, found);
    return isokern_buffer_destroy(buffer) || isokern_queue_destroy(queue);
}
