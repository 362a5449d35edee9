// shadercache-worker: compiles and verifies for the daemon, which starts it.

#include <cstdlib>

#include "compiler/worker/worker.h"

int main() {
  // Drivers would fill their disk caches with instrumented shaders that are never seen again.
  setenv("MESA_SHADER_CACHE_DISABLE", "true", /*overwrite=*/0);
  setenv("__GL_SHADER_DISK_CACHE", "0", /*overwrite=*/0);
  // There is a worker for each core already, and one thread lets no workgroups race.
  setenv("LP_NUM_THREADS", "0", /*overwrite=*/0);

  shadercache::Channel channel{shadercache::UniqueFd(shadercache::Channel::kChildFd)};
  shadercache::Worker worker(channel);
  worker.Serve();
  // A lost device can hang whatever tries to close it.
  std::_Exit(0);
}
