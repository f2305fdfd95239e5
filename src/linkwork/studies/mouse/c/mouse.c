/* A whole micromouse: it searches by flood fill, returns, and makes a speed run with smooth turns and diagonals.
 * Run it with: linkwork mouse --firmware THIS_FILE
 *
 * The interrupt keeps track of where the mouse is, and steers it along a queue of strokes. main() decides where to go.
 * Units are metres, seconds and radians. x is east and y north, from the middle of the south-west post.
 */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#include "mouse.h"

#define PI 3.14159265f
#define RATE 1000
#define DT (1.0f / RATE)

/* ---- Settings ---- */

static float cell, wall, track, metres_per_count, volts_per_speed, volts_per_push, volts_per_spin, friction_volts;
static float search_speed, top_speed, acceleration, cornering, slip, trust;
static float position_gain, speed_gain, heading_gain, yaw_gain, steering;
static struct { float x, y, angle; } sensors[4];

static void read_settings(void) {
    cell = mouse_parameter("cell", 0.18f);
    wall = mouse_parameter("wall", 0.012f);
    search_speed = mouse_parameter("search_speed", 0.45f * sqrtf(cell / 0.18f));
    top_speed = mouse_parameter("top_speed", 2.5f);
    acceleration = mouse_parameter("acceleration", 4.0f);
    cornering = mouse_parameter("cornering", 4.5f); /* The most sideways acceleration. */
    slip = mouse_parameter("slip", 0.0066f);        /* How fast the tyres slip, for each unit of acceleration. */
    trust = mouse_parameter("trust", 0.02f);        /* The share of a wall's evidence that is believed at once. */
    position_gain = mouse_parameter("position_gain", 900);
    speed_gain = mouse_parameter("speed_gain", 60);
    heading_gain = mouse_parameter("heading_gain", 2500);
    yaw_gain = mouse_parameter("yaw_gain", 100);
    steering = mouse_parameter("steering", 2.2f) / cell;

    /* What the motors need, from their data sheet. */
    float radius = mouse_parameter("wheel_radius", 0.0135f), gear = mouse_parameter("gear", 5);
    float resistance = mouse_parameter("motor.resistance", 1.07f);
    float wheel = mouse_parameter("motor.inertia", 5.9e-8f) * gear * gear + mouse_parameter("wheel_inertia", 4e-7f);
    track = mouse_parameter("track", 0.072f);
    wheel /= radius * radius;
    metres_per_count = 2 * PI * radius / (gear * mouse_parameter("encoder.counts", 1024));
    volts_per_speed = mouse_parameter("motor.constant", 1.98e-3f) * gear / radius;
    volts_per_push = resistance / volts_per_speed * (mouse_parameter("mass", 0.106f) / 2 + wheel);
    volts_per_spin = resistance / volts_per_speed * (mouse_parameter("inertia", 9.1e-5f) / track + wheel * track / 2);
    friction_volts = resistance * mouse_parameter("motor.no_load_current", 0.0918f);
    for (int n = 0; n < 4; n++) {
        char name[24];
        snprintf(name, sizeof name, "sensor%d.x", n);
        sensors[n].x = mouse_parameter(name, 0);
        snprintf(name, sizeof name, "sensor%d.y", n);
        sensors[n].y = mouse_parameter(name, 0);
        snprintf(name, sizeof name, "sensor%d.angle", n);
        sensors[n].angle = mouse_parameter(name, 0);
    }
}

static float wrapped(float angle) { return remainderf(angle, 2 * PI); }

/* ---- Where the mouse is ---- */

typedef struct { float x, y, heading; } Pose;

static Pose pose;
static float speed, yaw_rate, gyro_bias;

/* A beam that ends close to a grid line has met a wall there, so what is left over is an error of the pose. */
static void correct_by_wall(int n) {
    float range = mouse_distance(n), c = cosf(pose.heading), s = sinf(pose.heading);
    float beam[2] = {cosf(pose.heading + sensors[n].angle), sinf(pose.heading + sensors[n].angle)};
    float end[2] = {pose.x + c * sensors[n].x - s * sensors[n].y + range * beam[0],
                    pose.y + s * sensors[n].x + c * sensors[n].y + range * beam[1]};
    if (range > 1.2f * cell) return;
    for (int axis = 0; axis < 2; axis++) {
        float miss = remainderf(end[axis] + copysignf(wall / 2, beam[axis]), cell);
        bool near_post = fabsf(remainderf(end[1 - axis], cell)) < cell / 6;
        if (near_post || fabsf(miss) > cell / 8 || fabsf(beam[axis]) < 0.5f) continue;
        *(axis ? &pose.y : &pose.x) -= trust * miss;
        /* To be pushed sideways again and again while moving is to be heading wrong. */
        pose.heading -= 1.5f * trust * miss * (axis ? c : -s) * speed / (cell / 0.18f);
    }
}

