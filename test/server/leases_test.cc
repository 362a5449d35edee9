// How the dispatcher shares work through a remote cache, which here is a script.

#include <deque>

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ScriptedRemote final : public RemoteCache {
 public:
  bool is_available() const override { return true; }

  void RunAsync(bool is_urgent, const std::function<void()>& task) override {
    const MutexLock lock(mutex_);
    is_urgent ? tasks_.push_front(task) : tasks_.push_back(task);
  }
  std::optional<internal::Compiled> Get(const Digest& /*base_key*/) override {
    ++gets;
    const MutexLock lock(mutex_);
    return object_;
  }
  Lease Acquire(const Digest& /*key*/) override { return next_lease; }
  void WhenReleased(const Digest& /*key*/, const std::function<void()>& callback) override {
    RunAsync(false, callback);
  }
  void Publish(std::vector<Upload>&& uploads, const std::optional<Digest>& leased) override {
    uploaded += uploads.size();
    released += leased ? 1 : 0;
  }

  // Waits for a task or a callback, and runs it.
  void RunNext() {
    Await("a task", [&] { return waiting() > 0; });
    MutexLock lock(mutex_);
    const std::function<void()> task = tasks_.front();
    tasks_.pop_front();
    lock.Unlock();
    task();
  }
  size_t waiting() const {
    const MutexLock lock(mutex_);
    return tasks_.size();
  }
  // Has it hold what another daemon makes of `shader`, under every key.
  void Hold(const std::string& shader, const Asking& how = {}) {
    const TestDaemon other;
    const std::optional<internal::Compiled> made =
        other.core().local->Load(other.Ask(shader, how).key());
    const MutexLock lock(mutex_);
    object_ = made;
  }

  std::atomic<Lease> next_lease = Lease::kGranted;
  std::atomic<int> gets = 0;
  std::atomic<size_t> uploaded = 0;
  std::atomic<int> released = 0;

 private:
  mutable Mutex mutex_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  std::optional<internal::Compiled> object_ ABSL_GUARDED_BY(mutex_);
};

class LeasesTest : public ::testing::Test {
 protected:
  Core::Remote Scripted() {
    Core::Remote remote;
    remote.make_cache = [this](EntryCache&, const ServingPolicy&) {
      auto made = std::make_unique<ScriptedRemote>();
      remote_ = made.get();
      return made;
    };
    return remote;
  }

  ScriptedRemote* remote_ = nullptr;
  TestDaemon daemon_{{.max_queued = 4, .remote = Scripted()}};
};

TEST_F(LeasesTest, WhatTheRemoteCacheHasIsAHitThatTakesNoWorkerAndNoLease) {
  remote_->Hold("a");
  PendingReply pending = daemon_.Submit("a", {.sends_input = false});
  remote_->RunNext();
  EXPECT_EQ(pending.Get().origin, "shared");
  EXPECT_EQ(daemon_.Ask("a").origin, "memory");
  EXPECT_EQ(daemon_.compiler.optimised, 0);
  EXPECT_EQ(remote_->released, 0);
}

TEST_F(LeasesTest, WhatItLacksIsCompiledUnderALeaseThatGoesWithTheUpload) {
  PendingReply pending = daemon_.Submit("a");
  remote_->RunNext();
  EXPECT_EQ(pending.Get().origin, "new_shader");
  Await("the release", [&] { return remote_->released == 1; });
  EXPECT_EQ(remote_->uploaded, 1);
  EXPECT_EQ(remote_->gets, 1);
}

TEST_F(LeasesTest, ALeaseIsReleasedAfterAFailureToo) {
  PendingReply pending = daemon_.Submit("a", {.sends_input = false});
  remote_->RunNext();
  EXPECT_THAT(pending.Get().error, FailsWith(absl::StatusCode::kNotFound, ""));
  Await("the release", [&] { return remote_->released == 1; });
  EXPECT_EQ(remote_->uploaded, 0);
}

