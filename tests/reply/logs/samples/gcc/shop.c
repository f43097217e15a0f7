#include "shop.h"

int total(void) { return price(1, 2) + missing; }
