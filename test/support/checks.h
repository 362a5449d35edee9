#pragma once

#include <sstream>
#include <string>

#include <absl/status/statusor.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#ifndef _WIN32
#include <rapidcheck.h>
#endif

namespace shadercache::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

/// Matches a status, or a failed result, by its code and part of its message.
MATCHER_P2(FailsWith, code, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return status.code() == code && std::string(status.message()).find(text) != std::string::npos;
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return arg.ok();
}

#ifndef _WIN32
/// Checks a RapidCheck property on `count` cases, the same ones on every run.
template <typename Property>
void ExpectProperty(int count, const Property& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = count;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

/// A generated number in [0, bound), of full range from the first case on.
inline size_t Below(size_t bound) {
  return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, bound));
}
#endif

}  // namespace shadercache::testing
