/* A stand-in for the Crazyflie firmware's headers: only the names that the controller uses, with their units. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CONFIG_ENABLE_THRUST_BAT_COMPENSATED 1
#define RATE_DO_EXECUTE(hertz, tick) ((tick) % (1000 / (hertz)) == 0)

/* THRUST_MIN, THRUST_MAX and VMOTOR2THRUST0 to 3 come from the compiler's command line. */

typedef uint32_t stabilizerStep_t;
typedef struct { float x, y, z; } vector_t;
typedef struct { float x, y, z, w; } quaternion_t;
typedef struct { float roll, pitch, yaw; } attitude_t; /* degrees */
typedef enum { modeDisable, modeAbs, modeVelocity } stab_mode_t;

typedef struct { vector_t gyro; /* degrees a second */ } sensorData_t;
typedef struct { vector_t position, velocity; quaternion_t attitudeQuaternion; } state_t;
typedef struct {
    vector_t position, velocity, acceleration;
    attitude_t attitude, attitudeRate;
    quaternion_t attitudeQuaternion;
    float thrust;
    struct { stab_mode_t x, y, z, yaw, quat; } mode;
} setpoint_t;
typedef struct {
    float normalizedForces[4];
    enum { controlModeLegacy, controlModeForceTorque, controlModeForce } controlMode;
} control_t;

bool supervisorCanFly(void);
float pmGetBatteryVoltage(void);
void controllerPidInit(void);
bool controllerPidTest(void);
void controllerPid(control_t *, const setpoint_t *, const sensorData_t *, const state_t *, stabilizerStep_t);
void controllerOutOfTreeInit(void);
bool controllerOutOfTreeTest(void);
void controllerOutOfTree(control_t *, const setpoint_t *, const sensorData_t *, const state_t *, stabilizerStep_t);
