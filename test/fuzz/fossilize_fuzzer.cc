#include <cstdlib>
#include <sstream>

#include "proto/size_limits.h"
#include "storage/fossilize.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::istringstream archive(std::string(reinterpret_cast<const char*>(data), size));
  shadercache::fossilize::ReadModules(archive, [](const auto& name, const auto& module) {
    if (module.ok() && (name.size() != 16 || module->size() > 2 * shadercache::kMaxBlobBytes))
      std::abort();
    return absl::OkStatus();
  }).IgnoreError();
  return 0;
}
