/* A micromouse for an Arduino Nano: it searches by flood fill, returns, and runs again with fast straights.
 * Run it with: linkwork mouse --firmware THIS_FILE
 *
 * The pins are those of [wiring] in the example "mouse". It starts when the button is pressed. Until then, the serial
 * line "goal WEST SOUTH EAST NORTH" moves the goal from the centre of a classic maze.
 *
 * The interrupt keeps track of where the mouse is, and steers it. setup() decides where to go.
 * Units are metres, seconds and radians.
 */
#include <avr/sleep.h>
#include <util/atomic.h>

enum Move { STRAIGHT, ARC, SPIN };
struct Area { int west, south, east, north; };  // In cells.

/* ---- The board ---- */

enum Side { LEFT, RIGHT };
enum Sensor { LEFT_SIDE, LEFT_FRONT, RIGHT_FRONT, RIGHT_SIDE };  // On A0 to A3.
const uint8_t DIRECTION[] = {7, 8}, PWM[] = {9, 10}, BUTTON = 6, EMITTER = 12, BATTERY = A7;
const int PWM_TOP = 799;  // 20 kHz.
const float DT = 0.004;

const float CELL = 0.18, TO_WALL = 0.084, TRACK = 0.072, METRES_PER_COUNT = 2 * PI * 0.0135 / (5 * 256);
const float SIDE_SENSOR_X = 0.043, SIDE_SENSOR_Y = 0.016, FRONT_SENSOR_X = 0.031;
const float RANGE_AT_ONE_COUNT = 1.266;  // The light falls with the square of the range.
// What the motors need, from their data sheet.
const float VOLTS_PER_SPEED = 0.733, VOLTS_PER_PUSH = 0.092, VOLTS_PER_SPIN = 2.39e-3, FRICTION_VOLTS = 0.098;
const float SLIP = 0.0066;  // How fast the tyres slip, for each unit of acceleration.

const float TURN_SPEED = 0.4, TOP_SPEED = 1.2, ACCELERATION = 3, TURN_RADIUS = 0.06;
const float SPIN_RATE = 9, SPIN_ACCELERATION = 70;

volatile int counts[2];
volatile float range[4];  // Along each beam, if the wall faces it.

// D2 and D3 have A xor B, so they change at every count. D4 and D5 have B.
void countEdge(uint8_t side, bool either, bool b) {
  static bool wasA[2], wasB[2];
  bool a = either != b;
  counts[side] += (a != wasB[side]) - (wasA[side] != b);
  wasA[side] = a;
  wasB[side] = b;
}

ISR(INT0_vect) { countEdge(LEFT, PIND & _BV(2), PIND & _BV(4)); }
ISR(INT1_vect) { countEdge(RIGHT, PIND & _BV(3), PIND & _BV(5)); }

// The light with the emitters off is taken from that with them on.
void readRanges() {
  int dark[4];
  for (int n = 0; n < 4; n++) dark[n] = analogRead(A0 + n);
  digitalWrite(EMITTER, HIGH);
  for (int n = 0; n < 4; n++) {
    int light = analogRead(A0 + n) - dark[n];
    range[n] = RANGE_AT_ONE_COUNT / sqrt(max(light, 1));
  }
  digitalWrite(EMITTER, LOW);
}

void setMotor(uint8_t side, float duty) {
  digitalWrite(DIRECTION[side], duty < 0);
  (side == LEFT ? OCR1A : OCR1B) = min(fabs(duty), 1) * PWM_TOP;
}

void startBoard() {
  const uint8_t outputs[] = {DIRECTION[LEFT], DIRECTION[RIGHT], PWM[LEFT], PWM[RIGHT], EMITTER};
  for (uint8_t pin : outputs) pinMode(pin, OUTPUT);
  ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS0);  // 26 us a reading.
  EICRA = _BV(ISC00) | _BV(ISC10);               // The encoders interrupt at each change.
  EIMSK = _BV(INT0) | _BV(INT1);
  ICR1 = PWM_TOP;  // Timer 1 makes fast PWM.
  TCCR1A = _BV(COM1A1) | _BV(COM1B1) | _BV(WGM11);
  TCCR1B = _BV(WGM13) | _BV(WGM12) | _BV(CS10);
  TCCR2A = _BV(WGM21);  // Timer 2 interrupts at 250 Hz.
  TCCR2B = _BV(CS22) | _BV(CS21);
  OCR2A = 249;
  TIMSK2 = _BV(OCIE2A);
}

/* ---- Where the mouse is ---- */

// From the middle of the cell that it is making for, and from the way that it means to go.
volatile float along, aside, heading;
float speed, yawRate;

