// comet MODULE [LAUNCHES [BIRTHS]]: one graph spawns, moves and draws a comet's dust. The light of all
// its frames, and the last grains, are compared bit for bit with the host's.

#include <math.h>

#include "testing.h"

enum { SLOTS = 8192, SUB_STEPS = 7, SIDE = 256 };

typedef struct {
    float x, y, vx, vy;
} grain;

static struct {
    grain dust[SLOTS];
    bool is_active[SLOTS];
    uint32_t light[SIDE][SIDE], spawned;
    size_t active, departed;
} host;

static float scattered(uint32_t seed) {
    uint32_t mixed = seed * 0x9e3779b1u;
    return (float)((mixed ^ (mixed >> 15)) * 0x85ebca6bu >> 16) / 32768.0f - 1.0f;
}

static grain flown(grain it) {
    for (int step = 0; step < SUB_STEPS; step++) {
        float square = it.x * it.x + it.y * it.y + 0.01f;
        float pull = 0.002f / (square * sqrtf(square));
        it.vx -= it.x * pull, it.vy -= it.y * pull;
        it.x += it.vx * 0.004f, it.y += it.vy * 0.004f;
    }
    return it;
}

static void advance_on_the_host(grain head, uint64_t births) {
    for (uint64_t birth = 0; birth < births; birth++) {
        uint32_t number = host.spawned++;
        host.dust[number % SLOTS] = (grain){head.x, head.y, head.vx + scattered(2 * number),
                                            head.vy + scattered(2 * number + 1)};
        host.is_active[number % SLOTS] = true;
    }
    host.active = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        if (!host.is_active[slot]) continue;
        grain it = flown(host.dust[slot]);
        if (fabsf(it.x) < 1.0f && fabsf(it.y) < 1.0f) {
            host.dust[slot] = it, host.active++;
            host.light[(int)((it.y + 1.0f) * 127.5f)][(int)((it.x + 1.0f) * 127.5f)]++;
        } else {
            host.dust[slot] = (grain){0, 0, 0, 0}, host.is_active[slot] = false, host.departed++;
        }
    }
}

int main(int argc, char **argv) {
    setup it = set_up(argc, argv);
    int launches = argc > 2 ? atoi(argv[2]) : 10000;
    uint64_t births = argc > 3 ? (uint64_t)atoi(argv[3]) : 8;
    isokern_buffer *light = buffer_of(it, ISOKERN_TYPE_U32, SIDE * SIDE, NULL);
    isokern_buffer *spawned = buffer_of(it, ISOKERN_TYPE_U32, 1, NULL);
    isokern_buffer *grains = buffer_of(it, ISOKERN_TYPE_F32, 4 * SLOTS, NULL);
    isokern_graph *frame;
    isokern_tree *tree;
    isokern_field *dust;
    size_t active;
    name_device(it);
    OK(isokern_module_graph(it.module, "frame", &frame));
    OK(isokern_tree_create(it.queue, it.module, "sky", &tree));
    OK(isokern_tree_field(tree, "dust", &dust));

    for (int launch = 0; launch < launches; launch++) {
        float across = cosf(0.02f * (float)launch), down = sinf(0.02f * (float)launch);
        grain head = {0.8f * across, 0.6f * down, -0.9f * down, 0.7f * across};
        isokern_argument arguments[] = {
            isokern_argument_field("dust", dust),
            isokern_argument_buffer("light", light),
            isokern_argument_buffer("spawned", spawned),
            isokern_argument_value("head", ISOKERN_TYPE_F32, &head, sizeof head),
            isokern_argument_value("births", ISOKERN_TYPE_U64, &births, sizeof births),
        };
        OK(isokern_graph_launch(it.queue, frame, arguments, COUNT(arguments), NULL));
        advance_on_the_host(head, births);
    }
    EXPECT(host.spawned > SLOTS && host.departed > 0 && host.active > 0);
    OK(isokern_field_count(dust, &active));
    OK(isokern_field_read(dust, (int32_t[]){0}, (size_t[]){SLOTS}, 1, grains));
    EXPECT(active == host.active);
    EXPECT(holds(it, spawned, &host.spawned, sizeof host.spawned));
    EXPECT(holds(it, grains, host.dust, sizeof host.dust));
    EXPECT(holds(it, light, host.light, sizeof host.light));
    printf("%d launches are the host's: %zu grains left the view, and %zu are in it\n", launches,
           host.departed, active);

    OK(isokern_field_destroy(dust));
    OK(isokern_tree_destroy(tree));
    OK(isokern_graph_destroy(frame));
    OK(isokern_buffer_destroy(grains));
    OK(isokern_buffer_destroy(spawned));
    OK(isokern_buffer_destroy(light));
    return pass(it);
}
