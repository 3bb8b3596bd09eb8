/* One pass of the stabilizer's loop, between arrays that the emulator writes and reads. */
#include "platform_defaults.h"

#include "controller.h"

struct {
    float position[3], velocity[3], attitude[4], gyro[3], voltage;
    float goal[3], goal_velocity[3], goal_acceleration[3], goal_attitude[4], yaw, yaw_rate, thrust;
    float modes[5], can_fly, tick;
} inputs;
float outputs[5];
control_t commanded;

#define VECTOR(from) {.x = from[0], .y = from[1], .z = from[2]}
#define QUATERNION(from) {.w = from[0], .x = from[1], .y = from[2], .z = from[3]}

void stabilize(void)
{
    static sensorData_t sensors;
    static state_t state;
    static setpoint_t setpoint;
    sensors = (sensorData_t){.gyro = VECTOR(inputs.gyro)};
    state = (state_t){
        .position = VECTOR(inputs.position),
        .velocity = VECTOR(inputs.velocity),
        .attitudeQuaternion = QUATERNION(inputs.attitude),
    };
    setpoint = (setpoint_t){
        .position = VECTOR(inputs.goal),
        .velocity = VECTOR(inputs.goal_velocity),
        .acceleration = VECTOR(inputs.goal_acceleration),
        .attitudeQuaternion = QUATERNION(inputs.goal_attitude),
        .attitude.yaw = inputs.yaw,
        .attitudeRate.yaw = inputs.yaw_rate,
        .thrust = inputs.thrust,
        .mode = {.x = inputs.modes[0], .y = inputs.modes[1], .z = inputs.modes[2], .yaw = inputs.modes[3], .quat = inputs.modes[4]},
    };
    controllerOutOfTree(&commanded, &setpoint, &sensors, &state, (stabilizerStep_t)inputs.tick);
    for (int motor = 0; motor < 4; motor++) outputs[motor] = commanded.normalizedForces[motor];
    outputs[4] = commanded.controlMode;
}

#ifdef STAND_IN
bool supervisorCanFly(void) { return inputs.can_fly; }
float pmGetBatteryVoltage(void) { return inputs.voltage; }
void controllerPidInit(void) {}
bool controllerPidTest(void) { return true; }

/* It answers with how often it has been called. */
void controllerPid(control_t *control, const setpoint_t *setpoint, const sensorData_t *sensors, const state_t *state, stabilizerStep_t tick)
{
    static int calls;
    (void)setpoint, (void)sensors, (void)state, (void)tick;
    *control = (control_t){{++calls}, controlModeLegacy};
}
#endif
