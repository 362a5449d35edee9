#pragma once

#include <algorithm>
#include <array>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/cord.h>

namespace shadercache::command {

/// Why the launcher ran a compiler on its own machine. docs/builds.md describes each.
enum class Uncached {
  kOther,
  kDaemonUnreachable,
  kDaemonTimeout,
  kDaemonError,
  kAccessDenied,
  kDaemonLacksCompiler,
  kUnknownVersion,
  kCompileFailed,
  kNotACompile,
  kUnsupportedArgument,
  kSeveralInputs,
  kStandardStream,
  kUnreadableInput,
  kComputedInclude,
  kUnsupportedPath,
  kTooLarge,
  kUnwritableOutput,
  kTimeMacro,
  kCompilerIsScript
};
inline constexpr std::array kUncachedNames = {"other",
                                              "daemon_unreachable",
                                              "daemon_timeout",
                                              "daemon_error",
                                              "access_denied",
                                              "daemon_lacks_compiler",
                                              "unknown_version",
                                              "compile_failed",
                                              "not_a_compile",
                                              "unsupported_argument",
                                              "several_inputs",
                                              "standard_stream",
                                              "unreadable_input",
                                              "computed_include",
                                              "unsupported_path",
                                              "too_large",
                                              "unwritable_output",
                                              "time_macro",
                                              "compiler_is_script"};

inline const char* Name(Uncached reason) { return kUncachedNames.at(static_cast<size_t>(reason)); }

/// `kOther` for a name that this version does not know.
inline Uncached UncachedNamed(const std::string& name) {
  const auto* const found = std::ranges::find(kUncachedNames, name);
  return static_cast<Uncached>(found == kUncachedNames.end() ? 0 : found - kUncachedNames.begin());
}

inline constexpr char kUncachedPayload[] = "shadercache/uncached";

/// A FailedPrecondition that carries its reason.
inline absl::Status Uncacheable(Uncached reason, const std::string& message) {
  absl::Status status = absl::FailedPreconditionError(message);
  status.SetPayload(kUncachedPayload, absl::Cord(Name(reason)));
  return status;
}

inline Uncached ReasonOf(const absl::Status& status) {
  return UncachedNamed(std::string(status.GetPayload(kUncachedPayload).value_or(absl::Cord())));
}

}  // namespace shadercache::command
