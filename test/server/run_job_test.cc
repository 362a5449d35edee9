#include "server/workers/run_job.h"

#include "proto/conversions.h"
#include "test/support/checks.h"
#include "test/support/function_worker.h"

namespace shadercache::testing {
namespace {

// The worker gives the results of a script in turn, and records its jobs.
class RunJobTest : public ::testing::Test {
 protected:
  using Result = Worker::Result;
  using Code = absl::StatusCode;

  Worker& Script(std::vector<Result> results) {
    results_ = std::move(results);
    jobs_.clear();
    return worker_;
  }

  static Result Success() {
    internal::WorkerMessage answer;
    answer.mutable_compiled()->mutable_entry()->set_name("done");
    return {answer};
  }
  // The worker lives, and reports an error.
  static Result Error(Code code) {
    internal::WorkerMessage answer;
    *answer.mutable_error() = ToProto(absl::Status(code, "reported"));
    return {answer};
  }
  static Result Lost(Code code, internal::Subject subject = internal::SUBJECT_NONE) {
    return {absl::Status(code, "the worker died"), subject};
  }
  static Result Crash(internal::Subject subject = internal::SUBJECT_NONE) {
    return Lost(Code::kAborted, subject);
  }

  absl::StatusOr<internal::Compiled> Compile(bool verify, std::vector<Result> results) {
    internal::Job job;
    job.mutable_compile()->set_verify(verify);
    job.mutable_limits()->set_cpu_millis(1234);
    return RunCompile(Script(std::move(results)), job);
  }

  absl::StatusOr<internal::Compiled> SmokeTest(std::vector<Result> results) {
    internal::Job job;
    job.mutable_check()->mutable_stored()->mutable_entry()->mutable_candidate();
    v1::Check setting;
    setting.mutable_device()->set_name("gpu");
    return RunCheck(Script(std::move(results)), setting, v1::CHECK_KIND_SMOKE_TEST, job);
  }

