// What the library may replace where its copies of the C++ runtime and protobuf are its own.

#include <ios>

#include <google/protobuf/stubs/logging.h>

#include "client/library/heap.h"
#include "client/net/log.h"

// The runtime's other forms of these call them.
void* operator new(size_t size) { return shadercache_malloc(size); }
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return shadercache_malloc(size);
}
void operator delete(void* memory) noexcept { shadercache_free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { shadercache_free(memory); }

// Protobuf's headers include <iostream>, whose start-up code would keep all of the runtime's
// locales. The library uses no stream.
// NOLINTBEGIN(modernize-use-equals-default)
std::ios_base::Init::Init() {}
std::ios_base::Init::~Init() {}
// NOLINTEND(modernize-use-equals-default)

namespace shadercache::library {
namespace {

// Protobuf would print to the game's standard error about a damaged answer.
[[maybe_unused]] auto* const kDefaultLogHandler = google::protobuf::SetLogHandler(
    [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
      Log(LogLevel::kWarning, message);
    });

}  // namespace
}  // namespace shadercache::library
