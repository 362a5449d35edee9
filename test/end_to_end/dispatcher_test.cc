#include "server/cache/dispatcher.h"

#include <future>
#include <thread>

#include "proto/conversions.h"
#include "proto/size_limits.h"
#include "server/workers/probe.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

shadercache::Toolset SetupWithNoDevice() {
  internal::Job job;
  job.set_device("none");
  job.mutable_limits()->set_cpu_millis(60'000);
  job.mutable_limits()->set_memory_bytes(2048 * kMiB);
  *job.mutable_driver_limits() = job.limits();
  return Probe(job, {}, /*find_toolchain=*/false, {}).value();
}

class Promise final : public AnswerSink {
 public:
  void Deliver(uint32_t /*index*/, Answer answer) override { answer_.set_value(std::move(answer)); }
  internal::Entry Await() {
    const Answer answer = answer_.get_future().get();
    if (!answer.error.ok()) throw std::runtime_error(answer.error.ToString());
    return answer.entry->entry();
  }

 private:
  std::promise<Answer> answer_;
};

class DispatcherTest : public ::testing::Test {
 protected:
  ~DispatcherTest() override { pools_.Stop(); }

  /// Every `macro` gives the same two modules, under a key of its own.
  std::shared_ptr<Promise> RequestLabels(const char* macro) {
    Options options;
    options.front_end.defines = {macro};
    v1::Batch batch;
    *batch.mutable_options() = ToProto(options);
    batch.set_verify(v1::VERIFY_POLICY_OFF);
    v1::Item& item = *batch.add_items();
    item.mutable_input()->set_data(NumberedShader(1));
    auto promise = std::make_shared<Promise>();
    dispatcher_.Compile(BatchReader::Open(tools_, batch).value().Read(item).value(), item, promise,
                        0);
    return promise;
  }

  const TempDir folder_;
  const shadercache::Toolset tools_ = SetupWithNoDevice();
  const std::unique_ptr<EntryCache> cache_ = EntryCache::Open({folder_ / "store"}, kMiB).value();
  Counters counters_{1};
  WorkerPools pools_{{}};
  EntryChecker checker_{tools_, *cache_, counters_};
  RequiredSmokeTests smoke_tests_{tools_, *cache_, checker_, pools_};
  Dispatcher dispatcher_{tools_, *cache_, nullptr, pools_.compile, smoke_tests_, counters_};
};

TEST_F(DispatcherTest, AFlightThatWasBannedWhileItWasStoredGoesRoundAgain) {
  const internal::Entry wrong = RequestLabels("FIRST")->Await();
  ASSERT_TRUE(wrong.has_candidate());
  v1::Invalidation withdrawal;
  *withdrawal.mutable_wrong() = wrong.candidate().digest();
  withdrawal.set_reference(wrong.reference().digest().sha256());

  std::shared_ptr<Promise> late;
  // An open transaction holds the flight between its vetting and its landing.
  const absl::Status held = cache_->store().Change([&](Ledger& /*ledger*/) {
    const std::shared_ptr<Promise> early = RequestLabels("SECOND");
    Await("the compile", [&] { return counters_.Snapshot().compiles() == 2; });
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    cache_->Ban(withdrawal);
    late = RequestLabels("SECOND");
    return absl::OkStatus();
  });
  ASSERT_TRUE(held.ok());
  EXPECT_FALSE(late->Await().has_candidate());
}

}  // namespace
}  // namespace shadercache::testing
