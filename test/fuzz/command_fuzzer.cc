#include <cstdlib>

#include "client/command/conditions.h"
#include "client/command/statements.h"
#include "proto/command/bundle.h"

// Whatever is taken must read the same once it is written.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace command = shadercache::command;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  command::Macros macros;
  for (const auto& [name, text] : command::StatementsOf(bytes, /*is_slang=*/true)) {
    macros.Evaluate(text);
    macros.Define(name, text);
  }
  const absl::StatusOr<command::Bundle> bundle = command::Decode(bytes);
  if (bundle.ok() && Encode(command::Decode(Encode(*bundle)).value()) != Encode(*bundle))
    std::abort();
  return 0;
}
