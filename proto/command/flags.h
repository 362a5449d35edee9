#pragma once

#include <span>
#include <string_view>

#include "proto/command/compilers.h"

namespace shadercache::command {

/// What an argument is to the cache.
enum class Role {
  /// It changes the result, and names no file.
  kSetting,
  /// Likewise, but only for the inputs that follow it.
  kInputSetting,
  /// It has the compiler write paths into its output.
  kDebugInfo,
  /// It chooses how much the compiler optimises.
  kLevel,
  /// With it, the compiler's SPIR-V is more than our pipeline can make of its unoptimised output.
  kOwnOutput,
  kDefine,
  kUndefine,
  kIncludeFolder,
  kInput,
  /// Another file that the compiler reads.
  kDataFile,
  kOutput,
  /// A further file that it writes.
  kSideOutput,
  /// It asks for a depfile, names one, or names its target.
  kDepfileWanted,
  kDepfile,
  kDepfileTarget,
  /// It has the compiler do something else than compile.
  kOtherAction
};

/// How a flag takes its values.
enum class Form {
  kAlone,
  kJoined,
  kJoinedOrNext,
  kNext,
  kNextTwo,
  kNextThree,
  kNextFour,
  /// An optional stage, and then numbers.
  kStageAndNumbers,
  /// An optional stage, and then one number, or triples of a name and two numbers.
  kStageAndBindings
};

struct FlagGroup {
  Role role;
  Form form;
  /// With spaces between them.
  std::string_view names;
  /// It may be written with a slash in place of its dash.
  bool takes_slash = false;
};

/// Every flag that the cache knows. A command with any other is never run by a worker, so a flag
/// that reads, writes or loads a file must have a role that says so, or be left out.
std::span<const FlagGroup> FlagsOf(Compiler compiler);

}  // namespace shadercache::command
