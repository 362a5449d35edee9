// What is left of withdrawals, pins and jobs when the data folder is damaged.

#include "server/admin/pack_check.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

enum class Damage { kFlipEarly, kFlipMiddle, kFlipLate, kCut, kEmpty, kZero, kDelete };
constexpr std::array kDamages = {Damage::kFlipEarly, Damage::kFlipMiddle, Damage::kFlipLate,
                                 Damage::kCut,       Damage::kEmpty,      Damage::kZero,
                                 Damage::kDelete};

void Inflict(Damage damage, const fs::path& file) {
  std::string bytes = ReadFile(file);
  const size_t size = bytes.size();
  if (damage == Damage::kFlipEarly) bytes[std::min<size_t>(18, size - 1)] ^= 1;
  if (damage == Damage::kFlipMiddle) bytes[size / 2] ^= 0x10;
  if (damage == Damage::kFlipLate) bytes[size - 1 - std::min<size_t>(60, size / 4)] ^= 0x10;
  if (damage == Damage::kCut) bytes.resize(size * 2 / 3);
  if (damage == Damage::kEmpty) bytes.clear();
  if (damage == Damage::kZero) bytes.assign(size, '\0');
  WriteFile(file, bytes);
  if (damage == Damage::kDelete) fs::remove(file);
}

void CopyFolder(const fs::path& from, const fs::path& to) {
  fs::remove_all(to);
  fs::copy(from, to, fs::copy_options::recursive);
}

class DataFolderTest : public ::testing::Test {
 protected:
  // What is withdrawn lies in a table, and the withdrawals come later.
  DataFolderTest() {
    wrong_ = daemon_.Ask("miscompiled", {kOff}).code;
    daemon_.Ask("miscompiled", {.verify = kOff, .define = "OTHER"});
    purged_ = daemon_.Ask("purged").key();
    for (const std::string& shader : kept_) daemon_.Ask(shader);
    daemon_.Restart();
    CopyFolder(daemon_.data(), saved_ / "earlier");

    daemon_.Ban("miscompiled");
    EXPECT_THAT(daemon_.PurgeKey(purged_), IsOk());
    daemon_.Prewarm(pinned_, "pin: 'release'");
    head_ = daemon_.core().invalidation_head();
    epoch_ = daemon_.core().epoch();
    // While it runs, its files are as a kill would leave them.
    CopyFolder(daemon_.data(), saved_ / "killed");
    daemon_.Stop();
    CopyFolder(daemon_.data(), saved_ / "stopped");
  }

  size_t CountCached() const {
    size_t count = 0;
    for (const auto* shaders : {&kept_, &pinned_}) {
      for (const std::string& shader : *shaders) {
        ShaderRequest request = daemon_.RequestFor(shader);
        count += daemon_.core().cache.Lookup(request) ? 1 : 0;
      }
    }
    return count;
  }

  void ExpectWithdrawalsHold() const {
    EXPECT_FALSE(daemon_.Has("purged"));
    for (const char* define : {"", "OTHER"})
      EXPECT_NE(daemon_.Ask("miscompiled", {.verify = kOff, .define = define}).code, wrong_);
  }

  void ExpectJournalWhole() const {
    ExpectWithdrawalsHold();
    Core& core = daemon_.core();
    EXPECT_EQ(core.data.pins().List().at(0).shaders(), pinned_.size());
    EXPECT_EQ(core.jobs.Get(1).value().compiled(), pinned_.size());
    EXPECT_EQ(core.invalidation_head(), head_);
    EXPECT_EQ(core.epoch(), epoch_);
    EXPECT_EQ(core.data.health().journal_lost_at(), 0);
  }

  void ExpectLossIsDeclared() const {
    Core& core = daemon_.core();
    EXPECT_NE(core.data.health().journal_lost_at(), 0);
    EXPECT_NE(core.epoch(), epoch_);
    EXPECT_THAT(CheckPack(core.cache, core.pools.compile, {}, [] { return false; }),
                FailsWith(absl::StatusCode::kDataLoss, "cannot tell"));
  }

  TestDaemon daemon_{{.device = "gpu"}};
  const TempDir saved_;
  const std::vector<std::string> kept_ = NumberedTexts(0, 12, 1000);
  const std::vector<std::string> pinned_ = NumberedTexts(100, 4, 1000);
  std::string wrong_;
  Digest purged_;
  uint64_t head_ = 0;
  uint64_t epoch_ = 0;
};

class DamagedFileTest : public DataFolderTest, public ::testing::WithParamInterface<const char*> {};

TEST_P(DamagedFileTest, NoOneFileCostsAWithdrawalAPinOrAJobAndNoEntryGoesInSilence) {
  const fs::path original = saved_ / GetParam();
  size_t files = 0;
  for (const fs::path& file : fs::recursive_directory_iterator(original)) {
    if (fs::is_directory(file) || fs::is_empty(file)) continue;
    ++files;
    for (const Damage damage : kDamages) {
      SCOPED_TRACE(absl::StrCat(file.filename().string(), ", damage ", damage));
      CopyFolder(original, daemon_.data());
      Inflict(damage, daemon_.data() / file.lexically_relative(original));
      daemon_.Start();
      if (CountCached() < kept_.size() + pinned_.size())
        Await("the report", [&] { return daemon_.core().data.health().damage_found() > 0; });
      ExpectJournalWhole();
      daemon_.Stop();
    }
  }
  EXPECT_GE(files, 9);
}

