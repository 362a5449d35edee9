#include "server/workers/await_job.h"

#include <latch>

#include "test/support/checks.h"
#include "test/support/function_worker.h"

namespace shadercache::testing {
namespace {

// Without a device, a worker's proof has `proof_`. With one, it finds the modules different.
class AwaitJobTest : public ::testing::Test {
 protected:
  Worker::Result Answer(const internal::Job& job) {
    devices_.push_back(job.device());
    internal::WorkerMessage answer;
    if (job.device() == "none") {
      answer.mutable_comparison()->mutable_proof()->set_outcome(proof_);
    } else {
      answer.mutable_comparison()->mutable_check()->set_outcome(v1::OUTCOME_DIFFERENT);
    }
    return {answer};
  }

  internal::Comparison Compare(DeviceInfo device) {
    const Toolset tools{.device = std::make_unique<DeviceProbe>(std::move(device))};
    internal::Job job;
    job.set_device("none");
    return AwaitComparison([] { return false; }, tools, pools_, job).value();
  }

  static DeviceInfo Gpu() { return {.setting = v1::Check(), .found_device = "gpu"}; }

  v1::ProofOutcome proof_ = v1::PROOF_OUTCOME_NOT_PROVED;
  std::vector<std::string> devices_;
  WorkerPools pools_{
      {.make_worker = FunctionWorker::Factory(std::bind_front(&AwaitJobTest::Answer, this))}};
};

TEST_F(AwaitJobTest, AProvedPairNeverReachesTheDevice) {
  proof_ = v1::PROOF_OUTCOME_PROVED;
  EXPECT_FALSE(Compare(Gpu()).has_check());
  EXPECT_THAT(devices_, ElementsAre("none"));
}

TEST_F(AwaitJobTest, AnUnprovedPairRunsOnTheDeviceAndKeepsBothResults) {
  const internal::Comparison comparison = Compare(Gpu());
  EXPECT_EQ(comparison.proof().outcome(), v1::PROOF_OUTCOME_NOT_PROVED);
  EXPECT_EQ(comparison.check().outcome(), v1::OUTCOME_DIFFERENT);
  EXPECT_THAT(devices_, ElementsAre("none", "gpu"));
}

TEST_F(AwaitJobTest, ADeviceThatFailedItsSelfTestIsNotUsed) {
  EXPECT_FALSE(Compare({.found_device = "gpu"}).has_check());
  EXPECT_THAT(devices_, ElementsAre("none"));
}

TEST_F(AwaitJobTest, ACallerWhoHasGoneFreesItsPlaceInTheQueue) {
  std::latch busy(1);
  std::latch released(1);
  const auto block = [&](Worker&) {
    busy.count_down();
    released.wait();
  };
  ASSERT_THAT(pools_.compile.Submit(Priority::kEngine, 0, block), IsOk());
  busy.wait();
  EXPECT_THAT(AwaitOnce([] { return true; }, pools_.compile, {}),
              FailsWith(absl::StatusCode::kCancelled, ""));
  EXPECT_EQ(pools_.compile.load().queued, 0);
  released.count_down();
  pools_.Stop();
  EXPECT_THAT(devices_, ElementsAre());
}

}  // namespace
}  // namespace shadercache::testing
