// shadercache-worker: compiles and verifies for the daemon, which starts it. Its arguments are the
// paths that it must not be able to open.

#include <malloc.h>

#include <cstdlib>
#include <iostream>

#include "base/sandbox.h"
#include "compiler/worker/worker.h"

int main(int argc, char** argv) {
  if (const absl::Status confined = shadercache::EnterSandbox({argv + 1, argv + argc});
      !confined.ok()) {
    std::cerr << "shadercache-worker: cannot confine itself: " << confined.message() << '\n';
    return 1;
  }
  // Drivers would fill their disk caches with instrumented shaders that are never seen again.
  setenv("MESA_SHADER_CACHE_DISABLE", "true", /*overwrite=*/0);
  setenv("__GL_SHADER_DISK_CACHE", "0", /*overwrite=*/0);
  // There is a worker for each core already, and one thread lets no workgroups race.
  setenv("LP_NUM_THREADS", "0", /*overwrite=*/0);
  // Our own layer would swap the shaders that are being compared.
  setenv("SHADERCACHE_LAYER_DISABLE", "1", /*overwrite=*/1);
  // Each round of trials frees megabytes that the next needs again, and page faults are slow.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);

  shadercache::Channel channel{shadercache::UniqueFd(shadercache::Channel::kChildFd)};
  shadercache::Worker worker(channel);
  worker.Serve();
  // A lost device can hang whatever tries to close it.
  std::_Exit(0);
}
