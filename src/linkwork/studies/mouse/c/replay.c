/* Drive the moves of an mms client with the starter's own motion control. route.h has their ends, in half cells. */
#define MOTION_ONLY
#include "mouse.c"
#include "route.h"

int main(void) {
    int count = sizeof ROUTE / sizeof *ROUTE, piece = 1000;
    start();
    for (int first = 0; first + 1 < count; first += piece)
        follow(ROUTE + first, count - first > piece ? piece + 1 : count - first, search_speed * 2);
    mouse_stop("finished");
}
