#include "compiler/pipeline/compare.h"

#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

class CompareTest : public ::testing::Test {
 protected:
  internal::Comparison Compare(const std::string& reference, const std::string& candidate) {
    internal::CompareJob job;
    job.set_reference(reference);
    job.set_candidate(candidate);
    const auto open_device = [&]() -> absl::StatusOr<Verifier*> {
      if (has_device_ && verifier_ == nullptr) verifier_ = Verifier::Create({}).value();
      return verifier_.get();
    };
    return CompareModules(*toolchain_, front_ends_, open_device, job).value();
  }

  ProcessLimits limits_;
  FrontEnds front_ends_{limits_};
  std::unique_ptr<Toolchain> toolchain_ = MakeLibraryToolchain();
  bool has_device_ = true;
  std::unique_ptr<Verifier> verifier_;
};

TEST_F(CompareTest, AProofOpensNoDevice) {
  const internal::Comparison same = Compare(NumberedShader(1), NumberedShader(1));
  EXPECT_EQ(same.proof().outcome(), v1::PROOF_OUTCOME_PROVED);
  EXPECT_FALSE(same.has_check());
  EXPECT_EQ(verifier_, nullptr);
}

TEST_F(CompareTest, WhatIsNotProvedIsRunIfThereIsADevice) {
  for (const bool has_device : {false, true}) {
    has_device_ = has_device;
    const internal::Comparison other = Compare(NumberedShader(1), NumberedShader(2));
    EXPECT_NE(other.proof().outcome(), v1::PROOF_OUTCOME_PROVED);
    EXPECT_EQ(other.check().outcome(),
              has_device ? v1::OUTCOME_DIFFERENT : v1::OUTCOME_UNSUPPORTED);
  }
}

TEST_F(CompareTest, AnInvalidCandidateOrAnotherInterfaceDiffersWithoutADevice) {
  has_device_ = false;
  for (const auto& [name, candidate, reason] :
       {std::tuple("phi-nested-if", "broken", "the candidate: "),
        std::tuple("allowed-dropped-interface", "optimised", "the interface differs")}) {
    const internal::Comparison found =
        Compare(ReadFile(CasePath(name)), ReadFile(CasePath(name, candidate)));
    EXPECT_NE(found.proof().outcome(), v1::PROOF_OUTCOME_PROVED);
    EXPECT_EQ(found.check().outcome(), v1::OUTCOME_DIFFERENT);
    EXPECT_THAT(found.check().reason(), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace shadercache::testing
