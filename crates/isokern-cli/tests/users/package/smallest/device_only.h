#define ON_DEVICE 10
