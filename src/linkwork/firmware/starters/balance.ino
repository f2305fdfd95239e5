/* The balancing robot's firmware for an Arduino Nano, around the controller that linkwork exports:
 *
 *     linkwork export balancing-robot --precision float --out lqr
 *     linkwork run balancing-robot --firmware THIS_FILE --firmware lqr/lqr.c
 *
 * The pins are those of [wiring] in that example. A number on the serial port is a place to go to, in metres.
 */
#include <util/atomic.h>

#include "lqr.h"

const uint8_t ENCODER_A = 2, ENCODER_B = 3, DIRECTION = 7, PWM = 9;
const uint8_t GYRO = A0, ACCELEROMETER_X = A1, ACCELEROMETER_Y = A2;
const float GYRO_RANGE = 5, ACCELEROMETER_RANGE = 20;  // Either way, in rad/s and m/s^2.
const float FULL_VOLTS = 3;
const float SPEED = 0.25;  // Of the target, in m/s.

volatile long counts;
float goal, target;

// The place in the cycle of four counts, in which A leads.
uint8_t phase() {
  bool a = digitalRead(ENCODER_A), b = digitalRead(ENCODER_B);
  return 2 * b + (a != b);
}

uint8_t lastPhase;

void countEdge() {
  const int8_t STEP[] = {0, 1, 0, -1};
  uint8_t now = phase();
  counts += STEP[(now - lastPhase) & 3];
  lastPhase = now;
}

// The converter rounds down, so half a step is added.
float readSensor(uint8_t pin, float range) { return ((analogRead(pin) + 0.5) / 511.5 - 1) * range; }

void control() {
  static lqr_state state;
  target += constrain(goal - target, -SPEED * LQR_PERIOD, SPEED * LQR_PERIOD);

  lqr_inputs in;
  in.gyro = readSensor(GYRO, GYRO_RANGE);
  in.accelerometer_x = readSensor(ACCELEROMETER_X, ACCELEROMETER_RANGE);
  in.accelerometer_y = readSensor(ACCELEROMETER_Y, ACCELEROMETER_RANGE);
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { in.encoder = counts; }
  in.lqr_target = target;
  lqr_commands out;
  lqr_step(&state, &lqr_defaults, &in, &out);
  digitalWrite(DIRECTION, out.motors_voltage < 0);
  analogWrite(PWM, min(fabs(out.motors_voltage) / FULL_VOLTS, 1) * 255 + 0.5);
}

// A character at a time, so that the control never waits.
void listen() {
  static char line[16];
  static uint8_t length;
  if (!Serial.available()) return;
  char next = Serial.read();
  if (next != '\n') {
    if (length < sizeof line - 1) line[length++] = next;
    return;
  }
  line[length] = 0;
  length = 0;
  goal = atof(line);
  Serial.print(F("going to "));
  Serial.println(goal);
}

void setup() {
  Serial.begin(115200);
  pinMode(DIRECTION, OUTPUT);
  lastPhase = phase();
  attachInterrupt(digitalPinToInterrupt(ENCODER_A), countEdge, CHANGE);
  attachInterrupt(digitalPinToInterrupt(ENCODER_B), countEdge, CHANGE);
}

void loop() {
  static unsigned long due;
  listen();
  if ((long)(micros() - due) < 0) return;
  due += (unsigned long)(LQR_PERIOD * 1e6 + 0.5);
  control();
}
