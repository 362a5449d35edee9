// The store after a power cut, and with bytes flipped in its files.

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "storage/store.h"
#include "test/support/await.h"
#include "test/support/checks.h"
#include "test/support/forgetful_disk.h"
#include "test/support/keys.h"
#include "test/support/rounds.h"

namespace shadercache::testing {
namespace {

constexpr uint64_t kCap = 4 << 20;

// Incompressible, and another for each version.
std::string DataOf(size_t number, size_t version) {
  std::string bytes;
  while (bytes.size() < 1500)
    bytes += Digest::Of(absl::StrCat(number, " ", version, " ", bytes.size())).view();
  return bytes;
}

absl::Status PutVersion(Store& store, size_t number, size_t version) {
  const std::string data = DataOf(number, version);
  const Store::Blob blob{Digest::Of(data), data};
  return store.Put(KeyOf(number), RecordKind::kShader, std::to_string(version), {&blob, 1},
                   {.index_entry = IndexEntry{{{1, number}}}});
}

// Empty unless it can be read whole. What is read must be what was put.
std::optional<size_t> VersionOf(Store& store, size_t number) {
  const absl::StatusOr<Record> record = store.Get(KeyOf(number));
  const absl::StatusOr<std::string> data =
      record.ok() ? store.GetBlob(record->blobs.at(0)) : record.status();
  if (!data.ok()) return std::nullopt;
  EXPECT_TRUE(*data == DataOf(number, std::stoul(record->value)));
  return std::stoul(record->value);
}

TEST(StoreFaultsTest, APowerCutLeavesNothingWrongAndLosesNothingUpToTheLastSync) {
  constexpr size_t kKeys = 40;
  ForgetfulDisk disk;
  const TempDir folder;
  const auto store =
      Store::Open({.directory = folder.path(), .max_bytes = kCap, .env = disk.env()}).value();
  std::mt19937 random(1);
  size_t written = 0;
  size_t synced = 0;
  int cuts_that_lost = 0;
  for (int cut = 0; cut < Rounds(30, 500); ++cut) {
    for (size_t left = 1 + random() % 60; left > 0; --left, ++written) {
      ASSERT_THAT(PutVersion(*store, written % kKeys, written), IsOk());
      if (random() % 25 > 0) continue;
      ASSERT_THAT(store->Change([&](Transaction& transaction) {
        transaction.Sync();
        return transaction.SetMetadata("synced", std::to_string(written));
      }),
                  IsOk());
      synced = written + 1;
    }
    const TempDir left;
    disk.CutPower(folder.path(), left.path(), random);
    const auto reopened = Store::Open({left.path(), kCap});
    ASSERT_THAT(reopened, IsOk()) << "cut " << cut;
    ASSERT_FALSE(fs::exists(left / "rocksdb.damaged")) << "cut " << cut;
    bool has_lost = false;
    for (size_t write = written - std::min(written, 4 * kKeys); write < written; ++write) {
      const bool is_kept = VersionOf(**reopened, write % kKeys) >= write;
      ASSERT_TRUE(is_kept || write >= synced) << "cut " << cut << ", write " << write;
      has_lost = has_lost || !is_kept;
    }
    EXPECT_THAT(PutVersion(**reopened, 0, written), IsOk());
    cuts_that_lost += has_lost ? 1 : 0;
  }
  EXPECT_GT(cuts_that_lost, 10);
}

TEST(StoreFaultsTest, AManifestWhoseLastSectorNeverReachedTheDiskCostsNothing) {
  const TempDir folder;
  for (size_t number = 0; number < 2; ++number)
    ASSERT_THAT(PutVersion(*Store::Open({folder.path()}).value(), number, 1), IsOk());
  const std::string current = ReadFile(folder / "rocksdb/CURRENT");
  const std::string manifest = folder / "rocksdb/" + current.substr(0, current.size() - 1);
  // The start of a record of 1,024 bytes.
  std::string bytes = ReadFile(manifest) + std::string("summ\0\4\1", 7);
  const size_t end = bytes.size() + 1024;
  bytes.resize((bytes.size() / 512 + 1) * 512, 'x');
  bytes.resize(end);
  WriteFile(manifest, bytes);
  const auto store = Store::Open({folder.path()}).value();
  for (size_t number = 0; number < 2; ++number) EXPECT_EQ(VersionOf(*store, number), 1);
}

TEST(StoreFaultsTest, LosingTheNameOfTheManifestCostsNothing) {
  const TempDir folder;
  for (size_t number = 0; number < 2; ++number)
    ASSERT_THAT(PutVersion(*Store::Open({folder.path()}).value(), number, 1), IsOk());
  fs::remove(folder / "rocksdb/CURRENT");
  const auto store = Store::Open({folder.path()}).value();
  for (size_t number = 0; number < 2; ++number) EXPECT_EQ(VersionOf(*store, number), 1);
}

TEST(StoreFaultsTest, WritingResumesAfterAnErrorThatRocksDbTakesForFatal) {
  ForgetfulDisk disk;
  const TempDir folder;
  const auto store = Store::Open({.directory = folder.path(), .env = disk.env()}).value();
  ASSERT_THAT(PutVersion(*store, 0, 1), IsOk());
  disk.SetFailing(true);
  EXPECT_THAT(PutVersion(*store, 1, 1), FailsWith(absl::StatusCode::kUnavailable, "Input/output"));
  // Long enough for an attempt to reopen it to fail too.
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  EXPECT_EQ(VersionOf(*store, 0), 1);
  disk.SetFailing(false);
  Await("writing", [&] { return PutVersion(*store, 1, 2).ok(); });
  EXPECT_EQ(VersionOf(*store, 0), 1);
  EXPECT_EQ(store->usage().totals.records[0], 2);
}

class DamagedStoreTest : public ::testing::Test {
 protected:
  static constexpr size_t kKeys = 300;

