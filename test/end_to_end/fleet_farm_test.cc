// A job that several daemons share, while they and their servers die.

#include "server/fleet/valkey.h"
#include "test/support/cluster_test.h"

namespace shadercache::testing {
namespace {

constexpr int kShaders = 200;

class FleetFarmTest : public ClusterTest {
 protected:
  // The first and the last daemon hold some of it, with their workers frozen, so it cannot end.
  void BringAJobHalfWay() {
    for (int i = 0; i < 3; ++i) AddDaemon().SignalWorker(SIGSTOP);
    daemons_[0].Json({"prewarm", Shaders("in", 0, kShaders), "--detach"});
    for (const Daemon& daemon : daemons_)
      Await("its shaders", [&] { return daemon.Stats().queued() > 0; });
    daemons_[1].SignalWorker(SIGCONT);
    Await("results", [&] { return daemons_[0].Stats().farm_backlog() < kShaders - 10; });
  }

  void ExpectItToEndComplete() {
    const nlohmann::json job = daemons_[0].Json({"jobs", "1", "--follow"});
    EXPECT_EQ(job["state"], "done");
    EXPECT_EQ(job["compiled"].get<int>() + job["cached"].get<int>(), kShaders) << job;
    EXPECT_EQ(daemons_[0].Stats().entries(), kShaders);
  }
  void ExpectAllInTheSharedTier() {
    for (const size_t node : {0, 1}) AwaitUploads(daemons_[node]);
    EXPECT_EQ(AddDaemon().CountCached(folder_ / "in"), kShaders);
  }
  void Thaw() {
    for (const size_t node : {0, 2}) daemons_[node].SignalWorker(SIGCONT);
  }
};

TEST_F(FleetFarmTest, AnotherDaemonsDeathLosesNothing) {
  BringAJobHalfWay();
  daemons_[2].Stop(SIGKILL);
  daemons_[0].SignalWorker(SIGCONT);
  ExpectItToEndComplete();
  ExpectAllInTheSharedTier();
  // A server that stalls for seconds costs the shaders in progress a second compile.
  EXPECT_NEAR(daemons_[0].Stats().compiles() + daemons_[1].Stats().compiles(), kShaders, 8);
}

TEST_F(FleetFarmTest, ItsOwnDaemonsDeathLosesNothing) {
  BringAJobHalfWay();
  daemons_[0].Stop(SIGKILL);
  daemons_[2].SignalWorker(SIGCONT);
  daemons_[0].Start(Flags(0));
  ExpectItToEndComplete();
  AwaitUploads(daemons_[2]);
  ExpectAllInTheSharedTier();
}

TEST_F(FleetFarmTest, ValkeysDeathLosesNothingAndWorkIsSharedAgainAfterIt) {
  BringAJobHalfWay();
  servers_->valkey = nullptr;
  Thaw();
  ExpectItToEndComplete();
  AwaitUploads(daemons_[2]);
  ExpectAllInTheSharedTier();

  servers_->StartValkey();
  for (const Daemon& daemon : daemons_)
    Await("Valkey", [&] { return daemon.Stats().valkey().up(); });
  const auto others_compiles = [&] {
    uint64_t sum = 0;
    for (const size_t node : {1, 2, 3}) sum += daemons_[node].Stats().compiles();
    return sum;
  };
  const uint64_t before = others_compiles();
  daemons_[0].SignalWorker(SIGSTOP);
  daemons_[0].Json({"prewarm", Shaders("more", kShaders, 50), "--detach"});
  Await("shared work", [&] { return others_compiles() > before; });
}

TEST_F(FleetFarmTest, ValkeysForgettingLosesNothing) {
  BringAJobHalfWay();
  Valkey valkey({"127.0.0.1", servers_->valkey_port(), "", ClusterServers::kValkeyPassword});
  valkey.Connect();
  ASSERT_THAT(valkey.Run({"FLUSHALL"}), IsOk());
  Thaw();
  ExpectItToEndComplete();
}

TEST_F(FleetFarmTest, S3sDeathLosesNothing) {
  BringAJobHalfWay();
  servers_->s3 = nullptr;
  Thaw();
  ExpectItToEndComplete();
  servers_->StartS3();
  AwaitUploads(daemons_[2]);
  ExpectAllInTheSharedTier();
}

TEST_F(FleetFarmTest, AShaderThatDaemonsKeepDyingWithIsSetAside) {
  const Daemon& daemon = AddDaemon();
  daemon.SignalWorker(SIGSTOP);
  daemon.Json({"prewarm", Shaders("in", 0, 5), "--detach"});
  Await("a full queue", [&] { return daemon.Stats().queued() == 3; });
  Valkey valkey({"127.0.0.1", servers_->valkey_port(), "", ClusterServers::kValkeyPassword});
  valkey.Connect();
  const std::string stream = valkey.Run({"KEYS", "*:streams:*:"}).value()[0].text;
  std::string id;
  Await("the fifth", [&] {
    id = valkey.Run({"XREADGROUP", "GROUP", "farm", "doomed", "STREAMS", stream, ">"})
             .value()[0][1][0][0]
             .text;
    return !id.empty();
  });
  ASSERT_THAT(
      valkey.Run({"XCLAIM", stream, "farm", "doomed", "0", id, "IDLE", "9000", "RETRYCOUNT", "5"}),
      IsOk());
  daemon.SignalWorker(SIGCONT);
  EXPECT_THAT(daemon.Run({"jobs", "1", "--follow"}).out,
              ::testing::AllOf(HasSubstr("4 compiled, 1 failed"), HasSubstr("it was set aside")));
}

TEST_F(FleetFarmTest, AJobWhoseToolchainIsGoneEnds) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  Words flags = Flags(0);
  flags.insert(flags.end(), {"--toolchain", *NewerTools()});
  Daemon& daemon = daemons_.emplace_back(flags);
  daemon.SignalWorker(SIGSTOP);
  daemon.Json({"prewarm", Shaders("in", 0, 3), "--detach"});
  daemon.Stop(SIGKILL);
  daemon.Start(Flags(0));
  EXPECT_THAT(daemon.Run({"jobs", "1", "--follow"}).out, HasSubstr("no longer has that toolchain"));
}

TEST(ClusterScriptTest, StartsThreeDaemonsThatShare) {
  if (!ClusterServerPrograms()) GTEST_SKIP() << "needs deploy/setup.sh --with-cluster";
  const TempDir folder;
  const int port = FreePorts(12);
  const std::string path = SOURCE_DIR "/deploy/cluster.sh";
  Process script({path, folder.path(), std::to_string(port), "--device", "none"});
  Await("the cluster",
        [&] { return script.out().find("export") != std::string::npos || !script.running(); });
  const auto on = [&](int node, const std::string& flag) {
    return Execute({kCommand, "--server", "127.0.0.1:" + std::to_string(port + node), "prewarm",
                    ExamplePath("blur.frag"), flag})
        .out;
  };
  EXPECT_THAT(on(0, "--name=trial"), HasSubstr("1 compiled")) << script.err();
  Await("the upload", [&] { return on(2, "--dry-run").find("1 cached") != std::string::npos; });
  kill(script.pid(), SIGTERM);
  EXPECT_EQ(script.Wait().status, 0);
}

}  // namespace
}  // namespace shadercache::testing
