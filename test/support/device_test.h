#pragma once

#include "compiler/verifier/verifier.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {

/// Tests of the verifier, on the best device and under the validation layer. Any message fails.
class DeviceTest : public ::testing::Test {
 protected:
  v1::Check Compare(const std::string& reference, const std::string& candidate) {
    const v1::Check check =
        verifier_->Compare(*toolchain_, ModuleOf(reference), ModuleOf(candidate)).value();
    EXPECT_EQ(check.validation_messages(), 0);
    return check;
  }

  v1::Check SmokeTest(const std::string& module) {
    const v1::Check check =
        verifier_->SmokeTest(*toolchain_, ModuleOf(module), internal::SUBJECT_CANDIDATE).value();
    EXPECT_EQ(check.validation_messages(), 0);
    return check;
  }

  std::string Optimised(const std::string& module) {
    const auto& recipe = toolchain_->description().performance();
    return toolchain_->Optimise(module, TargetEnv::kVulkan13, {recipe.begin(), recipe.end()})
        .value();
  }

  void ExpectOutcome(const v1::Check& check, v1::Outcome outcome, const std::string& reason = "") {
    EXPECT_EQ(v1::Outcome_Name(check.outcome()), v1::Outcome_Name(outcome)) << check.reason();
    EXPECT_THAT(check.reason(), HasSubstr(reason));
  }

  struct Fault {
    std::string from;
    std::string to;
  };

  /// The optimised shader passes both checks, and each fault planted in its source is noticed.
  void ExpectTellsApart(const std::string& stage, const std::string& source,
                        const std::vector<Fault>& faults,
                        uint32_t spirv_version = spirv::Version(1, 3)) {
    const std::string reference = Glsl(stage, source, spirv_version);
    ExpectOutcome(Compare(reference, Optimised(reference)), v1::OUTCOME_VERIFIED);
    ExpectOutcome(SmokeTest(Optimised(reference)), v1::OUTCOME_VERIFIED);
    for (const Fault& fault : faults) {
      SCOPED_TRACE(fault.from + " -> " + fault.to);
      const v1::Check check =
          Compare(reference, Glsl(stage, Replaced(source, fault.from, fault.to), spirv_version));
      ExpectOutcome(check, v1::OUTCOME_DIFFERENT, ": the reference ");
    }
  }

  std::unique_ptr<Toolchain> toolchain_ = MakeLibraryToolchain();
  std::unique_ptr<Verifier> verifier_ = Verifier::Create({.validation_layer = true}).value();
};

}  // namespace shadercache::testing