  // Each record has an older version beneath it, which only a rebuild may bring back.
  explicit DamagedStoreTest(uint64_t cap = 16 * kCap) : cap_(cap) {
    for (const size_t version : {0, 1}) {
      const auto store = Open(original_);
      for (size_t key = 0; key < kKeys; ++key)
        EXPECT_THAT(PutVersion(*store, key, version), IsOk());
      EXPECT_THAT(store->Change([](Transaction& transaction) {
        return transaction.SetMetadata("note", "kept");
      }),
                  IsOk());
    }
    // Opening moves the write-ahead log into a table.
    Open(original_);
  }

  std::unique_ptr<Store> Open(const TempDir& folder) {
    return Store::Open({.directory = folder.path(),
                        .max_bytes = cap_,
                        .on_damage =
                            [this](const std::string& what) {
                              repairs_ += absl::StrContains(what, "repaired") ? 1 : 0;
                            }})
        .value();
  }

  std::vector<fs::path> CopyInto(const TempDir& copy) const {
    fs::copy(original_.path(), copy.path(), fs::copy_options::recursive);
    std::vector<fs::path> files(fs::directory_iterator(copy / "rocksdb"), {});
    std::erase_if(files, [](const fs::path& file) { return fs::is_empty(file); });
    std::ranges::sort(files);
    return files;
  }

  static void Flip(const fs::path& file, size_t at) {
    std::string bytes = ReadFile(file);
    bytes.at(at) ^= 0x10;
    WriteFile(file, bytes);
  }

