// shadercache-worker: compiles and verifies for the daemon, which starts it.

#include <malloc.h>
#include <unistd.h>

#include <cstdlib>

#include "compiler/worker/worker.h"

int main() {
  // Drivers would fill their disk caches with instrumented shaders that are never seen again.
  setenv("MESA_SHADER_CACHE_DISABLE", "true", /*overwrite=*/0);
  setenv("__GL_SHADER_DISK_CACHE", "0", /*overwrite=*/0);
  // There is a worker for each core already, and one thread lets no workgroups race.
  setenv("LP_NUM_THREADS", "0", /*overwrite=*/0);
  // Our own layer would swap the shaders that are being compared.
  setenv("SHADERCACHE_LAYER_DISABLE", "1", /*overwrite=*/1);
  // A hit must get a core at once, however busy the workers are. The optimiser inherits this.
  [[maybe_unused]] const int niceness = nice(10);
  // Each round of trials frees megabytes that the next needs again, and page faults are slow.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);

  shadercache::Channel channel{shadercache::UniqueFd(shadercache::Channel::kChildFd)};
  shadercache::Worker worker(channel);
  worker.Serve();
  // A lost device can hang whatever tries to close it.
  std::_Exit(0);
}
