// shadercache-pipeline-builder: builds native pipelines for the daemon, which starts it with a
// target's variables. Its arguments are the paths that it must not be able to open.

#include <cstdlib>
#include <iostream>

#include "base/channel.h"
#include "base/sandbox.h"
#include "compiler/native/builder.h"

int main(int argc, char** argv) {
  using namespace shadercache;
  if (const absl::Status confined = EnterSandbox({argv + 1, argv + argc}); !confined.ok()) {
    std::cerr << "shadercache-pipeline-builder: cannot confine itself: " << confined.message()
              << '\n';
    return 1;
  }
  // One application's pipelines must not reach another's through the driver's disk cache.
  setenv("MESA_SHADER_CACHE_DISABLE", "true", /*overwrite=*/1);
  setenv("__GL_SHADER_DISK_CACHE", "0", /*overwrite=*/1);
  setenv("LP_NUM_THREADS", "0", /*overwrite=*/0);
  setenv("SHADERCACHE_LAYER_DISABLE", "1", /*overwrite=*/1);

  Channel channel{UniqueFd(Channel::kChildFd)};
  native::Builder builder;
  for (internal::BuilderRequest request; channel.Receive(request).ok();) {
    if (!channel.Send(builder.Answer(request)).ok()) break;
  }
  std::_Exit(0);
}
