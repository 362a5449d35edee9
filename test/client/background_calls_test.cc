#include <future>

#include "test/support/engine_test.h"

namespace shadercache::testing {
namespace {

class BackgroundCallsTest : public EngineTest {
 protected:
  static std::future<shc::Result> Ask(const shc::Client& client, const shc_request& request,
                                      uint32_t timeout = kAmple) {
    std::promise<shc::Result> promise;
    std::future<shc::Result> future = promise.get_future();
    auto keep = [promise = std::move(promise)](shc::Result result) mutable {
      promise.set_value(std::move(result));
    };
    EXPECT_EQ(client.TryGet({}, request, timeout, std::move(keep))->status, SHC_NOT_YET);
    return future;
  }
};

TEST_F(BackgroundCallsTest, AnswersAtOnceCallsBackAndThenHits) {
  const shc::Client client(WithLocalCache());
  Signal(SIGSTOP);
  EXPECT_EQ(client.TryGet({}, request_, kAmple)->stand_in, SHC_STAND_IN_YES);
  // The library has its own copy.
  auto first = Ask(client, RequestFor(NumberedShader(0)));
  auto second = Ask(client, request_);
  EXPECT_EQ(client.Flush(10), SHC_TIMEOUT);
  Signal(SIGCONT);
  const shc::Result fetched = first.get();
  EXPECT_EQ(fetched->origin, SHC_ORIGIN_COMPILED);
  EXPECT_EQ(shc::Bytes(second.get()), shc::Bytes(fetched));
  EXPECT_EQ(client.Flush(kAmple), SHC_OK);

  const shc::Result hit = client.TryGet({}, request_, kAmple);
  EXPECT_EQ(hit->origin, SHC_ORIGIN_LOCAL_CACHE);
  EXPECT_EQ(shc::Bytes(hit), shc::Bytes(fetched));
  EXPECT_EQ(daemon_.Stats().misses() + daemon_.Stats().hits(), 1);
}

TEST_F(BackgroundCallsTest, EachWaiterHasItsOwnDeadline) {
  const shc::Client client(WithLocalCache());
  Signal(SIGSTOP);
  auto hasty = Ask(client, request_, 100);
  auto patient = Ask(client, request_);
  const std::string other = NumberedShader(1);
  EXPECT_EQ(hasty.get()->status, SHC_TIMEOUT);
  // By now the lookups are stuck for the patient one.
  const shc::Result queued = Ask(client, RequestFor(other), 50).get();
  EXPECT_EQ(queued->status, SHC_TIMEOUT);
  EXPECT_EQ(queued->stand_in, SHC_STAND_IN_YES);
  Signal(SIGCONT);
  EXPECT_EQ(patient.get()->status, SHC_OK);
}

TEST_F(BackgroundCallsTest, AHitDoesNotWaitBehindMisses) {
  const shc::Client client(ClientDesc(address_));
  client.Get({}, request_, kAmple);
  for (const pid_t worker : ChildrenOf(daemon_.process().pid())) SendSignal(worker, SIGSTOP);
  std::vector<std::future<shc::Result>> misses;
  for (int i = 1; i <= 20; ++i) misses.push_back(Ask(client, RequestFor(NumberedShader(i))));
  EXPECT_EQ(Ask(client, request_).get()->origin, SHC_ORIGIN_DAEMON);
  for (auto& miss : misses)
    EXPECT_EQ(miss.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
}

TEST_F(BackgroundCallsTest, AskingInEveryFrameEndsEvenWithNothingToKeep) {
  const shc::Client client(ClientDesc(address_));
  const std::string bad = "no shader";
  for (const auto& [request, status] :
       {std::pair(request_, SHC_OK), {RequestFor(bad), SHC_REFUSED}}) {
    shc::Result result;
    Await("an answer", [&, &request = request] {
      return (result = client.TryGet({}, request, kAmple))->status != SHC_NOT_YET;
    });
    EXPECT_EQ(result->status, status);
  }
  // It might have been withdrawn since.
  ASSERT_EQ(client.Sync(kAmple), SHC_OK);
  EXPECT_EQ(client.TryGet({}, request_, kAmple)->status, SHC_NOT_YET);
}

TEST_F(BackgroundCallsTest, AskingInEveryFrameLearnsOfAFrozenDaemon) {
  const shc::Client client(WithLocalCache());
  Signal(SIGSTOP);
  Await("the timeout", [&] { return client.TryGet({}, request_, 50)->status == SHC_TIMEOUT; });
  Signal(SIGCONT);
  Await("the shader", [&] { return client.TryGet({}, request_, kAmple)->status == SHC_OK; });
}

TEST_F(BackgroundCallsTest, EveryMissReachesTheDaemonHoweverManyAreOut) {
  const shc::Client client(ClientDesc(address_));
  client.Get({}, request_, kAmple);
  for (const pid_t worker : ChildrenOf(daemon_.process().pid())) SendSignal(worker, SIGSTOP);
  for (uint64_t out = 1; out <= 12; ++out) {
    client.TryGet({}, RequestFor(NumberedShader(out)), kAmple);
    Await("the miss", [&] {
      const v1::Stats stats = daemon_.Stats();
      return stats.queued() + stats.running() == out;
    });
  }
}

TEST_F(BackgroundCallsTest, CancellingEndsOneGroupsFetchesBeforeItReturns) {
  const shc::Client client(WithLocalCache());
  Signal(SIGSTOP);
  std::vector<shc_status> level;
  const auto note = [&](const shc::Result& result) { level.push_back(result->status); };
  for (int i = 10; i < 13; ++i) {
    const std::string code = NumberedShader(i);
    shc_request request = RequestFor(code);
    request.group = &level;
    i == 10 ? client.TryGet({}, request, SHC_FOREVER)
            : client.TryGet({}, request, SHC_FOREVER, note);
  }
  client.Cancel(&level);
  EXPECT_THAT(level, ElementsAre(SHC_CANCELLED, SHC_CANCELLED));
  EXPECT_EQ(client.Flush(0), SHC_OK);

  auto other = Ask(client, request_);
  client.Cancel(&level);
  Signal(SIGCONT);
  EXPECT_EQ(other.get()->status, SHC_OK);
}

TEST_F(BackgroundCallsTest, RidesOutARestart) {
  shc_client_desc desc = WithLocalCache();
  desc.patience_ms = kAmple;
  const shc::Client client(desc);
  daemon_.Stop(SIGKILL);
  auto answer = Ask(client, request_);
  daemon_.Start(Flags());
  EXPECT_EQ(answer.get()->status, SHC_OK);
}

TEST_F(BackgroundCallsTest, DestroyingTheClientCancelsWhatAFrozenDaemonHolds) {
  std::vector<std::future<shc::Result>> answers;
  {
    const shc::Client client(WithLocalCache());
    client.Get({}, request_, kAmple);
    Signal(SIGSTOP);
    for (int i = 1; i <= 5; ++i)
      answers.push_back(Ask(client, RequestFor(NumberedShader(i)), SHC_FOREVER));
  }
  for (auto& answer : answers) EXPECT_EQ(answer.get()->status, SHC_CANCELLED);
}

TEST_F(BackgroundCallsTest, TheQueueIsBounded) {
  const shc::Client client(ClientDesc(address_));
  Signal(SIGSTOP);
  std::string huge(60 << 20, '\0');
  std::vector<shc_status> statuses;
  for (huge[0] = 0; huge[0] < 5; ++huge[0])
    statuses.push_back(client.TryGet({}, RequestFor(huge), kAmple)->status);
  EXPECT_THAT(statuses, ElementsAre(SHC_NOT_YET, SHC_NOT_YET, SHC_NOT_YET, SHC_NOT_YET, SHC_BUSY));
}

TEST_F(BackgroundCallsTest, AClientStartsAtMostTwoThreads) {
  const int before = CountThreads();
  const shc::Client blocking(ClientDesc(address_));
  ASSERT_EQ(blocking.Get({}, request_, kAmple)->status, SHC_OK);
  EXPECT_EQ(CountThreads(), before);

  const shc::Client client(WithLocalCache());
  std::vector<std::future<shc::Result>> answers;
  for (int i = 1; i <= 20; ++i) answers.push_back(Ask(client, RequestFor(NumberedShader(i))));
  for (auto& answer : answers) EXPECT_EQ(answer.get()->status, SHC_OK);
  EXPECT_EQ(CountThreads(), before + 2);
}

}  // namespace
}  // namespace shadercache::testing
