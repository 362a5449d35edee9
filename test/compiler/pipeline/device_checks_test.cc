#include "compiler/pipeline/device_checks.h"

#include "compiler/pipeline/compile.h"
#include "compiler/pipeline/reproduce.h"
#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::Key;

// Too large a workgroup for any device.
std::string Refused() {
  return Glsl("comp", "layout(local_size_x = 64, local_size_y = 64) in; void main() {}");
}

class DeviceChecksTest : public ::testing::Test {
 protected:
  // An entry as if the prover had passed `candidate`.
  static internal::Compiled Proved(const std::string& reference, const std::string& candidate) {
    internal::Compiled compiled;
    compiled.set_reference(reference);
    compiled.set_candidate(candidate);
    internal::Entry& entry = *compiled.mutable_entry();
    *entry.mutable_candidate()->mutable_digest() = DigestProtoOf(candidate);
    entry.mutable_report()->mutable_proof()->set_outcome(v1::PROOF_OUTCOME_PROVED);
    return compiled;
  }

  internal::Compiled Unproved(const std::string& input) {
    return Compile(*toolchain_, input, {}, limits_).value();
  }

  // As after a failed proof, with the reference itself as what was salvaged.
  internal::Compiled Salvaged(const std::string& input, const Passes& failing) {
    internal::Compiled compiled = Unproved(input);
    compiled.set_candidate(compiled.reference());
    internal::Entry& entry = *compiled.mutable_entry();
    *entry.mutable_candidate() = entry.reference();
    entry.mutable_report()->clear_passes();
    entry.mutable_fault()->set_not_proved(true);
    entry.mutable_fault()->set_reason("not proved");
    entry.mutable_fault()->mutable_passes()->Add(failing.begin(), failing.end());
    return compiled;
  }

  internal::Compiled Check(v1::CheckKind kind, const internal::Compiled& compiled,
                           bool reference_first = false) {
    internal::CheckJob job;
    *job.mutable_stored() = compiled;
    job.set_kind(kind);
    job.set_reference_first(reference_first);
    subjects_.clear();
    internal::Compiled checked = CheckOnDevice(*toolchain_, front_ends_, *verifier_, job).value();
    const v1::Check* check = FindCheck(checked.entry().report(), verifier_->NotRun(""), kind);
    outcome_ = check == nullptr ? v1::OUTCOME_UNSPECIFIED : check->outcome();
    return checked;
  }

  ProcessLimits limits_;
  FrontEnds front_ends_{limits_};
  std::unique_ptr<Toolchain> toolchain_ = MakeLibraryToolchain();
  // Of the latest check.
  v1::Outcome outcome_ = v1::OUTCOME_UNSPECIFIED;
  std::vector<internal::Subject> subjects_;
  std::unique_ptr<Verifier> verifier_ = Verifier::Create({}, [this](internal::Subject subject) {
                                          if (subject != internal::SUBJECT_NONE)
                                            subjects_.push_back(subject);
                                        }).value();
};

TEST_F(DeviceChecksTest, ASmokeTestRunsOnlyWhatIsServed) {
  const internal::Compiled proved = Proved(NumberedShader(1), NumberedShader(2));
  EXPECT_TRUE(Check(v1::CHECK_KIND_SMOKE_TEST, proved).entry().has_candidate());
  EXPECT_EQ(outcome_, v1::OUTCOME_VERIFIED);
  EXPECT_THAT(subjects_, Each(internal::SUBJECT_CANDIDATE));

  Check(v1::CHECK_KIND_SMOKE_TEST, proved, /*reference_first=*/true);
  EXPECT_EQ(subjects_.front(), internal::SUBJECT_REFERENCE);
  EXPECT_EQ(subjects_.back(), internal::SUBJECT_CANDIDATE);

  Check(v1::CHECK_KIND_SMOKE_TEST, Unproved(NumberedShader(1)));
  EXPECT_EQ(outcome_, v1::OUTCOME_VERIFIED);
  EXPECT_THAT(subjects_, Each(internal::SUBJECT_REFERENCE));
}

