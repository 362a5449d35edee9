#include "server/access/authenticator.h"

#include <absl/strings/escaping.h>

#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

class AuthenticatorTest : public ::testing::Test {
 protected:
  static std::string Listing(const std::string& name, const std::string& token) {
    return "[[token]]\nname = \"" + name + "\"\nroles = \"read\"\nsha256 = \"" +
           Digest::Of(token).hex() + "\"\n";
  }

  // By a rename, since the authenticator's own thread may read the file at any moment.
  absl::Status Replace(const std::string& text) {
    fs::rename(WriteFile(folder_ / "new.toml", text), path_);
    return authenticator_->Reload();
  }

  // The caller's name, or why it is refused.
  std::string Who(const CallerCredentials& credentials) const {
    const auto grant = authenticator_->Identify(credentials);
    if (grant.ok()) return (*grant)->name;
    EXPECT_EQ(grant.status().code(), absl::StatusCode::kUnauthenticated);
    return std::string(grant.status().message());
  }

  TempDir folder_;
  const std::string path_ = WriteFile(
      folder_ / "access.toml",
      Listing("ada", "t1") + "[[certificate]]\nname = \"builder\"\nroles = \"compile\"\n");
  const std::unique_ptr<Authenticator> authenticator_ = Authenticator::Open(path_).value();
};

TEST_F(AuthenticatorTest, WithNoFileEverybodyMayDoEverything) {
  const auto open = Authenticator::Open("").value();
  EXPECT_TRUE(open->is_open_to_all());
  const auto grant = open->Identify({.authorization = "Bearer stale"}).value();
  EXPECT_THAT(grant->Require(Role::kAdmin), IsOk());
  EXPECT_THAT(grant->RequireAllProjects(), IsOk());
}

TEST_F(AuthenticatorTest, DoesNotOpenOnAMissingOrBrokenFile) {
  EXPECT_THAT(Authenticator::Open(folder_ / "absent"),
              FailsWith(absl::StatusCode::kNotFound, "No such file"));
  EXPECT_THAT(Authenticator::Open(WriteFile(folder_ / "broken", "[")),
              FailsWith(absl::StatusCode::kInvalidArgument, "broken:1"));
}

TEST_F(AuthenticatorTest, TakesABearerTokenInAnyCaseAndSpacing) {
  for (const char* header : {"Bearer t1", "bearer t1", "BEARER   t1 "})
    EXPECT_EQ(Who({header}), "ada") << header;
}

TEST_F(AuthenticatorTest, TakesTheTokenAsABrowsersPassword) {
  EXPECT_EQ(Who({"Basic " + absl::Base64Escape("anybody:t1")}), "ada");
  EXPECT_EQ(Who({"Basic " + absl::Base64Escape(":t1")}), "ada");
  EXPECT_THAT(Who({"Basic " + absl::Base64Escape("t1:")}), HasSubstr("does not know"));
}

TEST_F(AuthenticatorTest, RefusesEveryOtherHeader) {
  for (const char* header : {"t1", "Bearer", "Bearer t", "Bearer T1", "Token t1", "Basic t1!"})
    EXPECT_THAT(Who({header}), HasSubstr("does not know that token")) << header;
  EXPECT_THAT(Who({"Bearer " + Digest::Of("t1").hex()}), HasSubstr("does not know that token"));
  EXPECT_THAT(Who({}), HasSubstr("needs a token or a client certificate"));
}

// A script that hashes an unset variable lists this hash.
TEST_F(AuthenticatorTest, TheHashOfAnEmptyTokenLetsNobodyIn) {
  ASSERT_THAT(Replace(Listing("accident", "")), IsOk());
  for (const char* header : {"", "Bearer ", "nonsense"}) EXPECT_NE(Who({header}), "accident");
}

TEST_F(AuthenticatorTest, ACertificateCountsOnlyIfItIsListedAndNoTokenIsSent) {
  EXPECT_EQ(Who({.certificate = "builder"}), "builder");
  EXPECT_THAT(Who({.certificate = "ada"}), HasSubstr("does not list a certificate named ada"));
  EXPECT_EQ(Who({"Bearer t1", "builder"}), "ada");
  EXPECT_THAT(Who({"Bearer wrong", "builder"}), HasSubstr("does not know that token"));
}

TEST_F(AuthenticatorTest, AReloadAddsAndWithdrawsTokens) {
  ASSERT_THAT(Replace(Listing("bob", "t2")), IsOk());
  EXPECT_EQ(Who({"Bearer t2"}), "bob");
  EXPECT_THAT(Who({"Bearer t1"}), HasSubstr("does not know"));
}

TEST_F(AuthenticatorTest, AnEmptiedFileLetsNobodyIn) {
  ASSERT_THAT(Replace(""), IsOk());
  EXPECT_FALSE(authenticator_->is_open_to_all());
  EXPECT_THAT(Who({"Bearer t1"}), HasSubstr("does not know"));
}

TEST_F(AuthenticatorTest, ABrokenOrMissingFileLeavesTheLastValidOneInForce) {
  const std::string valid = ReadFile(path_);
  EXPECT_THAT(Replace(Listing("bob", "t2") + "oops"), Not(IsOk()));
  EXPECT_THAT(authenticator_->error(), HasSubstr("access.toml:5"));
  EXPECT_EQ(Who({"Bearer t1"}), "ada");
  EXPECT_THAT(Who({"Bearer t2"}), HasSubstr("does not know"));

  fs::remove(path_);
  EXPECT_THAT(authenticator_->Reload(), Not(IsOk()));
  EXPECT_THAT(authenticator_->error(), HasSubstr("No such file"));
  EXPECT_EQ(Who({"Bearer t1"}), "ada");

  EXPECT_THAT(Replace(valid), IsOk());
  EXPECT_EQ(authenticator_->error(), "");
}

TEST_F(AuthenticatorTest, CountsOnlyRefusalsOfAccess) {
  for (const absl::Status& status :
       {absl::UnauthenticatedError("who"), absl::PermissionDeniedError("no"),
        absl::NotFoundError("miss"), absl::OkStatus()})
    authenticator_->NoteRefusal(status, "peer");
  EXPECT_EQ(authenticator_->refusals(), 2);
}

}  // namespace
}  // namespace shadercache::testing
