#include "server/state/backup.h"

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class BackupAndRestoreTest : public ::testing::Test {
 protected:
  absl::Status Save() const {
    fs::remove_all(backup_);
    return BackUp(daemon_.core().data, [&](const std::string& name, const std::string& bytes) {
      return !WriteFile(backup_ / name, bytes).empty();
    });
  }

  absl::StatusOr<Restored> RestoreInto(const fs::path& directory) const {
    return Restore(backup_, {directory});
  }

  TestDaemon daemon_{{.device = "gpu"}};
  const TempDir folder_;
  const fs::path backup_ = folder_ / "backup";
};

TEST_F(BackupAndRestoreTest, BesideItsJournalABackupRevivesNothingThatWasWithdrawnSince) {
  const std::string wrong = daemon_.Ask("miscompiled", {kOff}).code;
  const Digest purged = daemon_.Ask("purged").key();
  daemon_.Prewarm({"kept"}, "pin: 'removed since'");
  ASSERT_THAT(Save(), IsOk());
  daemon_.Ban("miscompiled");
  ASSERT_THAT(daemon_.PurgeKey(purged), IsOk());
  ASSERT_THAT(daemon_.core().data.pins().Remove("", "removed since", Origin::kThisDaemon), IsOk());
  daemon_.Prewarm({"later"}, "pin: 'made since'");
  const uint64_t epoch = daemon_.core().epoch();
  daemon_.Stop();

  fs::remove_all(daemon_.data() / "rocksdb");
  const Restored restored = RestoreInto(daemon_.data()).value();
  EXPECT_EQ(restored.entries, 3);
  EXPECT_TRUE(restored.kept_journal);
  daemon_.Start();
  EXPECT_TRUE(daemon_.Has("kept"));
  EXPECT_FALSE(daemon_.Has("purged"));
  EXPECT_NE(daemon_.Ask("miscompiled", {kOff}).code, wrong);
  EXPECT_EQ(daemon_.core().data.pins().List().at(0).name(), "made since");
  EXPECT_EQ(daemon_.core().jobs.List().size(), 2);
  EXPECT_EQ(daemon_.core().epoch(), epoch);
  EXPECT_EQ(daemon_.core().data.health().journal_lost_at(), 0);
}

TEST_F(BackupAndRestoreTest, AJournalThatHasNotChangedSinceTheBackupIsNotOutOfDate) {
  daemon_.Prewarm({"kept"}, "pin: 'release'");
  ASSERT_THAT(Save(), IsOk());
  const uint64_t epoch = daemon_.core().epoch();
  daemon_.Stop();

  fs::remove_all(daemon_.data() / "rocksdb");
  ASSERT_THAT(RestoreInto(daemon_.data()).status(), IsOk());
  daemon_.Start();
  EXPECT_TRUE(daemon_.Has("kept"));
  EXPECT_EQ(daemon_.core().epoch(), epoch);
  EXPECT_EQ(daemon_.core().data.health().journal_lost_at(), 0);
}

TEST_F(BackupAndRestoreTest, APurgeByFilterAlsoTakesWhatOnlyTheBackupHad) {
  const Digest evicted = daemon_.Ask("old", {.project = "old"}).key();
  daemon_.Ask("kept");
  ASSERT_THAT(Save(), IsOk());
  ASSERT_THAT(daemon_.core().local->Erase(std::array{evicted}), IsOk());
  ASSERT_EQ(daemon_.Purge("project: 'old'").value().purged(), 0);
  daemon_.Stop();
  fs::remove_all(daemon_.data() / "rocksdb");
  ASSERT_THAT(RestoreInto(daemon_.data()), IsOk());
  daemon_.Start();
  EXPECT_FALSE(daemon_.Has("old"));
  EXPECT_TRUE(daemon_.Has("kept"));

  daemon_.Ask("old", {.project = "old"});
  daemon_.Restart();
  EXPECT_TRUE(daemon_.Has("old"));
}

TEST_F(BackupAndRestoreTest, AfterALossOfTheJournalItGivesBackWhatThatForgot) {
  daemon_.Prewarm({"a"}, "pin: 'before'");
  ASSERT_THAT(Save(), IsOk());
  daemon_.Stop();
  for (const char* name : Journal::kFileNames) fs::remove(daemon_.data() / name);
  daemon_.Start();
  const Reply wrong = daemon_.Ban("miscompiled");
  daemon_.Stop();
  fs::remove_all(daemon_.data() / "rocksdb");
  ASSERT_THAT(RestoreInto(daemon_.data()), IsOk());
  daemon_.Start();
  EXPECT_EQ(daemon_.core().data.pins().List().at(0).name(), "before");
  EXPECT_TRUE(daemon_.core().data.revocations().IsBanned(Digest::Of(wrong.code)));
}

