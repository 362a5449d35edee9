#pragma once

#include "compiler/pipeline/compile.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {

/// Tests of the pipeline, with the linked toolchain and with the newer programs.
class ToolchainTest : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const bool linked = GetParam() == std::string("linked");
    if (!linked && !NewerTools()) GTEST_SKIP() << "needs the newer tools";
    toolchain_ =
        (linked ? StartLinkedToolchain(limits_) : OpenProgramToolchain(*NewerTools(), limits_))
            .value();
  }

  absl::StatusOr<internal::Compiled> Try(const std::string& input, const Options& options = {}) {
    return Compile(*toolchain_, input, options, limits_);
  }

  /// Expects no fault.
  internal::Compiled Optimised(const std::string& input, const Options& options = {}) {
    internal::Compiled compiled = Try(input, options).value();
    EXPECT_EQ(compiled.entry().fault().reason(), "");
    return compiled;
  }

  ProcessLimits limits_;
  std::unique_ptr<Toolchain> toolchain_;
};

#define ON_BOTH_TOOLCHAINS(suite)                                            \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values("linked", "programs"), \
                           [](const auto& info) { return std::string(info.param); })

}  // namespace shadercache::testing
