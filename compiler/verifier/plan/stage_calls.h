#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/verifier/plan/stage_variables.h"

namespace shadercache::verifier {

/// A kind of call from a shader to the pipeline around it: emitting a vertex, tracing a ray, asking
/// a ray query. The verifier records what goes out, and makes up what comes back.
struct StageCall {
  /// How many calls of a kind each invocation has records for, and replies. Later ones wrap around.
  static constexpr uint32_t kRecords = 8;
  static constexpr uint32_t kReplies = 4;

  std::string name;
  /// The same for calls that one generated function can stand in for.
  std::string key;
  /// It only reads, so a compiler may repeat or drop it, and it leaves no record.
  bool pure = false;
  bool ends_invocation = false;
  /// A record holds the call's place in the order of all calls, its arguments, and these variables.
  std::vector<spirv::Id> arguments;
  std::vector<StageVariable> captured;
  /// What comes back: the instruction's result, or else the first captured variable's new value.
  spirv::Id reply_type = 0;

  /// The types in a record, after its first cell.
  std::vector<spirv::Id> RecordTypes(const spirv::Index& index) const;
  std::string reply_key() const { return "the reply to " + key; }
};

/// Empty for any other instruction. `variables` are the module's.
std::optional<StageCall> AsStageCall(const spirv::Index& index,
                                     const spirv::Instruction& instruction,
                                     const std::vector<StageVariable>& variables);

}  // namespace shadercache::verifier