TEST_F(LeasesTest, AKeyThatAnotherDaemonHasWaitsWithoutAWorkerAndIsThenFetchedAsAMiss) {
  remote_->next_lease = RemoteCache::Lease::kHeldElsewhere;
  PendingReply pending = daemon_.Submit("a");
  remote_->RunNext();
  Await("the wait for the lease",
        [&] { return remote_->waiting() == 1 && daemon_.core().Stats().running() == 0; });
  EXPECT_FALSE(pending.is_ready());

  remote_->Hold("a");
  remote_->RunNext();
  remote_->RunNext();
  EXPECT_EQ(pending.Get().origin, "new_shader");
  EXPECT_EQ(daemon_.compiler.optimised, 0);
}

TEST_F(LeasesTest, IfThatDaemonDiesThisOneCompilesIt) {
  remote_->next_lease = RemoteCache::Lease::kHeldElsewhere;
  PendingReply pending = daemon_.Submit("a");
  remote_->RunNext();
  remote_->RunNext();
  remote_->next_lease = RemoteCache::Lease::kGranted;
  remote_->RunNext();
  EXPECT_EQ(pending.Get().code, Optimised("a"));
  EXPECT_EQ(daemon_.compiler.optimised, 1);
}

TEST_F(LeasesTest, ALeaseThatAnotherHasJustReleasedIsWorthASecondLook) {
  daemon_.compiler.Pause();
  const PendingReply first = daemon_.Submit("first");
  remote_->RunNext();
  daemon_.compiler.AwaitPaused();
  PendingReply pending = daemon_.Submit("a");
  remote_->RunNext();

  remote_->Hold("a");
  remote_->next_lease = RemoteCache::Lease::kGrantedAfterAnother;
  daemon_.compiler.Resume();
  EXPECT_EQ(pending.Get().code, Optimised("a"));
  EXPECT_THAT(daemon_.compiler.inputs(), ElementsAre("first"));
}

TEST_F(LeasesTest, AnEntryFromThereThatLacksItsProofIsOnlyProved) {
  remote_->Hold("a", {kOff});
  PendingReply pending = daemon_.Submit("a");
  remote_->RunNext();
  EXPECT_EQ(pending.Get().origin, "unchecked");
  EXPECT_EQ(daemon_.compiler.optimised, 0);
  Await("the upload", [&] { return remote_->uploaded == 1; });
}

TEST_F(LeasesTest, AnEngineDoesNotWaitBehindTheFarmsFetches) {
  remote_->Hold("wanted");
  const PendingReply other = daemon_.Submit("other", {.is_farm = true});
  PendingReply by_farm = daemon_.Submit("wanted", {.is_farm = true});
  PendingReply by_engine = daemon_.Submit("wanted");
  remote_->RunNext();
  EXPECT_EQ(by_engine.Get().origin, "shared");
  EXPECT_EQ(by_farm.Get().origin, "shared");
  EXPECT_EQ(daemon_.core().dispatcher.fetching(), 1);
}

TEST_F(LeasesTest, FetchesAreBoundedAndAFarmLeavesRoomForEngines) {
  std::vector<PendingReply> pending;
  for (const char* shader : {"a", "b"})
    pending.push_back(daemon_.Submit(shader, {.is_farm = true}));
  EXPECT_THAT(daemon_.Ask("c", {.is_farm = true}).error,
              FailsWith(absl::StatusCode::kResourceExhausted, "full"));
  for (const char* shader : {"c", "d"}) pending.push_back(daemon_.Submit(shader));
  EXPECT_THAT(daemon_.Ask("e").error, FailsWith(absl::StatusCode::kResourceExhausted, "full"));

  pending.clear();
  daemon_.core().dispatcher.DropAbandoned();
  EXPECT_EQ(daemon_.core().dispatcher.fetching(), 0);
  while (remote_->waiting() > 0) remote_->RunNext();
  EXPECT_EQ(remote_->gets, 0);
}

}  // namespace
}  // namespace shadercache::testing
