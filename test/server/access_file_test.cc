#include "server/access/access_file.h"

#include <absl/strings/str_cat.h>

#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

class AccessFileTest : public ::testing::Test {
 protected:
  static absl::StatusOr<AccessList> Parse(const std::string& text) {
    return ParseAccessFile(text, "access.toml");
  }
  // The first three lines of an entry for the token "secret".
  static std::string TokenEntry() {
    return "[[token]]\nname = \"ci\"\nsha256 = \"" + Digest::Of("secret").hex() + "\"\n";
  }
  static auto IsRefusedWith(const char* text) {
    return FailsWith(absl::StatusCode::kInvalidArgument, text);
  }

  TempDir folder_;
  const std::string path_ = folder_ / "access.toml";
};

TEST_F(AccessFileTest, ListsTokensByHashAndCertificatesByName) {
  const AccessList list = Parse(TokenEntry() + R"(
    roles = ["compile", "publish"]
    projects = ["game", "tools"]

    [[certificate]]
    name = "builder"
    roles = "read"
  )")
                              .value();
  const Grant& token = *list.tokens.at(Digest::Of("secret"));
  EXPECT_EQ(token.name, "ci");
  EXPECT_TRUE(token.Has(Role::kCompile) && token.Has(Role::kPublish));
  EXPECT_FALSE(token.Has(Role::kAdmin));
  EXPECT_THAT(token.projects, ElementsAre("game", "tools"));
  const Grant& certificate = *list.certificates.at("builder");
  EXPECT_TRUE(certificate.Has(Role::kRead));
  EXPECT_FALSE(certificate.Has(Role::kCompile));
  EXPECT_THAT(certificate.projects, ElementsAre());
}

TEST_F(AccessFileTest, AnEmptyFileListsNobody) {
  const AccessList list = Parse("# Nobody yet.\n").value();
  EXPECT_TRUE(list.tokens.empty() && list.certificates.empty());
}

TEST_F(AccessFileTest, MayBeSavedOnWindows) {
  const auto list = Parse("\xEF\xBB\xBF[[certificate]]\r\nname = \"a\"\r\nroles = \"read\"\r\n");
  EXPECT_TRUE(list.value().certificates.contains("a"));
}

// Ignoring any of these would give the token every project.
TEST_F(AccessFileTest, AMistakeInTheProjectsIsRefused) {
  const std::string entry = TokenEntry() + "roles = \"read\"\n";
  EXPECT_THAT(Parse(entry + "project = \"a\""), IsRefusedWith(":5: there is no key named project"));
  for (const char* value : {"[]", "\"\"", "[\"a\", \"\"]", "7", "[true]"})
    EXPECT_THAT(Parse(entry + "projects = " + value), IsRefusedWith(":5: projects must")) << value;
}

TEST_F(AccessFileTest, EachErrorNamesItsLine) {
  EXPECT_THAT(Parse(TokenEntry()), IsRefusedWith("access.toml:1: this needs roles"));
  EXPECT_THAT(Parse(TokenEntry() + "roles = [\"root\"]"), IsRefusedWith(":4: roles are"));
  EXPECT_THAT(Parse("\n[[token]]\nroles = \"read\""), IsRefusedWith(":2: this needs a name"));
  EXPECT_THAT(Parse("[[token]]\nname = \"a\"\nroles = \"read\"\nsha256 = \"12\""),
              IsRefusedWith(":1: this needs a sha256"));
  EXPECT_THAT(Parse("[[certificate]]\nsha256 = \"12\""), IsRefusedWith(":2: there is no key"));
  EXPECT_THAT(Parse("[token]"), IsRefusedWith(":1: each must start with [[token]]"));
  EXPECT_THAT(Parse("[[tokens]]"), IsRefusedWith(":1: there is no key named tokens"));
  EXPECT_THAT(Parse("\n\nname ="), IsRefusedWith(":3: "));
}

TEST_F(AccessFileTest, ATokenListedTwiceIsRefused) {
  EXPECT_THAT(Parse(TokenEntry() + "roles = \"read\"\n" + TokenEntry() + "roles = \"admin\"\n"),
              IsRefusedWith(":5: this one is listed twice"));
}

TEST_F(AccessFileTest, NoErrorRepeatsATokenThatWasPastedInTheWrongPlace) {
  const std::string token = "shc_" + std::string(64, 'a');
  for (const std::string& text :
       {token, token + " = 1", absl::StrCat("[", token, "]\n[", token, "]"),
        TokenEntry() + token + " = 1", TokenEntry() + "roles = \"" + token + "\"",
        "[[token]]\nname = \"a\"\nroles = \"read\"\nsha256 = \"" + token + "\""}) {
    const absl::Status status = Parse(text).status();
    EXPECT_THAT(status, Not(IsOk())) << text;
    EXPECT_THAT(status.ToString(), Not(HasSubstr("aaaa"))) << text;
  }
}

TEST_F(AccessFileTest, IssuingATokenStoresOnlyItsHashAndKeepsTheRest) {
  WriteFile(path_, "# Ask Ada before editing. This line has no end.");
  const Grant grant{.name = "ci", .roles = 1};
  const std::string first = IssueToken(path_, grant).value();
  const std::string second = IssueToken(path_, grant).value();
  EXPECT_NE(first, second);
  EXPECT_THAT(ReadFile(path_), HasSubstr("Ask Ada"));
  EXPECT_THAT(ReadFile(path_), Not(HasSubstr(first.substr(4))));
  const AccessList list = Parse(ReadFile(path_)).value();
  EXPECT_TRUE(list.tokens.contains(Digest::Of(first)) && list.tokens.contains(Digest::Of(second)));
}

TEST_F(AccessFileTest, NoTokenIsIssuedIntoABrokenFile) {
  WriteFile(path_, "[[token]");
  EXPECT_THAT(IssueToken(path_, {.name = "ci", .roles = 1}), IsRefusedWith("access.toml:1"));
  EXPECT_EQ(ReadFile(path_), "[[token]");
}

TEST_F(AccessFileTest, AnIssuedGrantReadsBackWhateverItsNamesHold) {
  const auto any_name = [] {
    const std::array pieces = {"a", " ", "\"", "'", "\\", "\n", "#", "[[token]]", "é", "\t"};
    std::string name;
    for (size_t left = 1 + Below(5); left > 0; --left) name += pieces[Below(pieces.size())];
    return name;
  };
  ExpectProperty(60, [&] {
    Grant issued{.name = any_name(), .roles = 1 + Below(15)};
    for (size_t left = Below(3); left > 0; --left) issued.projects.push_back(any_name());
    const std::string token = IssueToken(WriteFile(path_, ""), issued).value();
    const AccessList list = Parse(ReadFile(path_)).value();
    const Grant& read = *list.tokens.at(Digest::Of(token));
    RC_ASSERT(list.tokens.size() == 1U);
    RC_ASSERT(read.name == issued.name && read.roles == issued.roles);
    RC_ASSERT(read.projects == issued.projects);
  });
}

}  // namespace
}  // namespace shadercache::testing
