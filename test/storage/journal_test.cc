#include "storage/journal.h"

#include <sys/resource.h>

#include <csignal>

#include <absl/cleanup/cleanup.h>

#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

class JournalTest : public ::testing::Test {
 protected:
  std::unique_ptr<Journal> Open() {
    return std::make_unique<Journal>(folder_.path(), [this](const std::string&) { ++reports_; });
  }
  fs::path File(size_t copy) const { return folder_ / Journal::kFileNames.at(copy); }

  // Returns the bytes of either file, whose rows are then `kRows`.
  std::string WriteRows() {
    const auto journal = Open();
    EXPECT_THAT(journal->Write({{"a", "1"}, {"gone", "2"}}), IsOk());
    EXPECT_THAT(journal->Write({{"b", "3"}}), IsOk());
    EXPECT_THAT(journal->Write({{"gone", std::nullopt}, {"c", "4"}}), IsOk());
    return ReadFile(File(0));
  }
  void SetFiles(const std::string& first, const std::string& second) {
    WriteFile(File(0), first);
    WriteFile(File(1), second);
    reports_ = 0;
  }
  static std::string Flipped(std::string bytes, size_t at) {
    bytes.at(at) ^= 0x04;
    return bytes;
  }

  inline static const Journal::Rows kRows = {{"a", "1"}, {"b", "3"}, {"c", "4"}};
  const TempDir folder_;
  int reports_ = 0;
};

