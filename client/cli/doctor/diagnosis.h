#pragma once

#include <string>
#include <vector>

namespace shadercache::cli {

/// The result of one of `doctor`'s checks.
struct Diagnosis {
  enum class Level { kOk, kWarning, kProblem };

  Level level;
  const char* subject;
  std::string text;
  /// What the user should do. May be empty.
  std::string advice;
};

using Diagnoses = std::vector<Diagnosis>;

}  // namespace shadercache::cli
