// A tool that the driver loads in the probe's place, as it does Nsight Systems.
#include <cstdio>

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  puts("nsight: started");
  return 1;
}
