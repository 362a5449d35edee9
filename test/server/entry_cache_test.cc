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

}  // namespace
}  // namespace shadercache::testing
