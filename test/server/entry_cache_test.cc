#include "server/cache/entry_cache.h"

#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "proto/size_limits.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

void SetCandidate(const std::string& code, internal::Compiled& compiled) {
  *compiled.mutable_entry()->mutable_candidate()->mutable_digest() = DigestProtoOf(code);
  compiled.set_candidate(code);
}

internal::Compiled OptimisedTo(const std::string& code) {
  internal::Compiled compiled;
  *compiled.mutable_entry()->mutable_input() = DigestProtoOf("reference");
  *compiled.mutable_entry()->mutable_reference()->mutable_digest() = DigestProtoOf("reference");
  compiled.set_reference("reference");
  SetCandidate(code, compiled);
  return compiled;
}

internal::Compiled FoundWrong(const std::string& code) {
  internal::Compiled compiled = OptimisedTo(code);
  RejectCandidate("it differs", compiled);
  return compiled;
}

internal::Compiled Proved(const std::string& code) {
  internal::Compiled compiled = OptimisedTo(code);
  compiled.mutable_entry()->set_made_with_prover(true);
  compiled.mutable_entry()->mutable_report()->mutable_proof()->set_outcome(
      v1::PROOF_OUTCOME_PROVED);
  return compiled;
}

internal::Compiled SmokeTested(const std::string& code, v1::Outcome outcome) {
  internal::Compiled compiled = Proved(code);
  v1::Check check;
  check.set_kind(v1::CHECK_KIND_SMOKE_TEST);
  check.set_outcome(outcome);
  RecordCheck(check, compiled);
  return compiled;
}

class EntryCacheTest : public ::testing::Test {
 protected:
  void Keep(const char* key, internal::Compiled compiled) {
    cache_->Vet(compiled);
    cache_->Put(Digest::Of(key), compiled, "reference", {});
  }
  bool PassesVetting(const std::string& code) const {
    internal::Compiled compiled = OptimisedTo(code);
    cache_->Vet(compiled);
    return compiled.entry().has_candidate();
  }

  absl::Status SmokeTest(const char* key, const std::string& code, v1::Outcome outcome) {
    return cache_->Amend(Digest::Of(key), Proved(code).entry(), SmokeTested(code, outcome));
  }

  const TempDir folder_;
  const std::unique_ptr<EntryCache> cache_ = EntryCache::Open({folder_ / "store"}, kMiB).value();
};

TEST_F(EntryCacheTest, AFindingCountsThoughWhatWasSalvagedIsBanned) {
  Keep("one", FoundWrong("salvaged"));
  ASSERT_TRUE(PassesVetting("first try"));
  internal::Compiled compiled = FoundWrong("first try");
  SetCandidate("salvaged", compiled);
  Keep("other", compiled);
  EXPECT_FALSE(PassesVetting("first try"));
  EXPECT_FALSE(cache_->Peek(Digest::Of("other")).value().has_candidate());
}

TEST_F(EntryCacheTest, ALargeArtifactThatWasFoundWrongCannotBeDownloaded) {
  const std::string large(kMaxInlineBytes + 1, 'x');
  Keep("one", OptimisedTo(large));
  ASSERT_NE(cache_->FindBlob(Digest::Of(large)), nullptr);
  Keep("one", FoundWrong(large));
  EXPECT_EQ(cache_->FindBlob(Digest::Of(large)), nullptr);
}

TEST_F(EntryCacheTest, ASmokeTestThatPassesIsNoUseAndInvalidatesNothing) {
  Keep("one", Proved("code"));
  cache_->Put(Digest::Of("farm's"), Proved("more"), "reference", {.is_farm = true});
  Keep("other", Proved("other code"));
  const std::vector<Digest> order = cache_->KeysByLastUse();
  EXPECT_EQ(cache_->store().totals().flagged, 3);
  ASSERT_THAT(SmokeTest("one", "code", v1::OUTCOME_VERIFIED), IsOk());
  ASSERT_THAT(SmokeTest("farm's", "more", v1::OUTCOME_VERIFIED), IsOk());
  EXPECT_EQ(cache_->KeysByLastUse(), order);
  EXPECT_EQ(cache_->invalidation_head(), 0);
  EXPECT_EQ(cache_->store().totals().flagged, 1);
  EXPECT_TRUE(cache_->HasBlob(Digest::Of("code")));
  const CachedEntry in_memory = cache_->Find(Digest::Of("one"), EntryCache::Reach::kMemory);
  ASSERT_NE(in_memory, nullptr);
  EXPECT_EQ(in_memory->entry().report().checks_size(), 1);
  EXPECT_EQ(cache_->Find(Digest::Of("farm's"), EntryCache::Reach::kMemory), nullptr);
}

TEST_F(EntryCacheTest, ASmokeTestRevivesNoPurgedEntryButItsBanHolds) {
  Keep("one", Proved("code"));
  const std::pair<Digest, internal::Entry> purged{Digest::Of("one"), Proved("code").entry()};
  ASSERT_THAT(cache_->Purge({&purged, 1}, /*were_named=*/true), IsOk());
  EXPECT_EQ(cache_->store().totals().flagged, 0);
  for (const v1::Outcome outcome : {v1::OUTCOME_VERIFIED, v1::OUTCOME_DIFFERENT}) {
    EXPECT_THAT(SmokeTest("one", "code", outcome), FailsWith(absl::StatusCode::kNotFound, ""));
    EXPECT_EQ(cache_->Find(Digest::Of("one")), nullptr);
  }
  EXPECT_FALSE(PassesVetting("code"));
  cache_->RetryWithdrawals();
  EXPECT_EQ(ListWithdrawals(cache_->store().view()).value().size(), 1);
}

TEST_F(EntryCacheTest, ASmokeTestOfAnEntryThatWasReplacedIsDropped) {
  Keep("one", Proved("newer"));
  EXPECT_THAT(SmokeTest("one", "older", v1::OUTCOME_VERIFIED),
              FailsWith(absl::StatusCode::kAborted, ""));
  EXPECT_EQ(NameOf(cache_->Find(Digest::Of("one"))->entry().candidate().digest()),
            Digest::Of("newer"));
  EXPECT_EQ(cache_->store().totals().flagged, 1);
}

}  // namespace
}  // namespace shadercache::testing