static void locate(float push) {
    static int32_t before;
    int32_t counts = mouse_encoder(MOUSE_LEFT) + mouse_encoder(MOUSE_RIGHT);
    float turning = mouse_gyro() - gyro_bias, turned = (yaw_rate + turning) / 2 * DT;
    speed = (float)(counts - before) * metres_per_count / (2 * DT) - slip * push;
    yaw_rate = turning;
    before = counts;
    float course = pose.heading + turned / 2 - slip * yaw_rate;
    pose.x += speed * DT * cosf(course);
    pose.y += speed * DT * sinf(course);
    pose.heading = wrapped(pose.heading + turned);
    for (int n = 0; n < 4; n++) correct_by_wall(n);
}

/* ---- Strokes: lines, smooth turns, and spins on the spot ---- */

typedef struct {
    Pose from;
    float length, angle, top, exit; /* A spin's length is its wheels' travel. */
    bool spins;
} Stroke;

#define QUEUE 4096u
static Stroke queue[QUEUE];
static volatile unsigned taken, released;
static volatile float travelled;
static unsigned planned;
static Pose pen; /* Where the planned strokes end. */

/* The share of its angle that a turn has made, at a share of its length. */
static float eased(float u) { return u * u * (3 - 2 * u); }

static void add(float length, float angle, float top, bool spins) {
    while (planned - taken >= QUEUE - 1) mouse_delay_us(1000);
    queue[planned++ % QUEUE] = (Stroke){pen, length, angle, top, 0, spins};
}

static void advance_pen(float distance) {
    pen.x += distance * cosf(pen.heading);
    pen.y += distance * sinf(pen.heading);
}

static void line(float length, float top) {
    if (length < 1e-4f) return;
    add(length, 0, top, false);
    advance_pen(length);
}

/* Round a corner that lies `reach` ahead. */
static void turn(float angle, float reach, float top) {
    float chord = 0;
    for (int n = 0; n < 8; n++) chord += cosf(angle * (eased((n + 0.5f) / 16) - 0.5f)) / 8;
    float length = 2 * reach * cosf(angle / 2) / chord;
    add(length, angle, fminf(top, sqrtf(cornering * length / (1.5f * fabsf(angle)))), false);
    advance_pen(reach);
    pen.heading = wrapped(pen.heading + angle);
    advance_pen(reach);
}

static void spin(float angle) {
    if (fabsf(angle) < 0.01f) return;
    add(fabsf(angle) * track / 2, angle, 0.4f, true);
    pen.heading = wrapped(pen.heading + angle);
}

/* Hand the planned strokes to the interrupt, each slow enough at its end for all that follow. */
static void release(float exit) {
    for (unsigned n = planned; n != released; n--) {
        Stroke *stroke = &queue[(n - 1) % QUEUE];
        stroke->exit = stroke->spins ? 0 : fminf(exit, stroke->top);
        exit = stroke->spins ? 0 : fminf(stroke->top, sqrtf(exit * exit + 2 * acceleration * stroke->length));
    }
    __asm__ volatile("" ::: "memory");
    released = planned;
}

static void wait_until_within(float distance) {
    while (taken != released && (taken + 1 != released || queue[taken % QUEUE].length - travelled > distance))
        mouse_delay_us(500);
}

static void finish(void) {
    release(0);
    wait_until_within(-1);
    mouse_delay_us(50000);
}

/* Drive through points that are given in half cells, with each corner as wide as its neighbours allow. */
static void follow(short (*points)[2], int count, float top) {
    int corners = 0;
    for (int n = 1; n < count; n++) {
        int ax = points[n][0] - points[corners][0], ay = points[n][1] - points[corners][1];
        int bx = n + 1 < count ? points[n + 1][0] - points[n][0] : 0;
        int by = n + 1 < count ? points[n + 1][1] - points[n][1] : 0;
        if (ax * by == ay * bx && ax * bx + ay * by > 0) continue;
        corners++;
        points[corners][0] = points[n][0];
        points[corners][1] = points[n][1];
    }
    for (int n = 1; n <= corners; n++) {
        float dx = points[n][0] * cell / 2 - pen.x, dy = points[n][1] * cell / 2 - pen.y, angle = 0, reach = 0;
        float heading = atan2f(points[n][1] - points[n - 1][1], points[n][0] - points[n - 1][0]);
        spin(wrapped(heading - pen.heading));
        if (n < corners) {
            int ex = points[n + 1][0] - points[n][0], ey = points[n + 1][1] - points[n][1];
            angle = wrapped(atan2f(ey, ex) - heading);
            reach = fabsf(angle) > 1.6f ? 0 : fminf(fminf(0.44f * cell, hypotf(ex, ey) * cell / 4), hypotf(dx, dy));
        }
        bool diagonal = (points[n][0] != points[n - 1][0]) & (points[n][1] != points[n - 1][1]);
        line(hypotf(dx, dy) - reach, (diagonal ? 0.7f : 1) * top);
        if (reach > 0) turn(angle, reach, top);
    }
    finish();
}