// A wall that is nearly where it should be tells of an error in the pose.
void correctByWalls() {
  for (int sign = -1; sign <= 1; sign += 2) {
    float slant = 0.970 + sign * 0.242 * heading;  // The sine of the beam's angle to the wall, which also dims it.
    float reach = SIDE_SENSOR_Y + range[sign > 0 ? LEFT_SIDE : RIGHT_SIDE] * slant * sqrt(slant);
    float miss = aside + SIDE_SENSOR_X * heading + sign * (reach - TO_WALL);
    if (fabs(miss) > 0.02) continue;
    aside -= 0.08 * miss;
    heading -= 0.3 * miss * speed;  // To be pushed sideways again and again is to be heading wrong.
  }
  float ahead = (range[LEFT_FRONT] + range[RIGHT_FRONT]) / 2, miss = along + FRONT_SENSOR_X + ahead - TO_WALL;
  if (ahead < 0.15 && fabs(miss) < 0.04) along -= 0.08 * miss;
}

void locate() {
  int left, right;
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
    left = counts[LEFT];
    right = counts[RIGHT];
    counts[LEFT] = counts[RIGHT] = 0;
  }
  speed = (right + left) * (METRES_PER_COUNT / 2 / DT);
  yawRate = (right - left) * (METRES_PER_COUNT / TRACK / DT);
  float course = heading + yawRate * (DT / 2 - SLIP);
  along += speed * DT * cos(course);
  aside += speed * DT * sin(course);
  heading += yawRate * DT;
  if (fabs(heading) < 0.15) correctByWalls();
}

// After a turn to the left by some quarters, the pose is measured from the new way.
void turnAxes(int quarters) {
  for (int n = 0; n < (quarters & 3); n++) {
    float was = along;
    along = aside;
    aside = -was;
  }
  heading -= quarters * HALF_PI;
}

/* ---- Motion ---- */

volatile Move move = STRAIGHT;
volatile int quarters;                   // Of the arc or the spin.
volatile float stopAt, topSpeed, endSpeed;  // A straight has slowed to `endSpeed` when `along` is `stopAt`.
float pace, turning, aim;                // The speed, yaw rate and heading that are wanted now.

void planStraight() {
  float braking = sqrt(endSpeed * endSpeed + 2 * ACCELERATION * max(stopAt - along, 0));
  pace = min(min(pace + ACCELERATION * DT, topSpeed), braking);
  turning = 0;
  aim = -10 * aside * min(pace * 5, 1);
}

void planTurn() {
  float angle = quarters * HALF_PI, left = fabs(angle - aim), rate = pace / TURN_RADIUS;
  if (move == SPIN) {
    float braking = sqrt(2 * SPIN_ACCELERATION * left);
    rate = min(min(fabs(turning) + SPIN_ACCELERATION * DT, SPIN_RATE), braking);
  }
  turning = copysign(rate, angle);
  aim += turning * DT;
  if (left > rate * DT) return;
  turnAxes(quarters);
  move = STRAIGHT;
  aim = 0;
}

void drive(float push) {
  static float behind;
  behind += (pace - speed) * DT;
  float forward = VOLTS_PER_PUSH * (push + 60 * (pace - speed) + 900 * behind);
  float around = VOLTS_PER_SPIN * (70 * (turning - yawRate) + 1400 * (aim - heading));
  float dutyPerVolt = 1023 / 10.0 / analogRead(BATTERY);
  for (int side = LEFT; side <= RIGHT; side++) {
    int sign = side == LEFT ? -1 : 1;
    float wheel = pace + sign * turning * (TRACK / 2), friction = wheel ? copysign(FRICTION_VOLTS, wheel) : 0;
    setMotor(side, (VOLTS_PER_SPEED * wheel + friction + forward + sign * around) * dutyPerVolt);
  }
}

ISR(TIMER2_COMPA_vect, ISR_NOBLOCK) {  // The encoders may interrupt it.
  float before = pace;
  readRanges();
  locate();
  if (move == STRAIGHT) planStraight();
  else planTurn();
  drive(constrain((pace - before) / DT, -ACCELERATION, ACCELERATION));
}

float now(volatile float &value) {
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { return value; }
}

// Make for the middle of a cell some cells further on, and return at `until` along the way from it.
void straight(int cells, float top, float until, float end) {
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
    along -= cells * CELL;
    topSpeed = top;
    stopAt = until;
    endSpeed = end;
  }
  while (now(along) < until - 0.001) sleep_mode();
}

void turn(Move kind, int by) {
  quarters = by;
  move = kind;
  while (move != STRAIGHT) sleep_mode();
}

void stopInCell() {
  straight(0, TURN_SPEED, 0, 0);
  straight(0, 0, -CELL, 0);
  delay(60);
}

/* ---- The maze ---- */

enum { NORTH, WEST, SOUTH, EAST };  // One more is a turn to the left.
const int STEP[] = {1, -16, -1, 16};  // A cell's number is 16 x + y.
const uint8_t FAR = 255;