TEST_F(BackupAndRestoreTest, OnANewDiskItBringsItsOwnJournalAndSaysThatThisMayLackSome) {
  const Reply wrong = daemon_.Ban("miscompiled");
  daemon_.Prewarm({"a"}, "pin: '1.0'");
  ASSERT_THAT(Save(), IsOk());
  const uint64_t epoch = daemon_.core().epoch();
  daemon_.Stop();

  fs::remove_all(daemon_.data());
  EXPECT_FALSE(RestoreInto(daemon_.data()).value().kept_journal);
  daemon_.Start();
  EXPECT_TRUE(daemon_.Has("a"));
  EXPECT_TRUE(daemon_.core().data.revocations().IsBanned(Digest::Of(wrong.code)));
  EXPECT_EQ(daemon_.core().data.pins().List().size(), 1);
  EXPECT_NE(daemon_.core().data.health().journal_lost_at(), 0);
  EXPECT_NE(daemon_.core().epoch(), epoch);
}

TEST_F(BackupAndRestoreTest, AJobThatWasRunningGoesOn) {
  daemon_.compiler.Pause();
  const uint64_t number = daemon_.StartJob(NumberedTexts(0, 10)).number();
  ASSERT_THAT(Save(), IsOk());
  daemon_.Stop();
  daemon_.compiler.Resume();
  fs::remove_all(daemon_.data());
  ASSERT_THAT(RestoreInto(daemon_.data()), IsOk());
  daemon_.Start();
  EXPECT_EQ(daemon_.AwaitJob(number).compiled(), 10);
}

TEST_F(BackupAndRestoreTest, ItReplacesNoCacheAndJoinsNoOtherStoresJournal) {
  ASSERT_THAT(Save(), IsOk());
  TestDaemon other;
  other.Prewarm({"a"}, "pin: '1.0'");
  other.Stop();
  EXPECT_THAT(RestoreInto(other.data()),
              FailsWith(absl::StatusCode::kFailedPrecondition, "has a store already"));
  fs::remove_all(other.data() / "rocksdb");
  EXPECT_THAT(RestoreInto(other.data()),
              FailsWith(absl::StatusCode::kFailedPrecondition, "another store"));
  other.Start();
  EXPECT_EQ(other.core().data.pins().List().size(), 1);
}

TEST_F(BackupAndRestoreTest, ABackupWithAnyFileDamagedOrMissingIsRefusedAndLeavesNothing) {
  daemon_.Ask("a");
  ASSERT_THAT(Save(), IsOk());
  const std::vector<fs::path> files(fs::recursive_directory_iterator(backup_), {});
  for (const fs::path& file : files) {
    if (fs::is_directory(file)) continue;
    const std::string bytes = ReadFile(file);
    WriteFile(file, bytes.empty() ? "x" : bytes.substr(0, bytes.size() / 2));
    EXPECT_THAT(RestoreInto(folder_ / "new"), Not(IsOk())) << file;
    fs::remove(file);
    EXPECT_THAT(RestoreInto(folder_ / "new"), Not(IsOk())) << file;
    WriteFile(file, bytes);
  }
  EXPECT_TRUE(fs::is_empty(folder_ / "new"));
  EXPECT_EQ(RestoreInto(folder_ / "new").value().entries, 1);
}

TEST_F(BackupAndRestoreTest, ADamagedCacheIsNotBackedUpUntilItHasRepairedItself) {
  for (const std::string& shader : NumberedTexts(0, 30, 2000)) daemon_.Ask(shader);
  daemon_.Restart();
  for (const fs::path& file : fs::directory_iterator(daemon_.data() / "rocksdb")) {
    if (file.extension() != ".sst" || fs::file_size(file) < 50'000) continue;
    std::string bytes = ReadFile(file);
    bytes[bytes.size() / 3] ^= 1;
    WriteFile(file, bytes);
  }
  EXPECT_THAT(Save(), FailsWith(absl::StatusCode::kDataLoss, "back up again"));
  Await("the repair", [&] { return daemon_.core().data.health().damage_found() > 0; });
  Await("a backup", [&] { return Save().ok(); });
  EXPECT_GT(RestoreInto(folder_ / "new").value().entries, 24);
}

TEST_F(BackupAndRestoreTest, OneIsMadeAtATimeAndOneThatIsAbandonedLeavesNothing) {
  const absl::Status first =
      BackUp(daemon_.core().data, [&](const std::string&, const std::string&) {
        EXPECT_THAT(Save(), FailsWith(absl::StatusCode::kAborted, "another backup"));
        return false;
      });
  EXPECT_THAT(first, FailsWith(absl::StatusCode::kCancelled, ""));
  EXPECT_FALSE(fs::exists(daemon_.data() / "rocksdb.snapshot"));
  EXPECT_THAT(Save(), IsOk());
}

}  // namespace
}  // namespace shadercache::testing
