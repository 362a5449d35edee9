// Data folders that release 0.1 wrote.

#include "server/state/backup.h"
#include "server/state/format_file.h"
#include "storage/rows.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class MigrationTest : public ::testing::Test {
 protected:
  MigrationTest() { fs::copy(sample_, data_, fs::copy_options::recursive); }

  std::unique_ptr<EntryCache> Open() const { return EntryCache::Open({data_}, 1 << 20).value(); }

  // All that a user can see of a data folder, but for its entries.
  static std::string Describe(EntryCache& cache) {
    Counters counters(1);
    std::string text = absl::StrCat("identity ", cache.data().identity(), "\n");
    const v1::ListInvalidationsResponse log = cache.data().revocations().Read(0);
    for (const v1::Invalidation& line : log.invalidations())
      absl::StrAppend(&text, "line ", line.number(), line.has_wrong() ? " bans" : " purges", "\n");
    for (const v1::Pin& pin : cache.data().pins().List())
      absl::StrAppend(&text, "pin of ", pin.shaders(), " with ",
                      cache.data().pins().KeysOf(pin).size(), " keys\n");
    for (const v1::Job& job : JobStore(cache.data(), counters).List())
      absl::StrAppend(&text, "job of ", job.shaders(), "\n");
    return text;
  }

  // As the rows of format 1 have it.
  std::string Expected() const {
    const TempDir copy;
    fs::copy(sample_ / "rocksdb", copy.path(), fs::copy_options::recursive);
    const std::string totals = Database::Open(copy.path(), {}).value()->Get(rows::kTotals).value();
    return absl::StrCat("identity ", rows::Unpack(totals, 7),
                        "\nline 1 purges\nline 2 bans\npin of 2 with 2 keys\njob of 2\n");
  }

  const fs::path sample_ = SOURCE_DIR "/test/compatibility/v0_1/store";
  const TempDir folder_;
  const fs::path data_ = folder_ / "data";
};

TEST_F(MigrationTest, TheLogPinsAndJobsMoveToTheJournalUnderTheSameIdentity) {
  const std::string expected = Expected();
  EXPECT_EQ(Describe(*Open()), expected);
  EXPECT_EQ(ReadFormat(data_).value(), kFormat);
  EXPECT_EQ(Open()->data().health().ByteSizeLong(), 0);

  fs::remove_all(data_ / "rocksdb");
  EXPECT_EQ(Describe(*Open()), expected);
}

TEST_F(MigrationTest, EveryEntryIsStillLiveAndEveryByteIsAccountedFor) {
  const auto cache = Open();
  const DeviceProbe no_device(DeviceInfo{});
  const ServingPolicy policy(cache->data().revocations(), no_device);
  const std::vector<Digest> keys = cache->KeysByLastUse();
  EXPECT_EQ(std::ranges::count_if(
                keys, [&](const Digest& key) { return policy.IsLive(cache->Find(key)); }),
            cache->store().totals().count(RecordKind::kShader));

  ASSERT_THAT(cache->Erase(keys), IsOk());
  ASSERT_THAT(cache->store().Change([](Transaction& transaction) {
    const Transaction::Metadata all = transaction.ListMetadata("").value();
    for (const auto& [name, value] : all) transaction.SetMetadata(name, "").IgnoreError();
    return transaction.TrimTombstones(0);
  }),
              IsOk());
  EXPECT_EQ(cache->store().totals().bytes, 0);
  EXPECT_THAT(cache->store().view().ListParked().value(), ::testing::IsEmpty());
}

TEST_F(MigrationTest, PinnedEntriesAreEvictedOnlyOnceTheirPinHasGone) {
  const auto cache = EntryCache::Open({data_, 100 << 10}, 0).value();
  const v1::Pin pin = cache->data().pins().List().at(0);
  const std::vector<Digest> keys = cache->data().pins().KeysOf(pin);
  const auto count_after_flood = [&] {
    for (const std::string& upload : NumberedTexts(0, 20, 8000))
      cache->PutUpload(Digest::Of(upload), upload);
    return std::ranges::count_if(keys,
                                 [&](const Digest& key) { return cache->Read(key).has_value(); });
  };
  EXPECT_EQ(count_after_flood(), 2);
  ASSERT_THAT(cache->data().pins().Remove(pin.project(), pin.name(), Origin::kThisDaemon), IsOk());
  ASSERT_THAT(cache->store().RequeueUnpinned(), IsOk());
  EXPECT_EQ(count_after_flood(), 0);
}

TEST_F(MigrationTest, OneThatACrashInterruptsIsFinishedAtTheNextStart) {
  const std::string expected = Expected();
  Open();
  // The journal was written, and nothing else.
  fs::remove_all(data_ / "rocksdb");
  fs::copy(sample_, data_, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  EXPECT_EQ(Describe(*Open()), expected);
  EXPECT_EQ(Open()->data().health().journal_lost_at(), 0);
}

TEST_F(MigrationTest, ItNeedsNoFormatFile) {
  WriteFile(data_ / "FORMAT", std::string(20, '\0'));
  EXPECT_EQ(Describe(*Open()), Expected());
}

TEST_F(MigrationTest, AStoreThatWasDamagedBeforeItKeepsWhatIsLeftAndDeclaresALoss) {
  fs::remove(data_ / "rocksdb/CURRENT");
  const auto cache = Open();
  EXPECT_THAT(Describe(*cache), HasSubstr("line 2 bans\npin of 2 with 2 keys"));
  EXPECT_NE(cache->data().health().journal_lost_at(), 0);
}

TEST_F(MigrationTest, ItsBackupRestoresBesideTheMigratedJournal) {
  const Digest purged = Digest::Of("purged since");
  {
    v1::Invalidation line;
    line.set_key(purged.bytes());
    ASSERT_THAT(Open()->data().revocations().Add({line}, Origin::kThisDaemon), IsOk());
  }
  fs::remove_all(data_ / "rocksdb");
  EXPECT_TRUE(Restore(sample_, {data_}).value().kept_journal);
  const auto cache = Open();
  EXPECT_THAT(Describe(*cache), HasSubstr("line 3 purges"));
  EXPECT_EQ(cache->data().health().journal_lost_at(), 0);
}

}  // namespace
}  // namespace shadercache::testing