/* ---- The interrupt ---- */

static Pose goal_pose; /* Where the strokes want the mouse now. */

/* Move goal_pose on by one tick, and give its speed and yaw rate. */
static void next_reference(float *forward, float *turning) {
    static float pace;
    *forward = *turning = 0;
    if (taken == released) {
        pace = 0;
        return;
    }
    const Stroke *stroke = &queue[taken % QUEUE];
    float left = stroke->length - travelled, push = stroke->spins ? acceleration * 0.75f : acceleration;
    float braking = sqrtf(stroke->exit * stroke->exit + 2 * push * left);
    pace = fmaxf(fminf(fminf(pace + push * DT, stroke->top), braking), push * DT);
    float done = travelled + pace * DT;
    if (done >= stroke->length && taken + 1 != released && !stroke->spins && !queue[(taken + 1) % QUEUE].spins) {
        done -= stroke->length;
        stroke = &queue[++taken % QUEUE];
        goal_pose = stroke->from;
        travelled = 0;
    }
    float u = fminf(done / stroke->length, 1), step = u * stroke->length - travelled;
    float heading = stroke->from.heading + stroke->angle * (stroke->spins ? u : eased(u));
    *turning = stroke->angle * pace / stroke->length * (stroke->spins ? 1 : 6 * u * (1 - u));
    if (!stroke->spins) {
        float course = heading - wrapped(heading - goal_pose.heading) / 2;
        goal_pose.x += step * cosf(course);
        goal_pose.y += step * sinf(course);
        *forward = pace;
    }
    goal_pose.heading = heading;
    travelled = done;
    if (done >= stroke->length) {
        taken++;
        travelled = 0;
        pace = fminf(pace, stroke->exit);
    }
}

static void tick(void) {
    static float forward, turning, push;
    locate(push);
    float c = cosf(goal_pose.heading), s = sinf(goal_pose.heading);
    float dx = goal_pose.x - pose.x, dy = goal_pose.y - pose.y;
    float ahead = c * dx + s * dy, aside = c * dy - s * dx;
    float aim = goal_pose.heading + slip * turning * (forward > 0) + steering * aside * fminf(forward * 10, 1);
    float was_forward = forward, was_turning = turning;
    next_reference(&forward, &turning);
    push = fmaxf(fminf((forward - was_forward) / DT, acceleration), -acceleration);
    float along = push + speed_gain * (was_forward - speed) + position_gain * ahead;
    float off_course = wrapped(aim - pose.heading);
    float around = (turning - was_turning) / DT + yaw_gain * (was_turning - yaw_rate) + heading_gain * off_course;
    float volts[2], battery = mouse_battery();
    for (int side = 0; side < 2; side++) {
        float sign = side == MOUSE_LEFT ? -1 : 1, wheel = forward + sign * turning * track / 2;
        volts[side] = volts_per_speed * wheel + volts_per_push * along + sign * volts_per_spin * around;
        volts[side] += friction_volts * wheel / (fabsf(wheel) + 0.01f);
    }
    mouse_set_motors(volts[MOUSE_LEFT] / battery, volts[MOUSE_RIGHT] / battery);
}

static void start(void) {
    read_settings();
    for (int n = 0; n < 200; n++) {
        mouse_delay_us(1000);
        gyro_bias += mouse_gyro() / 200;
    }
    pen = goal_pose = pose = (Pose){cell / 2, cell / 2, PI / 2};
    mouse_start_timer(RATE, tick);
}

#ifndef MOTION_ONLY

/* ---- The maze ---- */

#define MOST 64
#define FAR 0xFFFF
enum { NORTH, WEST, SOUTH, EAST }; /* One more is a turn to the left. */
enum { UNKNOWN, OPEN, WALL };
static const int DX[4] = {0, -1, 0, 1}, DY[4] = {1, 0, -1, 0};

typedef struct { int west, south, east, north; } Area;

static unsigned char edges[2 * MOST + 1][2 * MOST + 1]; /* On a grid of half cells. */
static unsigned short steps[MOST][MOST];
static int width, height, at_x, at_y, facing;

static unsigned char *edge(int x, int y, int way) { return &edges[2 * x + 1 + DX[way & 3]][2 * y + 1 + DY[way & 3]]; }

static bool passable(int x, int y, int way, bool hopeful) {
    int kind = *edge(x, y, way), to_x = x + DX[way], to_y = y + DY[way];
    return (kind == OPEN || (hopeful && kind == UNKNOWN)) && to_x >= 0 && to_x < width && to_y >= 0 && to_y < height;
}

