#include "storage/store.h"

#include <future>
#include <map>

#include <absl/cleanup/cleanup.h>
#include <rocksdb/env.h>

#include "storage/compression.h"
#include "storage/database.h"
#include "test/support/await.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/keys.h"
#include "test/support/noise.h"

namespace shadercache::testing {
namespace {

using absl::StatusCode;

absl::Status Put(Store& store, size_t number, const std::string& data) {
  const Store::Blob blob{Digest::Of(data), data};
  return store.Put(KeyOf(number), RecordKind::kShader, "value", {&blob, 1}, {});
}

class StoreTest : public ::testing::Test {
 protected:
  std::unique_ptr<Store> Open(uint64_t max_bytes = 1 << 30) {
    return Store::Open({folder_.path(), max_bytes}).value();
  }

  TempDir folder_;
};

TEST_F(StoreTest, KeepsABlobOnceAndCompressed) {
  const auto store = Open();
  const std::string data = Noise(1, 10'000) + std::string(90'000, 'x');
  for (size_t i = 0; i < 10; ++i) ASSERT_THAT(Put(*store, i, data), IsOk());
  EXPECT_LT(store->usage().totals.bytes, 15'000);
  EXPECT_EQ(store->GetBlob(Digest::Of(data)).value(), data);
  EXPECT_THAT(store->Get(KeyOf(10)), FailsWith(StatusCode::kNotFound, ""));
}

TEST_F(StoreTest, MarksAreListedInPagesAndLastAsLongAsTheirRecords) {
  auto store = Open();
  for (size_t i = 0; i < 5; ++i)
    ASSERT_THAT(store->Put(KeyOf(i), RecordKind::kShader, "", {}, {.marks = {Mark::kNeedsUpload}}),
                IsOk());
  ASSERT_THAT(Put(*store, 0, "replaced"), IsOk());
  ASSERT_THAT(store->Erase(std::array{KeyOf(1)}, RemovalCause::kEvicted), IsOk());
  store = nullptr;
  store = Open();
  EXPECT_EQ(store->totals().count(Mark::kNeedsUpload), 3);
  EXPECT_EQ(store->totals().count(Mark::kNeedsCheck), 0);
  std::vector<Digest> keys = store->view().ListMarked(Mark::kNeedsUpload, std::nullopt, 2).value();
  ASSERT_EQ(keys.size(), 2);
  const std::vector<Digest> rest =
      store->view().ListMarked(Mark::kNeedsUpload, keys.back(), 2).value();
  keys.insert(keys.end(), rest.begin(), rest.end());
  EXPECT_THAT(keys, ::testing::UnorderedElementsAre(KeyOf(2), KeyOf(3), KeyOf(4)));
}

TEST_F(StoreTest, ListsAliasesForAsLongAsTheyHaveThatTarget) {
  const auto put = [](Store& store, size_t number, std::optional<Digest> target) {
    ASSERT_THAT(store.Put(KeyOf(number), RecordKind::kShader, "value", {}, {.target = target}),
                IsOk());
  };
  for (size_t i = 0; i < 3; ++i) put(*Open(), i, KeyOf(10 + i / 2));
  const auto store = Open(1 << 20);
  EXPECT_THAT(store->view().AliasesOf(KeyOf(10)).value(),
              ::testing::UnorderedElementsAre(KeyOf(0), KeyOf(1)));
  put(*store, 0, std::nullopt);
  EXPECT_EQ(store->view().AliasesOf(KeyOf(10)).value(), std::vector{KeyOf(1)});
  for (size_t i = 20; i < 30; ++i) ASSERT_THAT(Put(*store, i, Noise(i, 100'000)), IsOk());
  EXPECT_THAT(store->view().AliasesOf(KeyOf(11)).value(), ::testing::IsEmpty());
}

TEST_F(StoreTest, AgreesWithAMapThroughReplacementsAndRestarts) {
  ExpectProperty(15, [] {
    const TempDir folder;
    auto store = Store::Open({folder.path()}).value();
    std::map<size_t, size_t> model;
    for (int step = 0; step < 30; ++step) {
      const size_t key = Below(6);
      RC_ASSERT(Put(*store, key, Noise(model[key] = Below(4), 100)).ok());
      if (Below(10) > 0) continue;
      store = nullptr;
      store = Store::Open({folder.path()}).value();
    }
    RC_ASSERT(store->usage().totals.records[0] == model.size());
    for (const auto& [key, seed] : model)
      RC_ASSERT(store->GetBlob(store->Get(KeyOf(key))->blobs.at(0)).value() == Noise(seed, 100));
    for (size_t seed = 0; seed < 4; ++seed) {
      const bool held =
          std::ranges::any_of(model, [&](const auto& each) { return each.second == seed; });
      RC_ASSERT(store->HasBlob(Digest::Of(Noise(seed, 100))) == held);
    }
  });
}

TEST_F(StoreTest, EvictsTheLeastRecentlyUsedEvenAcrossARestart) {
  constexpr uint64_t kCap = 1 << 20;
  auto store = Open(kCap);
  for (size_t i = 0; i < 8; ++i) ASSERT_THAT(Put(*store, i, Noise(i, 100'000)), IsOk());
  store->Touch(KeyOf(0));
  store = nullptr;
  store = Open(kCap);
  ASSERT_THAT(Put(*store, 8, Noise(8, 100'000)), IsOk());
  EXPECT_THAT(store->Get(KeyOf(0)), IsOk());
  EXPECT_THAT(store->Get(KeyOf(1)), FailsWith(StatusCode::kNotFound, ""));
  EXPECT_FALSE(store->HasBlob(Digest::Of(Noise(1, 100'000))));
  EXPECT_EQ(store->usage().evictions, 1);
}

TEST_F(StoreTest, ItsFilesComeBackUnderTheCap) {
  constexpr uint64_t kCap = 1 << 20;
  const auto store = Open(kCap);
  for (size_t i = 0; i < 2000; ++i) ASSERT_THAT(Put(*store, i, Noise(i, 4000)), IsOk());
  Await("compaction", [&] { return store->usage().file_bytes <= kCap; });
  EXPECT_GT(store->usage().totals.records[0], 150);
  EXPECT_THAT(Put(*store, 0, Noise(0, kCap)),
              FailsWith(StatusCode::kResourceExhausted, "--max-size"));
  EXPECT_THAT(store->Get(KeyOf(1999)), IsOk());
}

TEST_F(StoreTest, WritersWaitForACompactionThatIsBehindAndReadersDoNot) {
  constexpr uint64_t kCap = 32 << 20;
  constexpr size_t kBlobBytes = kCap / 1000;
  const auto store = Open(kCap);
  ASSERT_THAT(Put(*store, 0, "early"), IsOk());
  rocksdb::Env& env = *rocksdb::Env::Default();
  const int compactors = env.GetBackgroundThreads(rocksdb::Env::LOW);
  env.SetBackgroundThreads(0, rocksdb::Env::LOW);

  std::atomic<size_t> written = 0;
  const auto writer = std::async(std::launch::async, [&] {
    for (size_t i = 1; i <= 100; ++i, ++written)
      EXPECT_THAT(Put(*store, i, Noise(i, kBlobBytes)), IsOk());
  });
  absl::Cleanup resume = [&] { env.SetBackgroundThreads(compactors, rocksdb::Env::LOW); };
  Await("the writer to start", [&] { return written > 0; });
  for (size_t before = 0; std::exchange(before, written) != written;)
    writer.wait_for(std::chrono::seconds(1));
  auto reader = std::async(std::launch::async, [&] {
    EXPECT_EQ(store->GetBlob(Digest::Of("early")).value_or(""), "early");
    store->Touch(KeyOf(0));
    EXPECT_LT(store->usage().file_bytes, kCap / 20);
  });
  EXPECT_EQ(reader.wait_for(std::chrono::minutes(1)), std::future_status::ready);

  std::move(resume).Invoke();
  writer.wait();
  EXPECT_EQ(store->usage().totals.records[0], 101);
}

TEST_F(StoreTest, AUseWritesNothingAtOnce) {
  const auto store = Open();
  ASSERT_THAT(Put(*store, 0, "data"), IsOk());
  const uint64_t position = store->usage().totals.last_position;
  for (int i = 0; i < 10'000; ++i) store->Touch(KeyOf(0));
  // Maintenance may have run in between.
  EXPECT_LE(store->usage().totals.last_position, position + 2);
}

TEST_F(StoreTest, NeverReturnsADamagedBlobAndMendsIt) {
  const Digest digest = Digest::Of("right");
  ASSERT_THAT(Put(*Open(), 0, "right"), IsOk());
  ASSERT_THAT(Database::Open(folder_ / "rocksdb", {})
                  .value()
                  ->Write({{"b" + digest.bytes(), Compress("wrong")}}),
              IsOk());
  const auto store = Open();
  EXPECT_THAT(store->GetBlob(digest), FailsWith(StatusCode::kDataLoss, digest.hex()));
  ASSERT_THAT(Put(*store, 0, "right"), IsOk());
  EXPECT_EQ(store->GetBlob(digest).value(), "right");
}

TEST_F(StoreTest, RefusesAFolderInUse) {
  const auto first = Open();
  EXPECT_THAT(Store::Open({folder_.path()}), FailsWith(StatusCode::kFailedPrecondition, "in use"));
}

}  // namespace
}  // namespace shadercache::testing