  const uint64_t cap_;
  TempDir original_;
  std::atomic<int> repairs_ = 0;
};

TEST_F(DamagedStoreTest, AFlippedByteInAnyFileIsNeverServedAndWritingAgainHeals) {
  std::mt19937 random(1);
  for (int round = 0; round < Rounds(24, 400); ++round) {
    const TempDir copy;
    const std::vector<fs::path> files = CopyInto(copy);
    const fs::path& file = files[round % files.size()];
    // Half of them near the end, where a table has its index.
    const size_t at =
        fs::file_size(file) - 1 -
        random() % std::min<size_t>(fs::file_size(file), random() % 2 == 0 ? 9000 : SIZE_MAX);
    SCOPED_TRACE(absl::StrCat(file.filename().string(), " at ", at));
    Flip(file, at);
    auto store = Open(copy);
    for (size_t key = 0; key < kKeys; ++key) EXPECT_LE(VersionOf(*store, key).value_or(1), 1);
    for (size_t key = 0; key < kKeys; ++key) ASSERT_THAT(PutVersion(*store, key, 2), IsOk());
    store = nullptr;
    store = Open(copy);
    for (size_t key = 0; key < kKeys; ++key) ASSERT_EQ(VersionOf(*store, key), 2);
    EXPECT_EQ(store->usage().totals.records[0], kKeys);
  }
  EXPECT_GT(repairs_, 5);
}

// Tables are sized by the cap. Under this one each version is one table, whatever the timing of
// compaction, so that a test can aim at the blobs.
class DamagedTableTest : public DamagedStoreTest {
 protected:
  DamagedTableTest() : DamagedStoreTest(256 * kCap) {}

  fs::path CopyAndFindNewerTable(const TempDir& copy) const {
    const std::vector<fs::path> files = CopyInto(copy);
    return *std::ranges::find(files.rbegin(), files.rend(), ".sst", &fs::path::extension);
  }
};

TEST_F(DamagedTableTest, ARepairCostsOnlyWhatTheDamageTouches) {
  const TempDir copy;
  const fs::path table = CopyAndFindNewerTable(copy);
  for (const size_t at : {100'000, 200'000}) Flip(table, at);
  const auto store = Open(copy);
  const auto count_lost = [&] {
    size_t lost = 0;
    for (size_t key = 0; key < kKeys; ++key) lost += VersionOf(*store, key) ? 0 : 1;
    return lost;
  };
  EXPECT_GT(count_lost(), 0);
  Await("the repair", [&] { return repairs_ > 0; });
  const size_t lost = count_lost();
  EXPECT_LE(lost, 8);
  // The repair is reported a moment before the totals are read again.
  Await("the totals", [&] { return store->usage().totals.records[0] == kKeys - lost; });
  const Transaction view = store->view();
  for (size_t key = 0; key < kKeys; ++key) {
    const std::optional<Tombstone> tombstone = view.TombstoneOf(KeyOf(key)).value();
    EXPECT_EQ(tombstone && tombstone->cause == RemovalCause::kDamaged, !VersionOf(*store, key));
    EXPECT_EQ(VersionOf(*store, key).value_or(1), 1);
  }
  EXPECT_EQ(view.KeysTagged(1, SIZE_MAX)->size(), kKeys - lost);
  EXPECT_EQ(view.ReadMetadata("note").value(), "kept");
  EXPECT_EQ(repairs_, 1);
}

TEST_F(DamagedTableTest, ATableThatDoesNotOpenCostsNoOtherAndIsKept) {
  const TempDir copy;
  const fs::path table = CopyAndFindNewerTable(copy);
  Flip(table, fs::file_size(table) - 1);
  const auto store = Open(copy);
  Await("the repair", [&] { return VersionOf(*store, 0) && repairs_ > 0; });
  EXPECT_EQ(store->usage().totals.records[0], kKeys);
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(copy / "rocksdb.damaged"), {}),
              ElementsAre(fs::path(copy / "rocksdb.damaged") / table.filename()));
}

TEST_F(DamagedTableTest, AScanPassesOverJustTheDamagedBlocks) {
  const TempDir copy;
  const fs::path table = CopyAndFindNewerTable(copy);
  const auto count = [&] {
    size_t rows = 0;
    EXPECT_THAT(Database::Open(copy / "rocksdb", {})
                    .value()
                    ->ScanPastDamage("b", [&](const auto&, const auto&) { return ++rows > 0; }),
                IsOk());
    return rows;
  };
  ASSERT_EQ(count(), kKeys);
  for (const size_t at : {50'000, 150'000, 250'000}) Flip(table, at);
  EXPECT_THAT(count(), ::testing::AllOf(::testing::Ge(kKeys - 15), ::testing::Lt(kKeys)));
}

}  // namespace
}  // namespace shadercache::testing
