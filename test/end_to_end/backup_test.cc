#include "test/support/farm_test.h"

namespace shadercache::testing {
namespace {

using BackupTest = FarmTest;

TEST_F(BackupTest, OneOfARunningStoreHasAllThatWasServedByThen) {
  const std::string served = Shaders("served", 0, 20);
  daemon_.Json({"pin", "1.0", served});
  daemon_.Json({"prewarm", Shaders("going", 20, 100), "--detach"});
  ASSERT_EQ(daemon_.Run({"backup", folder_ / "backup"}).status, 0);
  EXPECT_THAT(daemon_.Run({"backup", folder_ / "backup"}).err, HasSubstr("is there already"));
  EXPECT_EQ(Execute({"env", "-C", folder_ / "backup", "sha256sum", "-c", "SHA256SUMS"}).status, 0);
  const uint64_t epoch = AdminClient(daemon_.address()).Invalidations()->epoch();
  const Words restore = {kDaemon, "--data", daemon_.data(), "restore", folder_ / "backup"};
  EXPECT_THAT(Execute(restore).err, HasSubstr("has a store already"));

  daemon_.Stop(SIGKILL);
  fs::remove_all(daemon_.data());
  ASSERT_EQ(Execute(restore).status, 0);
  daemon_.Start(Flags());
  EXPECT_EQ(daemon_.CountCached(served), 20);
  EXPECT_EQ(daemon_.Json({"pin", "--list"})["shaders"], 20);
  EXPECT_EQ(daemon_.Json({"jobs", "2", "--follow"})["state"], "done");
  EXPECT_EQ(daemon_.Stats().entries(), 120);
  // So that clients' caches do not trust their places in its log.
  EXPECT_NE(AdminClient(daemon_.address()).Invalidations()->epoch(), epoch);
}

TEST_F(BackupTest, RestoringTheCacheAloneRevivesNothingThatWasPurgedSince) {
  const std::string shaders = Shaders("in", 0, 2);
  Compile(shaders);
  daemon_.Json({"backup", folder_ / "backup"});
  daemon_.Json({"purge", daemon_.Json({"compile", shaders, "-o", folder_ / "out"})["key"]});
  daemon_.Stop(SIGTERM);
  fs::remove_all(daemon_.data() + "/rocksdb");
  const Exit restore = Execute({kDaemon, "--data", daemon_.data(), "restore", folder_ / "backup"});
  EXPECT_EQ(restore.status, 0);
  EXPECT_EQ(restore.err, "");
  daemon_.Start(Flags());
  EXPECT_EQ(daemon_.CountCached(shaders), 1);
}

TEST_F(BackupTest, OneWithAnyFileDamagedOrMissingIsRefused) {
  Compile(Shaders("in", 0, 2));
  daemon_.Json({"backup", folder_ / "backup"});
  const Words restore = {kDaemon, "--data", folder_ / "new", "restore", folder_ / "backup"};
  const std::vector<fs::path> files(fs::recursive_directory_iterator(folder_ / "backup"), {});
  for (const fs::path& file : files) {
    if (fs::is_directory(file)) continue;
    const std::string bytes = ReadFile(file);
    WriteFile(file, bytes.empty() ? "x" : bytes.substr(0, bytes.size() / 2));
    EXPECT_EQ(Execute(restore).status, 1) << file;
    fs::remove(file);
    EXPECT_EQ(Execute(restore).status, 1) << file;
    WriteFile(file, bytes);
  }
  EXPECT_THAT(Execute(restore).out, HasSubstr("restored 2 entries"));
}

}  // namespace
}  // namespace shadercache::testing
