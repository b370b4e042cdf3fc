// figure MODULE [FRAMES]: a figure turns in a sparse field, and each image is compared with the host's.

#include <math.h>

#include "testing.h"

enum { SIDE = 512 };

static uint8_t expected[SIDE][SIDE];

static uint8_t value_at(int y, int x, const float turn[2]) {
    float down = (float)(y - SIDE / 2), across = (float)(x - SIDE / 2);
    float along = across * turn[0] + down * turn[1], aside = down * turn[0] - across * turn[1];
    float square = along * along + 4.0f * aside * aside;
    if (fabsf(along) < 200.0f && fabsf(aside) < 9.0f) return along > 0.0f ? 3 : 2;
    return square > 20000.0f && square < 23000.0f;
}

static void paint_on_the_host(const float turn[2]) {
    static bool is_active[3][SIDE / 4][SIDE / 4];
    const int spans[3] = {64, 16, 4};
    bool has_shade[7] = {false};
    memset(is_active, 0, sizeof is_active);
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            expected[y][x] = value_at(y, x, turn);
            for (int level = 0; level < 3 && expected[y][x]; level++) {
                is_active[level][y / spans[level]][x / spans[level]] = true;
            }
        }
    }
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            for (int level = 0; level < 3; level++) {
                expected[y][x] += is_active[level][y / spans[level]][x / spans[level]];
            }
            has_shade[expected[y][x]] = true;
        }
    }
    for (size_t shade = 0; shade < COUNT(has_shade); shade++) EXPECT(has_shade[shade]);
}

int main(int argc, char **argv) {
    setup it = set_up(argc, argv);
    int frames = argc > 2 ? atoi(argv[2]) : 50;
    isokern_kernel *wipe = kernel_of(it, "wipe"), *stamp = kernel_of(it, "stamp");
    isokern_kernel *paint = kernel_of(it, "paint");
    isokern_grid cells = isokern_grid_items(SIDE, SIDE, 1), active = isokern_grid_active();
    isokern_tree *tree;
    isokern_buffer *image;
    name_device(it);
    OK(isokern_tree_create(it.queue, it.module, "canvas", &tree));
    OK(isokern_image_create(it.queue, ISOKERN_TYPE_U8, 1, (size_t[]){SIDE, SIDE}, 2, NULL, &image));

    EXPECT(frames > 0);
    for (int frame = 0; frame < frames; frame++) {
        float turn[2] = {cosf(0.7f * (float)frame), sinf(0.7f * (float)frame)};
        isokern_argument fields = isokern_argument_tree(tree);
        isokern_argument to_stamp[] = {
            fields, isokern_argument_value("turn", ISOKERN_TYPE_F32, turn, sizeof turn)};
        isokern_argument to_paint[] = {fields, isokern_argument_buffer("image", image)};
        OK(isokern_kernel_launch(it.queue, wipe, &active, &fields, 1, NULL));
        OK(isokern_kernel_launch(it.queue, stamp, &cells, to_stamp, COUNT(to_stamp), NULL));
        OK(isokern_kernel_launch(it.queue, paint, &cells, to_paint, COUNT(to_paint), NULL));
        paint_on_the_host(turn);
        EXPECT(holds(it, image, expected, sizeof expected));
    }
    printf("%d images are the host's\n", frames);

    OK(isokern_buffer_destroy(image));
    OK(isokern_tree_destroy(tree));
    OK(isokern_kernel_destroy(wipe));
    OK(isokern_kernel_destroy(stamp));
    OK(isokern_kernel_destroy(paint));
    return pass(it);
}
