#include "client/cli/compile_cost.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <spirv/unified1/spirv.hpp>

#include "base/spirv_header.h"

namespace shadercache {
namespace {

// Real calls nest less deep, and a module that is not valid may recurse.
constexpr int kCallDepth = 8;
constexpr uint64_t kMaxCost = uint64_t{1} << 32;

struct Function {
  uint64_t own_bytes = 0;
  uint64_t inlined_bytes = 0;
  std::vector<uint32_t> callees;
};

}  // namespace

uint64_t EstimateCompileCost(std::string_view input) {
  const size_t words = input.size() / sizeof(uint32_t);
  const auto word = [&](size_t i) {
    uint32_t value = 0;
    if (i < words) std::memcpy(&value, input.data() + i * sizeof(value), sizeof(value));
    return value;
  };
  if (word(0) != spv::MagicNumber) return input.size();

  std::vector<Function> functions;
  absl::flat_hash_map<uint32_t, size_t> positions;
  const auto length = [&](size_t at) { return word(at) >> spv::WordCountShift; };
  for (size_t at = kSpirvHeaderWords; length(at) > 0; at += length(at)) {
    const uint32_t opcode = word(at) & spv::OpCodeMask;
    if (opcode == spv::OpFunction) {
      positions[word(at + 2)] = functions.size();
      functions.emplace_back();
    }
    if (functions.empty()) continue;
    functions.back().own_bytes += length(at) * sizeof(uint32_t);
    if (opcode == spv::OpFunctionCall) functions.back().callees.push_back(word(at + 3));
  }
  uint64_t largest = 0;
  for (int depth = 0; depth < kCallDepth; ++depth) {
    for (Function& function : functions) {
      uint64_t bytes = function.own_bytes;
      for (const uint32_t callee : function.callees) {
        if (const auto found = positions.find(callee); found != positions.end())
          bytes += functions[found->second].inlined_bytes;
      }
      function.inlined_bytes = std::min(bytes, kMaxCost);
      largest = std::max(largest, function.inlined_bytes);
    }
  }
  return largest;
}

}  // namespace shadercache
