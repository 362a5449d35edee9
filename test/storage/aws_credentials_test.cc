#include "storage/shared/aws_credentials.h"

#include "storage/shared/bucket_address.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

class AwsCredentialsTest : public ::testing::Test {
 protected:
  static std::string Profile(const std::string& name, const std::string& key) {
    return "[" + name + "]\naws_access_key_id = " + key + "\naws_secret_access_key = s\n";
  }

  absl::StatusOr<AwsCredentials> Read(const std::string& text, const char* profile = "default") {
    return ReadAwsCredentials(WriteFile(home_ / "keys", text), profile);
  }

  absl::StatusOr<AwsCredentials> Find(std::map<std::string, std::string> variables) {
    variables["HOME"] = home_.path();
    const auto address =
        BucketAddress::Parse("s3://art", [&](const char* name) { return variables[name]; });
    if (!address.ok()) return address.status();
    return address->credentials;
  }

  static auto IsRefusedWith(const char* text) {
    return FailsWith(absl::StatusCode::kInvalidArgument, text);
  }

  TempDir home_;
};

TEST_F(AwsCredentialsTest, ReadsTheFileAsPeopleWriteIt) {
  for (const char* text : {
           "[default]\naws_access_key_id=id\naws_secret_access_key=a/b+c=",
           "\xEF\xBB\xBF[default]\r\naws_access_key_id = id\r\naws_secret_access_key = a/b+c=\r\n",
           " [ default ] ; main\n\tAWS_ACCESS_KEY_ID\t=\tid \n\n aws_secret_access_key = a/b+c=\n",
           "[default]#\naws_access_key_id = id # new\n;aws_access_key_id = old\nregion = x\n"
           "aws_secret_access_key = a/b+c= ; secret\n",
           "[default]\naws_access_key_id = old\naws_secret_access_key = a/b+c=\n[other]\n"
           "aws_session_token = t\n[default]\naws_access_key_id = id\n",
       })
    EXPECT_EQ(Read(text).value(), (AwsCredentials{"id", "a/b+c="})) << text;
}

TEST_F(AwsCredentialsTest, ACommentSignInsideAValueIsPartOfIt) {
  EXPECT_EQ(Read(Profile("default", "a#b;c")).value().access_key, "a#b;c");
}

TEST_F(AwsCredentialsTest, AProfileInheritsNothingFromTheDefault) {
  const std::string text = Profile("default", "a") + "aws_session_token = t\n" + Profile("ci", "b");
  EXPECT_EQ(Read(text).value(), (AwsCredentials{"a", "s", "t"}));
  EXPECT_EQ(Read(text, "ci").value(), (AwsCredentials{"b", "s"}));
  EXPECT_THAT(Read(text, "CI"), IsRefusedWith("in [CI]"));
}

TEST_F(AwsCredentialsTest, UnusableKeysAreRefusedWithoutBeingRepeated) {
  EXPECT_THAT(Read("[default]\naws_access_key_id = id"), IsRefusedWith("aws_secret_access_key"));
  for (const char* key : {"\"hunter2\"", "hunter2 x", "hunter2\xC2\xA0"}) {
    const absl::Status status = Read(Profile("default", key)).status();
    EXPECT_THAT(status, IsRefusedWith("no quotes or spaces"));
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hunter2")));
  }
}

TEST_F(AwsCredentialsTest, VariablesChooseTheFileAndTheProfile) {
  EXPECT_THAT(Find({}), IsRefusedWith(".aws/credentials: No such file"));
  WriteFile(home_ / ".aws/credentials", Profile("default", "usual") + Profile("ci", "ci"));
  WriteFile(home_ / "other", Profile("default", "other"));
  EXPECT_EQ(Find({}).value().access_key, "usual");
  EXPECT_EQ(Find({{"AWS_PROFILE", "ci"}}).value().access_key, "ci");
  EXPECT_EQ(Find({{"AWS_SHARED_CREDENTIALS_FILE", "~/other"}}).value().access_key, "other");
  EXPECT_THAT(Find({{"AWS_PROFILE", "absent"}}), IsRefusedWith("in [absent]"));
}

TEST_F(AwsCredentialsTest, KeysInTheEnvironmentWinAndAreNeverMixedWithTheFiles) {
  WriteFile(home_ / ".aws/credentials", Profile("default", "file") + "aws_session_token = t\n");
  EXPECT_EQ(
      Find({{"AWS_ACCESS_KEY_ID", "a"}, {"AWS_SECRET_ACCESS_KEY", "b"}, {"AWS_PROFILE", "default"}})
          .value(),
      (AwsCredentials{"a", "b"}));
  EXPECT_THAT(Find({{"AWS_ACCESS_KEY_ID", "a"}}), IsRefusedWith("only one is set"));
}

}  // namespace
}  // namespace shadercache::testing