TEST_F(DeviceChecksTest, ASmokeTestWithdrawsOnlyWhatFailsWhereItsReferenceDoesNot) {
  const internal::Entry failed =
      Check(v1::CHECK_KIND_SMOKE_TEST, Proved(NumberedShader(1), Refused())).entry();
  EXPECT_EQ(outcome_, v1::OUTCOME_DIFFERENT);
  EXPECT_FALSE(failed.has_candidate());
  EXPECT_EQ(failed.fault().wrong().sha256(), DigestProtoOf(Refused()).sha256());
  EXPECT_THAT(failed.fault().reason(), HasSubstr("failed its smoke test"));

  for (const std::string& candidate : {Refused(), WithGenerator(Refused(), 7)}) {
    const internal::Entry kept =
        Check(v1::CHECK_KIND_SMOKE_TEST, Proved(Refused(), candidate)).entry();
    EXPECT_EQ(outcome_, v1::OUTCOME_UNSUPPORTED);
    EXPECT_TRUE(kept.has_candidate());
  }
}

TEST_F(DeviceChecksTest, AnAuditWithdrawsWhatDiffersAndEachKindIsKeptOnce) {
  internal::Compiled compiled = Proved(NumberedShader(1), NumberedShader(2));
  for (int i = 0; i < 2; ++i) compiled = Check(v1::CHECK_KIND_SMOKE_TEST, compiled);
  EXPECT_EQ(compiled.entry().report().checks_size(), 1);
  const internal::Entry entry = Check(v1::CHECK_KIND_SIDE_BY_SIDE, compiled).entry();
  EXPECT_EQ(outcome_, v1::OUTCOME_DIFFERENT);
  EXPECT_FALSE(entry.has_candidate());
  EXPECT_TRUE(entry.fault().found_on_device());
  // The smoke test was of the withdrawn module, so it says nothing of what is served now.
  ASSERT_EQ(entry.report().checks_size(), 1);
  EXPECT_EQ(entry.report().checks(0).kind(), v1::CHECK_KIND_SIDE_BY_SIDE);
}

TEST_F(DeviceChecksTest, ACounterexampleNamesTheWholeRecipesResultAndKeepsTheCandidate) {
  const std::string input = ReadFile(CasePath("ssa-lost-update"));
  const internal::Compiled whole = Unproved(input);
  const auto& recipe = whole.entry().report().passes();
  for (const Passes& failing : {Passes(), Passes(recipe.begin(), recipe.end() - 8)}) {
    const internal::Compiled found =
        Check(v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH, Salvaged(input, failing));
    EXPECT_EQ(outcome_, v1::OUTCOME_DIFFERENT);
    EXPECT_THAT(subjects_, Not(Contains(internal::SUBJECT_CANDIDATE)));
    EXPECT_TRUE(found.entry().has_candidate());
    const internal::Fault& fault = found.entry().fault();
    EXPECT_TRUE(fault.found_on_device());
    EXPECT_EQ(fault.wrong().sha256(), whole.entry().candidate().digest().sha256());
    EXPECT_THAT(fault.reason(), HasSubstr("binding 0:1"));
    EXPECT_THAT(Reproduce(*toolchain_, verifier_.get(), found).value(),
                Contains(Key("differences.txt")));
  }
}

TEST_F(DeviceChecksTest, ASearchThatFindsNothingLeavesTheFaultUnproved) {
  const internal::Compiled searched =
      Check(v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH, Salvaged(NumberedShader(1), {}));
  EXPECT_EQ(outcome_, v1::OUTCOME_VERIFIED);
  EXPECT_FALSE(searched.entry().fault().has_wrong());
  EXPECT_THAT(Reproduce(*toolchain_, verifier_.get(), searched)->at("README.txt"),
              HasSubstr("no difference shows"));
}

TEST_F(DeviceChecksTest, WithoutADeviceAReproducerSaysWhereTheProofStops) {
  const auto files =
      Reproduce(*toolchain_, nullptr, Salvaged(ReadFile(CasePath("ssa-lost-update")), {})).value();
  EXPECT_THAT(files.at("README.txt"), HasSubstr("The proof stops: "));
  EXPECT_THAT(files, Contains(Key("candidate.spv")));
}

}  // namespace
}  // namespace shadercache::testing