uint8_t possible[256], certain[256];  // The ways out of each cell, a bit for each.
uint8_t steps[256], here, facing = NORTH;
Area goal = {7, 7, 8, 8};

void forgetMaze() {
  for (int x = 0; x < 16; x++)
    for (int y = 0; y < 16; y++)
      possible[16 * x + y] = (y < 15) << NORTH | (x > 0) << WEST | (y > 0) << SOUTH | (x < 15) << EAST;
}

// If `hopeful`, a wall that has not been seen is taken to be absent.
uint8_t exits(uint8_t cell, bool hopeful) { return hopeful ? possible[cell] : certain[cell]; }

void see(uint8_t way, bool wall) {
  if (!bitRead(possible[here] & ~certain[here], way)) return;
  uint8_t *changed = wall ? possible : certain;
  changed[here] ^= 1 << way;
  changed[here + STEP[way]] ^= 1 << (way ^ 2);
}

// As the mouse enters a cell, its beams are on that cell's walls.
void look() {
  see(facing, now(range[LEFT_FRONT]) + now(range[RIGHT_FRONT]) < 0.44);
  see((facing + 1) & 3, now(range[LEFT_SIDE]) < 0.13);
  see((facing + 3) & 3, now(range[RIGHT_SIDE]) < 0.13);
}

// Count the steps to the area, outward until the mouse is reached.
void flood(const Area &area, bool hopeful) {
  static uint8_t waiting[256];
  int head = 0, tail = 0;
  memset(steps, FAR, sizeof steps);
  for (int x = area.west; x <= area.east; x++)
    for (int y = area.south; y <= area.north; y++) steps[waiting[tail++] = 16 * x + y] = 0;
  for (; head < tail && steps[here] == FAR; head++)
    for (uint8_t way = 0, cell = waiting[head], open = exits(cell, hopeful); open; way++, open >>= 1) {
      uint8_t next = cell + STEP[way];
      if (open & 1 && steps[next] == FAR) steps[waiting[tail++] = next] = steps[cell] + 1;
    }
}

const int NO_WAY = 3;

// The quarter turns to the left that lead downhill, with straight on preferred.
int bestTurn(bool hopeful) {
  const int order[] = {0, 1, -1, 2};
  for (int by : order) {
    uint8_t way = (facing + by) & 3;
    if (bitRead(exits(here, hopeful), way) && steps[here + STEP[way]] < steps[here]) return by;
  }
  return NO_WAY;
}

// From rest in a cell to rest in the area. It explores if `hopeful`, and otherwise keeps to what it has seen.
bool travel(const Area &area, bool hopeful) {
  flood(area, hopeful);
  for (int by = bestTurn(hopeful), resting = true; by != NO_WAY; by = bestTurn(hopeful), resting = false) {
    if (by == 2 && !resting) stopInCell();
    if (by == 2 || (by && resting)) turn(SPIN, by);
    else if (by) {
      straight(0, TURN_SPEED, -TURN_RADIUS, TURN_SPEED);
      turn(ARC, by);
    }
    facing = (facing + by) & 3;
    int cells = 0;
    do {
      here += STEP[facing];
      cells++;
    } while (!hopeful && bestTurn(false) == 0);
    straight(cells, hopeful ? TURN_SPEED : TOP_SPEED, -CELL / 2, TURN_SPEED);
    if (!hopeful) continue;
    look();
    flood(area, true);
  }
  stopInCell();
  return steps[here] == 0;
}

void waitForButton() {
  pinMode(BUTTON, INPUT_PULLUP);
  while (digitalRead(BUTTON)) {
    if (!Serial.available()) continue;
    Area given;
    String line = Serial.readStringUntil('\n');
    bool read = sscanf(line.c_str(), "goal %d %d %d %d", &given.west, &given.south, &given.east, &given.north) == 4;
    if (read && !((given.west | given.south | given.east | given.north) & ~15)) goal = given;
    else Serial.println(F("say: goal WEST SOUTH EAST NORTH, each from 0 to 15"));
  }
}

bool leg(const Area &area, bool hopeful, const __FlashStringHelper *arrival) {
  bool arrived = travel(area, hopeful);
  Serial.println(arrived ? arrival : F("no route"));
  return arrived;
}

void setup() {
  Serial.begin(115200);
  waitForButton();
  forgetMaze();
  startBoard();
  delay(20);
  look();
  if (leg(goal, true, F("goal reached")) && leg({0, 0, 0, 0}, true, F("home")))
    leg(goal, false, F("goal reached again"));

  // To sleep with interrupts off is to sleep for good, which ends the run.
  Serial.flush();
  noInterrupts();
  TCCR1A = 0;
  sleep_mode();
}

void loop() {}
