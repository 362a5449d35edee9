#pragma once

#include "compiler/front_end/front_ends.h"
#include "compiler/source/refusal.h"
#include "proto/identity/stages.h"
#include "test/support/checks.h"
#include "test/support/shaders.h"

namespace shadercache::testing {

/// Tests of what the front ends' process makes of HLSL.
class HlslTest : public ::testing::Test {
 protected:
  absl::StatusOr<internal::FrontEndOutput> Compile(const source::Bundle& bundle,
                                                   FrontEndOptions options = {}) {
    return front_ends_.CompileSource(Encode(bundle),
                                     *Canonical(Options{.front_end = std::move(options)}));
  }
  static source::Bundle Only(const std::string& stage, const std::string& text) {
    return {source::Language::kHlsl, FindStage(stage)->bit, {{source::kMainName, text + "\n"}}};
  }
  /// Throws if it is refused.
  std::string Spirv(const source::Bundle& bundle, FrontEndOptions options = {}) {
    const absl::StatusOr<internal::FrontEndOutput> output = Compile(bundle, std::move(options));
    if (!output.ok()) throw std::runtime_error(output.status().ToString());
    return output->spirv();
  }

 private:
  const ProcessLimits limits_{};
  FrontEnds front_ends_{limits_};
};

}  // namespace shadercache::testing