INSTANTIATE_TEST_SUITE_P(After, DamagedFileTest, ::testing::Values("stopped", "killed"),
                         [](const auto& how) { return how.param; });

TEST_F(DataFolderTest, AWholeOneOpensWithoutAWord) {
  daemon_.Start();
  EXPECT_EQ(CountCached(), kept_.size() + pinned_.size());
  ExpectJournalWhole();
  EXPECT_EQ(daemon_.core().data.health().ByteSizeLong(), 0);
}

TEST_F(DataFolderTest, ADamagedFormatFileOrCopyOfTheJournalCostsNothingAndIsMended) {
  for (const char* name : {"FORMAT", "journal-1", "journal-2"}) {
    Inflict(Damage::kZero, daemon_.data() / name);
    daemon_.Start();
    EXPECT_THAT(daemon_.core().data.health().last_damage(), HasSubstr("nothing is lost"));
    EXPECT_EQ(CountCached(), kept_.size() + pinned_.size());
    daemon_.Stop();
  }
  daemon_.Start();
  ExpectJournalWhole();
}

TEST_F(DataFolderTest, ACacheThatIsDroppedOrRolledBackUndoesNothing) {
  CopyFolder(saved_ / "earlier/rocksdb", daemon_.data() / "rocksdb");
  daemon_.Start();
  ExpectJournalWhole();
  daemon_.Stop();
  fs::remove_all(daemon_.data() / "rocksdb");
  daemon_.Start();
  ExpectJournalWhole();
}

TEST_F(DataFolderTest, AJournalThatIsDeletedWhileTheDaemonRunsIsWrittenAgain) {
  daemon_.Start();
  for (const char* name : Journal::kFileNames) fs::remove(daemon_.data() / name);
  daemon_.Restart();
  EXPECT_EQ(daemon_.core().data.health().journal_lost_at(), 0);
  EXPECT_EQ(daemon_.core().data.pins().List().size(), 1);
}

TEST_F(DataFolderTest, TheLossOfBothCopiesIsDeclaredAndTheCacheGivesItsBansBack) {
  for (const Damage damage : kDamages) {
    SCOPED_TRACE(absl::StrCat("damage ", damage));
    CopyFolder(saved_ / "stopped", daemon_.data());
    for (const char* name : Journal::kFileNames) Inflict(damage, daemon_.data() / name);
    daemon_.Start();
    ExpectLossIsDeclared();
    ExpectWithdrawalsHold();
    EXPECT_GE(daemon_.core().invalidation_head(), head_);

    const uint64_t epoch = daemon_.core().epoch();
    daemon_.Restart();
    ExpectLossIsDeclared();
    EXPECT_EQ(daemon_.core().epoch(), epoch);
    daemon_.Stop();
  }
}

TEST_F(DataFolderTest, AJournalThatIsOlderThanItsCacheOrAnotherStoresIsALoss) {
  TestDaemon stranger;
  stranger.Stop();
  for (const fs::path& from : {fs::path(saved_ / "earlier"), stranger.data()}) {
    CopyFolder(saved_ / "stopped", daemon_.data());
    for (const char* name : Journal::kFileNames)
      WriteFile(daemon_.data() / name, ReadFile(from / name));
    daemon_.Start();
    ExpectLossIsDeclared();
    daemon_.Stop();
  }
}

TEST_F(DataFolderTest, TheLossIsNoticedWhileEitherTheFormatFileOrTheCacheIsLeft) {
  for (const char* also_gone : {"FORMAT", "rocksdb"}) {
    CopyFolder(saved_ / "stopped", daemon_.data());
    for (const char* name : {"journal-1", "journal-2", also_gone})
      fs::remove_all(daemon_.data() / name);
    daemon_.Start();
    ExpectLossIsDeclared();
    daemon_.Stop();
  }
}

TEST(OpenDataFolderTest, OneThatIsInUseOrOfALaterFormatIsRefusedUntouched) {
  const TempDir folder;
  auto first = DataFolder::Open({folder / "a/b"}).value();
  EXPECT_THAT(DataFolder::Open({folder / "a/b"}),
              FailsWith(absl::StatusCode::kFailedPrecondition, "in use"));
  first = nullptr;

  WriteFile(folder / "later/FORMAT", "shadercache store 99\n");
  EXPECT_THAT(DataFolder::Open({folder / "later"}),
              FailsWith(absl::StatusCode::kFailedPrecondition, "store 99"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "later"), {}), 1);
  EXPECT_THAT(DataFolder::Check(folder / "later/FORMAT/below"),
              FailsWith(absl::StatusCode::kUnavailable, "cannot write"));
}

}  // namespace
}  // namespace shadercache::testing
