// What each release wrote, read by this version.

#include "test/compatibility/samples.h"

#include <csignal>
#include <set>

#include "storage/local/cache.h"
#include "test/support/checks.h"
#include "test/support/cluster_servers.h"

namespace shadercache::testing::samples {
namespace {

// The samples grow older than any pipeline that a daemon would keep.
constexpr char kKeepPipelines[] = "--pipeline-lifetime=36500d";

class SamplesTest : public ::testing::TestWithParam<const char*> {
 protected:
  SamplesTest() {
    fs::copy(fs::path(SOURCE_DIR "/test/compatibility") / GetParam(), copy_.path(),
             fs::copy_options::recursive);
  }

  // Version 0.1 called shaders verified without a proof.
  static bool HasProofs() { return std::string_view(GetParam()) != "v0_1"; }

  std::string Input(const std::string& name) const { return ReadFile(copy_ / "inputs/" + name); }
  std::string Output(const std::string& name) const { return ReadFile(copy_ / "outputs/" + name); }

  void ExpectHits(const Daemon& daemon) const {
    // This version's own fingerprint may be another.
    const std::string toolchain = ReadFile(copy_ / "toolchain");
    const shc::Profile profile =
        ProfileWith({.verify = SHC_VERIFY_OFF, .toolchain = toolchain.c_str()});
    const shc::Client client(ClientDesc(daemon.address()));
    for (const std::string& name : kModules) {
      const shc::Result result = client.Get(profile, RequestFor(Input(name)), kAmple);
      EXPECT_EQ(shc::Bytes(result), Output(name));
      EXPECT_EQ(result->origin, SHC_ORIGIN_DAEMON);
    }
  }

  // Whether the daemon lists each row that the release did.
  bool Lists(const Daemon& daemon, const std::string& list) const {
    const auto rows_of = [&](const Exit& exit) {
      std::multiset<nlohmann::json> rows;
      for (const nlohmann::json& line : exit.Lines()) {
        nlohmann::json row;
        for (const char* member : {"key", "name", "project", "result", "verdict"})
          row[member] = line.at(member);
        rows.insert(row);
      }
      return rows;
    };
    const auto saved = rows_of({.out = ReadFile(copy_ / "lists/" + list + ".jsonl")});
    return !saved.empty() &&
           std::ranges::includes(rows_of(daemon.Run({"list", list, "--json"})), saved);
  }

  void ExpectWhole(const Daemon& daemon) const {
    // Version 0.1 had no lists.
    for (const std::string& list : HasProofs() ? kLists : Words{})
      EXPECT_TRUE(Lists(daemon, list)) << list << ":\n" << daemon.Run({"list", list}).out;
    const std::vector<nlohmann::json> entries =
        Exit{.out = ReadFile(copy_ / "entries.jsonl")}.Lines();
    ASSERT_EQ(entries.size(), 4);
    for (const nlohmann::json& entry : entries) {
      EXPECT_EQ(daemon.Json({"explain", entry["key"]})["verdict"],
                HasProofs() || entry["verdict"] == "fallback" ? entry["verdict"] : "inconclusive");
    }

    ExpectHits(daemon);
    const shc::Client client(ClientDesc(daemon.address()));
    EXPECT_EQ(shc::Bytes(client.FetchD3d12Cache(kDriverCache, kAmple)), kDriverCacheBytes);
    EXPECT_EQ(daemon.Json({"pin", "--list"})["shaders"], kModules.size());
    EXPECT_EQ(daemon.Json({"jobs"})["state"], "done");
    EXPECT_EQ(AdminClient(daemon.address()).Invalidations().value().invalidations(0).reason(),
              "it was purged");
    EXPECT_THAT(daemon.process().err(), Not(HasSubstr("damaged")));
  }

