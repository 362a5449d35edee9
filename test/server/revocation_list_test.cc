#include "server/state/revocation_list.h"

#include "server/cache/entries.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/keys.h"

namespace shadercache::testing {
namespace {

class RevocationListTest : public ::testing::Test {
 protected:
  RevocationListTest() { Reopen(); }

  void Reopen(uint64_t lines_kept = 100) {
    list_.reset();
    outbox_.emplace(journal_.emplace(folder_.path(), [](const std::string&) {}));
    outbox_->SetListener([] {});
    list_.emplace(*journal_, *outbox_, lines_kept);
  }

  static v1::Invalidation PurgeOf(size_t key, bool swept = false) {
    v1::Invalidation line;
    line.set_key(KeyOf(key).bytes());
    line.set_swept(swept);
    return line;
  }

  static v1::Invalidation BanOf(const std::string& candidate, const std::string& reference) {
    v1::Invalidation line;
    *line.mutable_wrong() = DigestProtoOf(candidate);
    line.set_reference(Digest::Of(reference).bytes());
    line.set_reason(candidate + " is wrong");
    return line;
  }

  static internal::Entry EntryWith(const std::string& candidate, const std::string& reference,
                                   uint64_t stored_after = 0) {
    internal::Entry entry;
    *entry.mutable_candidate()->mutable_digest() = DigestProtoOf(candidate);
    *entry.mutable_reference()->mutable_digest() = DigestProtoOf(reference);
    entry.set_stored_after(stored_after);
    return entry;
  }

  void Add(const v1::Invalidation& line, Origin origin = Origin::kThisDaemon) {
    ASSERT_THAT(list_->Add({line}, origin), IsOk());
  }

  std::string ReasonAgainst(size_t key, const internal::Entry& entry) const {
    const std::optional<Revocation> revoked = list_->Find(KeyOf(key), entry);
    return revoked ? std::string(revoked->reason) : "none";
  }

  std::vector<uint64_t> Numbers(uint64_t after = 0) const {
    std::vector<uint64_t> numbers;
    const v1::ListInvalidationsResponse page = list_->Read(after);
    for (const v1::Invalidation& line : page.invalidations()) numbers.push_back(line.number());
    return numbers;
  }

  // A folder in the place of each of the journal's temporary files keeps it from being written
  // anew.
  void BreakJournal() const {
    for (const std::string name : Journal::kFileNames) {
      fs::remove(folder_ / name);
      fs::create_directory(folder_ / name + ".partial");
    }
  }
  void MendJournal() const {
    for (const std::string name : Journal::kFileNames) fs::remove(folder_ / name + ".partial");
  }

