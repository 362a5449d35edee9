#include "storage/store.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/keys.h"

namespace shadercache::testing {
namespace {

absl::Status Erase(Store& store, size_t number, RemovalCause cause) {
  return store.Erase(std::array{KeyOf(number)}, cause);
}

TEST(IndexTest, TagsAndTombstonesFollowTheirRecordsThroughAnyChanges) {
  ExpectProperty(20, [] {
    const TempDir folder;
    const auto store = Store::Open({folder.path()}).value();
    std::map<size_t, IndexEntry::Tag> live;
    std::map<size_t, RemovalCause> causes;
    for (uint64_t step = 0; step < 60; ++step) {
      const size_t number = Below(8);
      if (Below(3) > 0) {
        live[number] = {Below(2), Below(1000) * 100 + step};
        RC_ASSERT(store
                      ->Put(KeyOf(number), RecordKind::kShader, "", {},
                            {.index_entry = IndexEntry{{live[number]}, "name"}})
                      .ok());
      } else {
        const auto cause = static_cast<RemovalCause>(Below(2));
        if (live.erase(number) > 0) causes[number] = cause;
        RC_ASSERT(Erase(*store, number, cause).ok());
      }
    }
    for (const uint64_t id : {0, 1}) {
      std::map<uint64_t, Digest, std::greater<>> ranked;
      for (const auto& [number, tag] : live) {
        if (tag.id == id) ranked[tag.rank] = KeyOf(number);
      }
      std::vector<Digest> expected(ranked.size());
      std::ranges::transform(ranked, expected.begin(),
                             [](const auto& each) { return each.second; });
      RC_ASSERT(store->view().KeysTagged(id, SIZE_MAX).value() == expected);
    }
    for (const auto& [number, cause] : causes)
      RC_ASSERT(store->view().TombstoneOf(KeyOf(number)).value()->cause == cause);
    for (const auto& [number, tag] : live)
      RC_ASSERT(Erase(*store, number, RemovalCause::kPurged).ok());
    RC_ASSERT(store->Change([](Transaction& change) { return change.TrimTombstones(0); }).ok());
    RC_ASSERT(store->usage().totals.bytes == uint64_t{0});
  });
}

TEST(IndexTest, OnlyTheLatestTombstonesAreKept) {
  const TempDir folder;
  const auto store = Store::Open({folder.path(), 64 << 10}).value();
  for (size_t number = 0; number < 500; ++number) {
    ASSERT_THAT(
        store->Put(KeyOf(number), RecordKind::kShader, "", {}, {.index_entry = IndexEntry()}),
        IsOk());
    ASSERT_THAT(Erase(*store, number, RemovalCause::kPurged), IsOk());
  }
  EXPECT_FALSE(store->view().TombstoneOf(KeyOf(0)).value());
  EXPECT_EQ(store->view().TombstoneOf(KeyOf(490)).value().value().cause, RemovalCause::kPurged);
  EXPECT_LE(store->usage().totals.bytes, store->LiveBytesAllowed() / 20);
}

}  // namespace
}  // namespace shadercache::testing