  std::vector<Result> results_;
  std::vector<internal::Job> jobs_;
  FunctionWorker worker_{[this](const internal::Job& job) {
    jobs_.push_back(job);
    return results_.at(jobs_.size() - 1);
  }};
};

TEST_F(RunJobTest, ACompileThatSucceedsRunsOnce) {
  EXPECT_EQ(Compile(true, {Success()}).value().entry().name(), "done");
  EXPECT_EQ(jobs_.size(), 1);
}

TEST_F(RunJobTest, ACompileGetsASecondTryAfterALostWorkerOrATransientError) {
  for (const Result& first : {Crash(), Lost(Code::kUnavailable), Lost(Code::kDeadlineExceeded),
                              Lost(Code::kResourceExhausted), Error(Code::kUnavailable)}) {
    const internal::Compiled compiled = Compile(true, {first, Success()}).value();
    EXPECT_FALSE(compiled.entry().report().has_proof());
    EXPECT_TRUE(jobs_.at(1).compile().verify());
  }
}

TEST_F(RunJobTest, ABadInputOrAnInterruptionGetsNoSecondTry) {
  EXPECT_THAT(Compile(true, {Error(Code::kInvalidArgument)}),
              FailsWith(Code::kInvalidArgument, "reported"));
  EXPECT_THAT(Compile(true, {Lost(Code::kCancelled)}), FailsWith(Code::kCancelled, ""));
}

TEST_F(RunJobTest, AProverThatKeepsCrashingLeavesTheShaderUnproved) {
  const internal::Entry entry = Compile(true, {Crash(), Crash(), Success()}).value().entry();
  EXPECT_FALSE(jobs_.at(2).compile().verify());
  EXPECT_EQ(entry.report().proof().outcome(), v1::PROOF_OUTCOME_UNSUPPORTED);
  EXPECT_EQ(entry.report().proof().reason(), "the worker died during the proof");
  EXPECT_FALSE(entry.has_exceeded());
}

// The recorded limits let a daemon with higher ones try again.
TEST_F(RunJobTest, AProverThatKeepsHittingALimitRecordsTheLimits) {
  for (const Code limit : {Code::kDeadlineExceeded, Code::kResourceExhausted}) {
    const internal::Entry entry =
        Compile(true, {Lost(limit), Lost(limit), Success()}).value().entry();
    EXPECT_EQ(entry.report().proof().outcome(), v1::PROOF_OUTCOME_OVER_BUDGET);
    EXPECT_EQ(entry.exceeded().cpu_millis(), 1234);
  }
}

TEST_F(RunJobTest, AWorkerKilledFromOutsideIsNotBlamedOnTheProver) {
  EXPECT_THAT(Compile(true, {Crash(), Lost(Code::kUnavailable)}),
              FailsWith(Code::kUnavailable, ""));
}

TEST_F(RunJobTest, ACompileThatCrashesWithoutTheProverFails) {
  EXPECT_THAT(Compile(false, {Crash(), Crash()}), FailsWith(Code::kAborted, "died"));
  EXPECT_THAT(Compile(true, {Crash(), Crash(), Crash()}), FailsWith(Code::kAborted, "died"));
}

TEST_F(RunJobTest, NoErrorLooksLikeTheClientsOwnDeadlineOrAFullQueue) {
  EXPECT_THAT(RunOnce(Script({Lost(Code::kDeadlineExceeded)}), {}), FailsWith(Code::kAborted, ""));
  EXPECT_THAT(RunOnce(Script({Lost(Code::kResourceExhausted)}), {}), FailsWith(Code::kAborted, ""));
  EXPECT_THAT(RunOnce(Script({Error(Code::kFailedPrecondition)}), {}),
              FailsWith(Code::kInternal, "reported"));
}

TEST_F(RunJobTest, RunWithRetryRepeatsOnlyATransientError) {
  EXPECT_THAT(RunWithRetry(Script({Lost(Code::kUnavailable), Success()}), {}), IsOk());
  EXPECT_THAT(RunWithRetry(Script({Crash(), Success()}), {}), FailsWith(Code::kAborted, ""));
}

TEST_F(RunJobTest, OneDriverCrashBlamesNobodyAndTheRetryStartsWithTheReference) {
  EXPECT_EQ(SmokeTest({Crash(internal::SUBJECT_CANDIDATE), Success()}).value().entry().name(),
            "done");
  EXPECT_FALSE(jobs_.at(0).check().reference_first());
  EXPECT_TRUE(jobs_.at(1).check().reference_first());
}

TEST_F(RunJobTest, ASecondDriverCrashOnTheCandidateWithdrawsIt) {
  const Result crash = Crash(internal::SUBJECT_CANDIDATE);
  const internal::Entry entry = SmokeTest({crash, crash}).value().entry();
  EXPECT_FALSE(entry.has_candidate());
  EXPECT_THAT(entry.fault().reason(), HasSubstr("while the driver had the candidate"));
  const v1::Check& check = entry.report().checks().at(0);
  EXPECT_EQ(check.outcome(), v1::OUTCOME_DIFFERENT);
  EXPECT_EQ(check.kind(), v1::CHECK_KIND_SMOKE_TEST);
  EXPECT_EQ(check.device().name(), "gpu");
}

TEST_F(RunJobTest, ADriverThatCrashesOnTheReferenceTooClearsTheCandidate) {
  const internal::Entry entry =
      SmokeTest({Crash(internal::SUBJECT_CANDIDATE), Crash(internal::SUBJECT_REFERENCE)})
          .value()
          .entry();
  EXPECT_TRUE(entry.has_candidate());
  EXPECT_EQ(entry.report().checks().at(0).outcome(), v1::OUTCOME_UNSUPPORTED);
}

TEST_F(RunJobTest, ALimitInTheDriverIsInconclusive) {
  const Result slow = Lost(Code::kDeadlineExceeded, internal::SUBJECT_CANDIDATE);
  const internal::Entry entry = SmokeTest({slow, slow}).value().entry();
  EXPECT_TRUE(entry.has_candidate());
  EXPECT_EQ(entry.report().checks().at(0).outcome(), v1::OUTCOME_INCONCLUSIVE);
}

TEST_F(RunJobTest, OnlyACrashOnTheCandidateInTheSecondTryEverWithdrawsIt) {
  const auto any_loss = [] {
    const std::array codes = {Code::kAborted, Code::kDeadlineExceeded, Code::kResourceExhausted,
                              Code::kUnavailable, Code::kCancelled};
    return Lost(codes[Below(codes.size())],
                static_cast<internal::Subject>(Below(internal::Subject_ARRAYSIZE)));
  };
  ExpectProperty(300, [&] {
    const Result first = any_loss();
    const Result second = any_loss();
    const auto checked = SmokeTest({first, second});
    const bool is_to_blame = !absl::IsCancelled(first.answer.status()) &&
                             absl::IsAborted(second.answer.status()) &&
                             second.subject == internal::SUBJECT_CANDIDATE;
    RC_ASSERT((checked.ok() && !checked->entry().has_candidate()) == is_to_blame);
  });
}

TEST_F(RunJobTest, AComparisonBlamesTheDriversSubjectAndFailsOnAnyOtherCrash) {
  const Result crash = Crash(internal::SUBJECT_CANDIDATE);
  EXPECT_EQ(RunCompare(Script({crash, crash}), {}, {}).value().check().outcome(),
            v1::OUTCOME_DIFFERENT);
  EXPECT_THAT(RunCompare(Script({crash, Crash()}), {}, {}), FailsWith(Code::kAborted, "died"));
}

}  // namespace
}  // namespace shadercache::testing
