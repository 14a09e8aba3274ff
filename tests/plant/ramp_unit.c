/* An FMI 3 unit whose level is the time. At 2.5 s it does what `mode` says:
   1 asks to terminate, 2 discards the step, 3 does both, 4 fails. */
#include "fmi3Functions.h"

static double level, mode;

fmi3Instance fmi3InstantiateCoSimulation(
    fmi3String name, fmi3String token, fmi3String resources, fmi3Boolean visible,
    fmi3Boolean logging, fmi3Boolean events, fmi3Boolean early, const fmi3ValueReference needed[],
    size_t count, fmi3InstanceEnvironment host, fmi3LogMessageCallback log,
    fmi3IntermediateUpdateCallback update) {
  level = mode = 0;
  return &level;
}

fmi3Status fmi3GetFloat64(fmi3Instance unit, const fmi3ValueReference names[], size_t count,
                          fmi3Float64 values[], size_t size) {
  values[0] = level;
  return fmi3OK;
}

fmi3Status fmi3SetFloat64(fmi3Instance unit, const fmi3ValueReference names[], size_t count,
                          const fmi3Float64 values[], size_t size) {
  mode = values[0];
  return fmi3OK;
}

fmi3Status fmi3DoStep(fmi3Instance unit, fmi3Float64 now, fmi3Float64 length, fmi3Boolean kept,
                      fmi3Boolean *event, fmi3Boolean *terminate, fmi3Boolean *early,
                      fmi3Float64 *reached) {
  int stops = mode && now + length > 2.5;
  *reached = level = stops ? 2.5 : now + length;
  *terminate = stops && (mode == 1 || mode == 3);
  return !stops || mode == 1 ? fmi3OK : mode == 4 ? fmi3Error : fmi3Discard;
}