  const TempDir copy_;
};

TEST_P(SamplesTest, TheStoreOpensWholeAsItIsAndAsABackup) {
  const Words flags = {"--device", "none", "--max-driver-cache", "1MiB", kKeepPipelines};
  Daemon daemon(flags);
  for (const Words& put_in_place :
       {Words{"cp", "-r", copy_ / "store", daemon.data()},
        Words{kDaemon, "--data", daemon.data(), "restore", copy_ / "store"}}) {
    daemon.Stop(SIGKILL);
    fs::remove_all(daemon.data());
    ASSERT_EQ(Execute(put_in_place).status, 0);
    daemon.Start(flags);
    ExpectWhole(daemon);
  }
}

TEST_P(SamplesTest, AnEmptyDaemonServesTheBucketAndFollowsItsLog) {
  if (!ClusterServerPrograms()) GTEST_SKIP() << "needs deploy/setup.sh --with-cluster";
  const ClusterServers servers;
  ClusterServers::FillBucketFrom(copy_ / "bucket");
  const Daemon daemon({"--s3", ClusterServers::BucketName(), "--device", "none", kKeepPipelines});
  // Pins without proofs are rebuilt from the bucket's inputs, and the fleet is told their new keys.
  const uint64_t head = HasProofs() ? kDirectives : kDirectives + 1;
  Await("the log", [&] { return daemon.Stats().shared_tier().log_head() >= head; });
  Await("the uploads", [&] { return daemon.Stats().shared_tier().backlog() == 0; });
  EXPECT_EQ(daemon.Json({"pin", "--list"})["shaders"], kModules.size());
  for (const std::string& name : HasProofs() ? Words{} : kModules)
    EXPECT_EQ(daemon.CountCached(copy_ / "inputs/" + name), 1);
  if (HasProofs()) Await("the pipeline", [&] { return Lists(daemon, "pipelines"); });
  ExpectHits(daemon);
  // This reads every entry. The pin spares all but a container, a source and that one's SPIR-V.
  EXPECT_EQ(daemon.Json({"purge", "--all", "--dry-run"})["in_shared_tier"], 3);
  EXPECT_EQ(daemon.Stats().shared_tier().damaged(), 0);
}

TEST_P(SamplesTest, TheLocalCacheIsWholeAndAnswersOnlyWhatWasProved) {
  const std::string local = copy_ / "local";
  const shc::Client client(ClientDesc(kServer, local.c_str()));
  local::Cache cache(fs::directory_iterator(local)->path(), 0);
  const Digest old_profile = Digest::Of("shadercache profile 1\n000" + Digest::Of("").bytes());
  for (const std::string& name : kModules) {
    const shc::Result result = client.Get(Reflecting(), RequestFor(Input(name)), 0);
    if (HasProofs()) {
      EXPECT_EQ(shc::Bytes(result), Output(name));
      continue;
    }
    EXPECT_EQ(result->status, SHC_TIMEOUT);
    EXPECT_THAT(std::string(cache.Find({Digest::Of(Input(name)), old_profile}).value().value),
                HasSubstr(Output(name)));
  }
}

TEST_P(SamplesTest, ThePacksAnswerByInputAndByName) {
  for (const std::string& pack : {copy_ / "plain.pack", copy_ / "compressed.pack"}) {
    const char* const packs[] = {pack.c_str()};
    const shc::Client client({.struct_size = sizeof(shc_client_desc),
                              .server = "none",
                              .packs = packs,
                              .pack_count = 1});
    for (const std::string& name : kModules) {
      EXPECT_EQ(shc::Bytes(client.Get({}, RequestFor(Input(name)), 0)), Output(name));
      const shc_request by_name = shc::Request(nullptr, 0, name.c_str());
      EXPECT_EQ(shc::Bytes(client.Get({}, by_name, 0)), Output(name));
      EXPECT_EQ(client.Get(ProfileWith({.flags = SHC_PROFILE_CLAMP_FETCH}), by_name, 0)->status,
                SHC_INVALID_ARGUMENT);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Releases, SamplesTest, ::testing::Values("v0_1", "v0_2"),
                         [](const auto& release) { return release.param; });

// When a struct grows, programs that are already built go on giving these sizes.
TEST(StructSizesTest, ThoseOfTheFirstReleaseAreTaken) {
  const shc_bindless_guard guard{.struct_size = 40, .metadata_binding = 1};
  const shc_binding_base base{.struct_size = 24};
  EXPECT_NE(shc::MakeProfile({.struct_size = 144,
                              .guards = &guard,
                              .guard_count = 1,
                              .binding_bases = &base,
                              .binding_base_count = 1}),
            nullptr);
  EXPECT_NE(shc::ReadSource(
                {.struct_size = 56, .path = "a.frag", .text = "void main() {}", .text_size = 14}),
            nullptr);
  const shc::Client client({.struct_size = 88, .server = "none"});
  ASSERT_TRUE(client);
  EXPECT_EQ(client.Get({}, {.struct_size = 48, .name = "a"}, 0)->status, SHC_NOT_FOUND);
  EXPECT_EQ(client.FetchVulkanCache({56, "game", "all"}, 0)->status, SHC_UNAVAILABLE);
  EXPECT_EQ(client.FetchD3d12Cache({48, "game", "all"}, 0)->status, SHC_UNAVAILABLE);
  EXPECT_EQ(client
                .FetchVulkanCache(
                    {.struct_size = 56, .application = "game", .slot = "all", .reserved = 1}, 0)
                ->status,
            SHC_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace shadercache::testing::samples
