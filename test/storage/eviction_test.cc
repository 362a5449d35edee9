// Which records make room.

#include "storage/store.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

constexpr Asker kEngine{};
constexpr Asker kFarm{.is_farm = true};
constexpr PinId kRelease{1, 1};

// It has room for four records, each named by a letter.
class EvictionTest : public ::testing::Test {
 protected:
  static Digest KeyOf(char name) { return Digest::Of({&name, 1}); }

  absl::Status Put(char name, const Asker& asker) {
    return store_->Put(KeyOf(name), RecordKind::kShader, std::string(190'000, name), {}, {asker});
  }
  void PutAll(std::string_view names, const Asker& asker) {
    for (const char name : names) ASSERT_THAT(Put(name, asker), IsOk());
  }
  void SetPinned(std::string_view names, bool pinned, const PinId& pin = kRelease) {
    for (const char name : names) {
      ASSERT_THAT(store_->Change([&](Ledger& ledger) {
        return ledger.SetPinned(KeyOf(name), pin, pinned).status();
      }),
                  IsOk());
    }
  }
  std::string Kept() const {
    std::string names;
    for (char name = 'a'; name <= 'z'; ++name) {
      if (store_->Get(KeyOf(name)).ok()) names += name;
    }
    return names;
  }
  void Pass(std::chrono::seconds time) {
    ASSERT_THAT(store_->FlushTouches(), IsOk());
    now_ += time.count();
  }

  TempDir folder_;
  std::atomic<uint64_t> now_ = 1'000'000'000;
  const std::unique_ptr<Store> store_ = Store::Open({.directory = folder_.path(),
                                                     .max_bytes = 1'000'000,
                                                     .now = [this] { return now_.load(); }})
                                            .value();
};

TEST_F(EvictionTest, WhatNobodyHasAskedForGoesBeforeWhatIsInUse) {
  PutAll("ab", kEngine);
  PutAll("cd", kFarm);
  store_->Touch(KeyOf('c'), kEngine);
  PutAll("wxyz", kFarm);
  EXPECT_EQ(Kept(), "abcz");
  PutAll("ef", kEngine);
  EXPECT_EQ(Kept(), "bcef");
}

TEST_F(EvictionTest, WhatHasGoneOutOfUseGoesFirstUnlessAFarmStillWantsIt) {
  PutAll("abc", kEngine);
  PutAll("d", kFarm);
  Pass(std::chrono::days(15));
  store_->Touch(KeyOf('a'), kFarm);
  PutAll("yz", kFarm);
  EXPECT_EQ(Kept(), "adyz");
}

TEST_F(EvictionTest, ARecordStaysUntilItsLastPinGoes) {
  SetPinned("a", true);
  PutAll("ab", kFarm);
  SetPinned("b", true);
  SetPinned("b", true, {2, 1});
  PutAll("uvwx", kEngine);
  EXPECT_EQ(Kept(), "abwx");
  SetPinned("ab", false);
  PutAll("yz", kEngine);
  EXPECT_EQ(Kept(), "bxyz");
}

TEST_F(EvictionTest, PinsCannotOverfillIt) {
  SetPinned("abcde", true);
  PutAll("abcd", kFarm);
  EXPECT_THAT(Put('e', kFarm), FailsWith(absl::StatusCode::kResourceExhausted, "pinned"));
  EXPECT_EQ(Kept(), "abcd");
}

TEST_F(EvictionTest, APinnedRecordThatGrowsPastTheCapStays) {
  SetPinned("abcd", true);
  PutAll("abcd", kFarm);
  EXPECT_THAT(store_->Put(KeyOf('a'), RecordKind::kShader, std::string(400'000, 'a'), {}, {}),
              IsOk());
  EXPECT_EQ(Kept(), "abcd");
}

TEST_F(EvictionTest, AnAskCountsHalfAWeekLaterAndAFarmsNotAtAll) {
  PutAll("a", kEngine);
  store_->Touch(KeyOf('a'), kEngine, 7);
  store_->Touch(KeyOf('a'), kFarm, 100);
  Pass(std::chrono::weeks(2));
  EXPECT_DOUBLE_EQ(store_->view().UseOf(KeyOf('a')).value()->HeatAt(now_), 2);
}

TEST(LedgerTest, WhateverWasDoneUndoingItLeavesNoBytes) {
  ExpectProperty(20, [] {
    const TempDir folder;
    const auto store = Store::Open({folder.path()}).value();
    const auto key = [](size_t i) { return Digest::Of(std::to_string(i)); };
    const Store::Blob blob{Digest::Of("blob"), "blob"};
    for (int step = 0; step < 30; ++step) {
      const size_t i = Below(3);
      const auto change = [&](Ledger& ledger) {
        const size_t kind = Below(3);
        if (kind == 0) return ledger.Erase(key(i), Fate::kPurged);
        if (kind == 1) return ledger.SetNote(key(i).hex(), std::string(Below(3), 'x'));
        return ledger.SetPinned(key(i), kRelease, Below(2) == 1).status();
      };
      const absl::Status status =
          Below(2) == 1
              ? store->Change(change)
              : store->Put(key(i), RecordKind::kShader, "value", {&blob, Below(2)},
                           {.asker = {.is_farm = Below(2) == 1}, .copy_of = key(Below(3))});
      RC_ASSERT(status.ok());
    }
    for (size_t i = 0; i < 3; ++i) {
      const absl::Status status = store->Change([&](Ledger& ledger) {
        ledger.SetPinned(key(i), kRelease, false).IgnoreError();
        ledger.SetNote(key(i).hex(), "").IgnoreError();
        return ledger.Erase(key(i), Fate::kPurged);
      });
      RC_ASSERT(status.ok());
    }
    RC_ASSERT(store->usage().totals.bytes == 0U);
    for (const auto line : {Ledger::Line::kAsked, Ledger::Line::kPrewarmed})
      RC_ASSERT(store->view().Front(line, 0, 1)->empty());
  });
}

}  // namespace
}  // namespace shadercache::testing
