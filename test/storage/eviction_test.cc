// Which records make room.

#include <absl/container/flat_hash_set.h>

#include "storage/store.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

constexpr Requester kEngine{};
constexpr Requester kFarm{.is_farm = true};

// It has room for four records, each named by a letter.
class EvictionTest : public ::testing::Test {
 protected:
  static Digest KeyOf(char name) { return Digest::Of({&name, 1}); }

  absl::Status Put(char name, const Requester& requester) {
    return store_->Put(KeyOf(name), RecordKind::kShader, std::string(190'000, name), {},
                       {requester});
  }
  void PutAll(std::string_view names, const Requester& requester) {
    for (const char name : names) ASSERT_THAT(Put(name, requester), IsOk());
  }
  void SetPinned(std::string_view names) {
    pinned_.clear();
    for (const char name : names) pinned_.insert(KeyOf(name));
    ASSERT_THAT(store_->RequeueUnpinned(), IsOk());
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
  absl::flat_hash_set<Digest> pinned_;
  std::vector<Digest> evicted_;
  std::atomic<uint64_t> now_ = 1'000'000'000;
  const std::unique_ptr<Store> store_ =
      Store::Open({.directory = folder_.path(),
                   .max_bytes = 1'000'000,
                   .is_pinned = [this](const Digest& key) { return pinned_.contains(key); },
                   .on_eviction = [this](const Digest& key) { evicted_.push_back(key); },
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
  EXPECT_THAT(evicted_, ElementsAre(KeyOf('b'), KeyOf('c')));
}

TEST_F(EvictionTest, ARecordStaysUntilItsPinGoes) {
  SetPinned("a");
  PutAll("ab", kFarm);
  SetPinned("ab");
  PutAll("uvwx", kEngine);
  EXPECT_EQ(Kept(), "abwx");
  SetPinned("b");
  PutAll("yz", kEngine);
  EXPECT_EQ(Kept(), "bxyz");
}

TEST_F(EvictionTest, PinsCannotOverfillIt) {
  SetPinned("abcde");
  PutAll("abcd", kFarm);
  EXPECT_THAT(Put('e', kFarm), FailsWith(absl::StatusCode::kResourceExhausted, "pinned"));
  EXPECT_EQ(Kept(), "abcd");
}

TEST_F(EvictionTest, APinnedRecordThatGrowsPastTheCapStays) {
  SetPinned("abcd");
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
  EXPECT_DOUBLE_EQ(store_->view().StatsOf(KeyOf('a')).value()->HeatAt(now_), 2);
}

TEST(TransactionTest, WhateverWasDoneUndoingItLeavesNoBytes) {
  ExpectProperty(20, [] {
    const TempDir folder;
    const auto store = Store::Open({folder.path()}).value();
    const auto key = [](size_t i) { return Digest::Of(std::to_string(i)); };
    const Store::Blob blob{Digest::Of("blob"), "blob"};
    for (int step = 0; step < 30; ++step) {
      const size_t i = Below(3);
      const auto change = [&](Transaction& transaction) {
        const size_t kind = Below(3);
        if (kind == 0) return transaction.Erase(key(i), {});
        if (kind == 1) return transaction.SetMetadata(key(i).hex(), std::string(Below(3), 'x'));
        return transaction.Park(key(i));
      };
      const absl::Status status =
          Below(2) == 1 ? store->Change(change)
                        : store->Put(key(i), RecordKind::kShader, "value", {&blob, Below(2)},
                                     {.requester = {.is_farm = Below(2) == 1},
                                      .target = key(Below(3)),
                                      .marks = {kMarks[Below(2)]}});
      RC_ASSERT(status.ok());
    }
    for (size_t i = 0; i < 3; ++i) {
      const absl::Status status = store->Change([&](Transaction& transaction) {
        transaction.SetMetadata(key(i).hex(), "").IgnoreError();
        return transaction.Erase(key(i), {});
      });
      RC_ASSERT(status.ok());
    }
    RC_ASSERT(store->usage().totals.bytes == 0U);
    for (const auto queue : {Transaction::Queue::kUsed, Transaction::Queue::kPrewarmed})
      RC_ASSERT(store->view().Front(queue, 0, 1)->empty());
  });
}

}  // namespace
}  // namespace shadercache::testing