  TempDir folder_;
  std::optional<Journal> journal_;
  std::optional<Outbox> outbox_;
  std::optional<RevocationList> list_;
};

TEST_F(RevocationListTest, ABanHoldsForThatPairOfModulesUnderAnyKeyAndForGood) {
  Add(BanOf("wrong", "reference"));
  Reopen();
  EXPECT_EQ(ReasonAgainst(1, EntryWith("wrong", "reference")), "wrong is wrong");
  EXPECT_EQ(ReasonAgainst(2, EntryWith("wrong", "reference", 1000)), "wrong is wrong");
  EXPECT_EQ(ReasonAgainst(1, EntryWith("wrong", "another reference")), "none");
  EXPECT_EQ(ReasonAgainst(1, EntryWith("right", "reference")), "none");
  EXPECT_TRUE(list_->IsBanned(Digest::Of("wrong")));
  EXPECT_FALSE(list_->IsBanned(Digest::Of("reference")));
}

TEST_F(RevocationListTest, APurgeRevokesWhatWasStoredUnderItsKeyBeforeIt) {
  Add(PurgeOf(9));
  Add(PurgeOf(1));
  Reopen();
  EXPECT_EQ(ReasonAgainst(1, EntryWith("a", "b", /*stored_after=*/1)), "it was purged");
  EXPECT_EQ(ReasonAgainst(1, EntryWith("a", "b", /*stored_after=*/2)), "none");
  EXPECT_EQ(ReasonAgainst(2, EntryWith("a", "b")), "none");
}

TEST_F(RevocationListTest, ALineThatLeavesSomethingServedPurgesNothing) {
  v1::Invalidation replacement = PurgeOf(1);
  replacement.add_still_served(Digest::Of("a").bytes());
  Add(replacement);
  EXPECT_EQ(ReasonAgainst(1, EntryWith("a", "b")), "none");
  EXPECT_THAT(Numbers(), ElementsAre(1));
}

TEST_F(RevocationListTest, ACopyOfTheFirstReleaseGoesWithItsTarget) {
  Add(PurgeOf(1));
  internal::Entry copy = EntryWith("a", "b");
  copy.mutable_target()->set_key(KeyOf(1).bytes());
  EXPECT_EQ(ReasonAgainst(2, copy), "it was purged");
}

TEST_F(RevocationListTest, PurgesFromBeforeAMigrationRevokeNothingButStayInTheLog) {
  Add(PurgeOf(1));
  Add(BanOf("wrong", "reference"));
  ASSERT_THAT(journal_->Write({{RevocationList::kMigratedRow, "2"}}), IsOk());
  Reopen();
  EXPECT_EQ(ReasonAgainst(1, EntryWith("a", "b")), "none");
  EXPECT_EQ(ReasonAgainst(1, EntryWith("wrong", "reference")), "wrong is wrong");
  EXPECT_THAT(Numbers(), ElementsAre(1, 2));
}

TEST_F(RevocationListTest, ABanIsLoggedOnceAndOnlyThisDaemonsOwnIsAnnounced) {
  Add(BanOf("theirs", "reference"), Origin::kFleet);
  EXPECT_EQ(outbox_->Oldest(), std::nullopt);
  for (int i = 0; i < 3; ++i) Add(BanOf("ours", "reference"));
  Add(PurgeOf(1));
  EXPECT_THAT(Numbers(), ElementsAre(1, 2, 3));
  EXPECT_EQ(journal_->List(Outbox::kPrefix).size(), 1);

  ASSERT_THAT(list_->AnnounceBans(), IsOk());
  EXPECT_EQ(journal_->List(Outbox::kPrefix).size(), 3);
}

TEST_F(RevocationListTest, TheVersionChangesWithWhatIsRevoked) {
  const uint64_t at_first = list_->version();
  Add(BanOf("wrong", "reference"));
  const uint64_t after_ban = list_->version();
  Add(BanOf("wrong", "reference"));
  EXPECT_NE(after_ban, at_first);
  EXPECT_EQ(list_->version(), after_ban);
  Add(PurgeOf(1));
  EXPECT_NE(list_->version(), after_ban);
}

TEST_F(RevocationListTest, OldLinesOfPurgesByFilterGoAndTheirNumbersAreNeverUsedAgain) {
  Reopen(/*lines_kept=*/3);
  Add(PurgeOf(100));
  Add(BanOf("wrong", "reference"));
  for (size_t key = 0; key < 6; ++key) Add(PurgeOf(key, /*swept=*/true));
  Reopen(/*lines_kept=*/3);
  EXPECT_THAT(Numbers(), ElementsAre(1, 2, 6, 7, 8));
  EXPECT_THAT(Numbers(6), ElementsAre(7, 8));
  EXPECT_EQ(list_->Read(0).trimmed_through(), 5);
  EXPECT_EQ(list_->head(), 8);
  EXPECT_EQ(ReasonAgainst(100, EntryWith("a", "b")), "it was purged");
}

TEST_F(RevocationListTest, TrimmingASweepLeavesAnEarlierPurgeOfTheSameKeyInForce) {
  Reopen(/*lines_kept=*/1);
  Add(PurgeOf(1));
  Add(PurgeOf(1, /*swept=*/true));
  Add(PurgeOf(2, /*swept=*/true));
  ASSERT_THAT(Numbers(), ElementsAre(1, 3));
  EXPECT_EQ(ReasonAgainst(1, EntryWith("a", "b")), "it was purged");
}

TEST_F(RevocationListTest, ALongLogComesInPages) {
  Reopen(/*lines_kept=*/10'000);
  std::vector<v1::Invalidation> lines(5000);
  for (size_t key = 0; key < lines.size(); ++key) lines[key] = PurgeOf(key);
  ASSERT_THAT(list_->Add(lines, Origin::kThisDaemon), IsOk());
  EXPECT_EQ(Numbers().size(), 4096);
  EXPECT_EQ(Numbers(4096).size(), 904);
  EXPECT_THAT(Numbers(UINT64_MAX), ElementsAre());
}

TEST_F(RevocationListTest, ABanThatCannotBeRecordedHoldsMeanwhileAndIsRecordedLater) {
  Add(PurgeOf(1));
  BreakJournal();
  EXPECT_THAT(list_->Add({BanOf("wrong", "reference")}, Origin::kThisDaemon), Not(IsOk()));
  list_->Retry();
  EXPECT_EQ(ReasonAgainst(2, EntryWith("wrong", "reference")), "wrong is wrong");
  EXPECT_TRUE(list_->Read(0).incomplete());
  EXPECT_EQ(list_->head(), 1);

  MendJournal();
  list_->Retry();
  EXPECT_FALSE(list_->is_behind());
  Reopen();
  EXPECT_THAT(Numbers(), ElementsAre(1, 2));
  EXPECT_NE(outbox_->Oldest(), std::nullopt);
}

TEST_F(RevocationListTest, APurgeThatCannotBeRecordedFailsAndChangesNothing) {
  Add(PurgeOf(1));
  BreakJournal();
  EXPECT_THAT(list_->Add({PurgeOf(2)}, Origin::kThisDaemon),
              FailsWith(absl::StatusCode::kUnavailable, "journal-1"));
  EXPECT_EQ(ReasonAgainst(2, EntryWith("a", "b")), "none");
  EXPECT_THAT(Numbers(), ElementsAre(1));
  EXPECT_FALSE(list_->is_behind());
}

}  // namespace
}  // namespace shadercache::testing
