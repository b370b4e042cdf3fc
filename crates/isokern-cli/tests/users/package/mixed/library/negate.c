#include <library.h>

int negate(int value) { return -value; }