TEST_F(JournalTest, AgreesWithAMapThroughRewritesAndRestarts) {
  ExpectProperty(8, [] {
    const TempDir folder;
    const auto open = [&] {
      return std::make_unique<Journal>(folder.path(), [](const auto& what) { FAIL() << what; });
    };
    auto journal = open();
    std::map<std::string, std::string> model;
    for (int step = 0; step < 40; ++step) {
      const std::string name = std::to_string(Below(6));
      const std::string value(Below(2) * (1 + Below(90'000)), static_cast<char>(Below(256)));
      const uint64_t before = journal->sequence();
      RC_ASSERT(journal->Write({{name, value.empty() ? std::nullopt : std::optional(value)}}).ok());
      model[name] = value;
      if (Below(8) == 0) journal = open();
      RC_ASSERT(journal->sequence() > before);
      RC_ASSERT(!journal->may_have_lost_writes());
    }
    for (const auto& [name, value] : model) RC_ASSERT(journal->Get(name) == value);
  });
}

TEST_F(JournalTest, ListsInPages) {
  const auto journal = Open();
  ASSERT_THAT(journal->Write({{"p/1", "a"}, {"p/2", "b"}, {"p/3", "c"}, {"q/1", "d"}}), IsOk());
  EXPECT_EQ(journal->List("p/", "", 2), (Journal::Rows{{"1", "a"}, {"2", "b"}}));
  EXPECT_EQ(journal->List("p/", "2"), (Journal::Rows{{"3", "c"}}));
}

TEST_F(JournalTest, ItsFilesDoNotGrowWithWhatIsReplaced) {
  const auto journal = Open();
  for (int i = 0; i < 100; ++i)
    ASSERT_THAT(journal->Write({{"name", std::string(30'000, static_cast<char>(i))}}), IsOk());
  EXPECT_LT(fs::file_size(File(0)), 400'000);
}

TEST_F(JournalTest, NoDamageToOneFileLosesAnythingOrGoesUnreported) {
  const std::string sound = WriteRows();
  std::vector<std::string> damaged = {std::string(sound.size(), '\0'), sound + "more"};
  for (size_t at = 0; at < sound.size(); at += 3) {
    damaged.push_back(Flipped(sound, at));
    damaged.push_back(sound.substr(0, at));
  }
  for (size_t i = 0; i < damaged.size(); ++i) {
    SetFiles(sound, sound);
    WriteFile(File(i / 2 % 2), damaged[i]);
    const auto journal = Open();
    ASSERT_EQ(journal->List(""), kRows) << i;
    ASSERT_FALSE(journal->may_have_lost_writes()) << i;
    ASSERT_EQ(reports_, 1) << i;
    ASSERT_EQ(ReadFile(File(0)), ReadFile(File(1))) << i;
  }
}

TEST_F(JournalTest, DamageToDifferentRecordsOfBothFilesLosesNothing) {
  const std::string sound = WriteRows();
  SetFiles(Flipped(sound, 20), Flipped(sound, sound.size() - 1));
  const auto journal = Open();
  EXPECT_EQ(journal->List(""), kRows);
  EXPECT_FALSE(journal->may_have_lost_writes());
}

TEST_F(JournalTest, DamageToTheSamePlaceInBothIsALossUntilTheNextWrite) {
  const std::string sound = WriteRows();
  for (size_t at = 0; at < sound.size(); ++at) {
    SetFiles(Flipped(sound, at), Flipped(sound, at));
    ASSERT_TRUE(Open()->may_have_lost_writes()) << at;
  }
  const auto journal = Open();
  ASSERT_TRUE(journal->may_have_lost_writes());
  EXPECT_EQ(journal->Get("b"), "3");
  ASSERT_THAT(journal->Write({{"loss", "recorded"}}), IsOk());
  EXPECT_FALSE(Open()->may_have_lost_writes());
}

TEST_F(JournalTest, ACrashDuringAWriteKeepsAllOfItOrNone) {
  const std::string before = WriteRows();
  ASSERT_THAT(Open()->Write({{"d", "5"}, {"e", "6"}}), IsOk());
  const std::string after = ReadFile(File(0));
  for (size_t size = before.size(); size <= after.size(); size += 4) {
    for (const bool first_is_written : {false, true}) {
      SetFiles(first_is_written ? after : after.substr(0, size),
               first_is_written ? after.substr(0, size) : before);
      const auto journal = Open();
      ASSERT_FALSE(journal->may_have_lost_writes());
      ASSERT_EQ(journal->List("").size(), first_is_written || size == after.size() ? 5 : 3);
    }
  }
}

TEST_F(JournalTest, ACrashBetweenTheTwoRewritesBringsBackNothingThatWasDeleted) {
  WriteRows();
  const std::string old_file = ReadFile(File(1));
  const auto journal = Open();
  fs::remove(File(0));
  ASSERT_THAT(journal->Write({{"a", std::nullopt}}), IsOk());
  WriteFile(File(1), old_file);
  EXPECT_EQ(Open()->List(""), (Journal::Rows{{"b", "3"}, {"c", "4"}}));
}

TEST_F(JournalTest, DamageWhileItIsOpenIsMendedFromMemory) {
  const std::string sound = WriteRows();
  const auto journal = Open();
  SetFiles(Flipped(sound, 30), Flipped(sound, 30));
  journal->Maintain(true);
  EXPECT_EQ(reports_, 1);
  EXPECT_EQ(Open()->List(""), kRows);
}

TEST_F(JournalTest, AWriteThatTheDiskRefusesFailsAndChangesNothing) {
  WriteRows();
  const auto journal = Open();
  {
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{1000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const absl::Cleanup restore = [&] {
      setrlimit(RLIMIT_FSIZE, &usual);
      std::signal(SIGXFSZ, handler);
    };
    EXPECT_THAT(journal->Write({{"a", std::string(2000, 'x')}}),
                FailsWith(absl::StatusCode::kUnavailable, "journal-1"));
  }
  EXPECT_EQ(journal->List(""), kRows);
  EXPECT_FALSE(journal->error().ok());
  journal->Maintain(false);
  EXPECT_THAT(journal->error(), IsOk());
  EXPECT_EQ(Open()->List(""), kRows);
}

TEST_F(JournalTest, ASnapshotIsAFileOfItsOwn) {
  WriteRows();
  const std::string snapshot = Open()->Snapshot();
  SetFiles(snapshot, snapshot);
  EXPECT_EQ(Open()->List(""), kRows);
  EXPECT_EQ(reports_, 0);
}

}  // namespace
}  // namespace shadercache::testing
