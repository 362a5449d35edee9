#include "storage/store.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/keys.h"

namespace shadercache::testing {
namespace {

absl::Status Erase(Store& store, size_t number, Fate fate) {
  return store.Change([&](Ledger& ledger) { return ledger.Erase(KeyOf(number), fate); });
}

TEST(CardsTest, TagsAndFatesFollowTheirRecordsThroughAnyChanges) {
  ExpectProperty(20, [] {
    const TempDir folder;
    const auto store = Store::Open({folder.path()}).value();
    std::map<size_t, Card::Tag> live;
    std::map<size_t, Fate> fates;
    for (uint64_t step = 0; step < 60; ++step) {
      const size_t number = Below(8);
      if (Below(3) > 0) {
        live[number] = {Below(2), Below(1000) * 100 + step};
        RC_ASSERT(store
                      ->Put(KeyOf(number), RecordKind::kShader, "", {},
                            {.card = Card{{live[number]}, "name"}})
                      .ok());
      } else {
        const auto fate = static_cast<Fate>(Below(2));
        if (live.erase(number) > 0) fates[number] = fate;
        RC_ASSERT(Erase(*store, number, fate).ok());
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
    for (const auto& [number, fate] : fates)
      RC_ASSERT(store->view().FateOf(KeyOf(number)).value() == fate);
    for (const auto& [number, tag] : live) RC_ASSERT(Erase(*store, number, Fate::kPurged).ok());
    RC_ASSERT(store->Change([](Ledger& ledger) { return ledger.ForgetFatesBeyond(0); }).ok());
    RC_ASSERT(store->usage().totals.bytes == uint64_t{0});
  });
}

TEST(CardsTest, OnlyTheLatestFatesAreKept) {
  const TempDir folder;
  const auto store = Store::Open({folder.path(), 64 << 10}).value();
  for (size_t number = 0; number < 500; ++number) {
    ASSERT_THAT(store->Put(KeyOf(number), RecordKind::kShader, "", {}, {.card = Card()}), IsOk());
    ASSERT_THAT(Erase(*store, number, Fate::kPurged), IsOk());
  }
  EXPECT_EQ(store->view().FateOf(KeyOf(0)).value(), std::nullopt);
  EXPECT_EQ(store->view().FateOf(KeyOf(480)).value(), Fate::kPurged);
  EXPECT_LE(store->usage().totals.bytes, store->LiveBytesAllowed() / 20);
}

}  // namespace
}  // namespace shadercache::testing