/* Count the steps to the area, outward until the mouse is reached. If `hopeful`, unknown walls are taken to be open. */
static void flood(Area area, bool hopeful) {
    static unsigned char waiting[MOST * MOST][2];
    int head = 0, tail = 0;
    for (int x = 0; x < width; x++)
        for (int y = 0; y < height; y++) steps[x][y] = FAR;
    for (int x = area.west; x <= area.east; x++)
        for (int y = area.south; y <= area.north; y++) {
            steps[x][y] = 0;
            waiting[tail][0] = x;
            waiting[tail++][1] = y;
        }
    for (; head < tail && steps[at_x][at_y] == FAR; head++)
        for (int way = 0, x = waiting[head][0], y = waiting[head][1]; way < 4; way++)
            if (passable(x, y, way, hopeful) && steps[x + DX[way]][y + DY[way]] == FAR) {
                steps[x + DX[way]][y + DY[way]] = steps[x][y] + 1;
                waiting[tail][0] = x + DX[way];
                waiting[tail++][1] = y + DY[way];
            }
}

/* The quarter turns to the left that lead downhill, with straight on preferred; or -1 if none does. */
static int best_turn(bool hopeful) {
    static const int order[4] = {0, 1, 3, 2};
    for (int n = 0; n < 4; n++) {
        int way = (facing + order[n]) & 3;
        if (passable(at_x, at_y, way, hopeful) && steps[at_x + DX[way]][at_y + DY[way]] < steps[at_x][at_y]) return order[n];
    }
    return -1;
}

static void step_to(int quarters) {
    facing = (facing + quarters) & 3;
    at_x += DX[facing];
    at_y += DY[facing];
}

/* Just before the mouse enters a cell, its beams are on that cell's walls. */
static void look(void) {
    float ranges[3] = {mouse_distance(3), (mouse_distance(1) + mouse_distance(2)) / 2, mouse_distance(0)};
    for (int n = 0; n < 3; n++) *edge(at_x, at_y, facing + 3 + n) = ranges[n] < (n == 1 ? 1.2f : 0.7f) * cell ? WALL : OPEN;
    *edge(at_x, at_y, facing + 2) = OPEN;
}

/* From rest in the middle of a cell to rest in the area, without stopping on the way. False if there is no route. */
static bool search(Area area) {
    float reach = 0.44f * cell, straight = cell / 2 - reach;
    flood(area, true);
    int quarters = best_turn(true);
    if (quarters < 0) return steps[at_x][at_y] == 0;
    spin(wrapped(quarters * PI / 2));
    line(cell / 2, search_speed);
    while (true) {
        step_to(quarters);
        release(search_speed);
        wait_until_within(straight);
        look();
        flood(area, true);
        if ((quarters = best_turn(true)) < 0) break;
        if (quarters % 2) {
            line(straight, search_speed);
            turn(wrapped(quarters * PI / 2), reach, search_speed);
            line(straight, search_speed);
        } else {
            line(cell / 2, search_speed);
            spin(quarters * PI / 2);
            line(cell / 2, search_speed);
        }
    }
    line(cell / 2, search_speed);
    finish();
    return steps[at_x][at_y] == 0;
}

/* The shortest known route, through the middles of the cells' edges. A staircase is then a straight diagonal. */
static void speed_run(Area area) {
    static short points[MOST * MOST + 2][2];
    int count = 0, quarters;
    flood(area, false);
    points[count][0] = 2 * at_x + 1;
    points[count++][1] = 2 * at_y + 1;
    while ((quarters = best_turn(false)) >= 0) {
        step_to(quarters);
        points[count][0] = 2 * at_x + 1 - DX[facing];
        points[count++][1] = 2 * at_y + 1 - DY[facing];
    }
    points[count][0] = 2 * at_x + 1;
    points[count++][1] = 2 * at_y + 1;
    follow(points, count, top_speed);
}

int main(void) {
    width = mouse_parameter("maze.width", 16);
    height = mouse_parameter("maze.height", 16);
    Area home = {0, 0, 0, 0}, goal = {mouse_parameter("goal.west", 7), mouse_parameter("goal.south", 7),
                                      mouse_parameter("goal.east", 8), mouse_parameter("goal.north", 8)};
    start();
    *edge(0, 0, NORTH) = mouse_distance(1) < 0.7f * cell ? WALL : OPEN;
    *edge(0, 0, EAST) = mouse_distance(3) < 0.7f * cell ? WALL : OPEN;
    if (!search(goal)) mouse_stop("no route");
    printf("goal reached at %.2f s\n", mouse_micros() / 1e6);
    search(home);
    printf("home at %.2f s\n", mouse_micros() / 1e6);
    speed_run(goal);
    mouse_stop("finished");
}

#endif
