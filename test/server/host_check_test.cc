#include "server/access/host_check.h"

#include <unistd.h>

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

bool AnswersTo(const std::string& header, const std::vector<std::string>& allowed = {}) {
  return CheckHostHeader(header, allowed).ok();
}

// No web site can point these elsewhere.
TEST(HostCheckTest, AnswersToAddressesAndLocalhost) {
  for (const char* header : {"127.0.0.1", "127.0.0.1:7471", "192.0.2.7:80", "[::1]", "[::1]:7471",
                             "localhost", "LocalHost:7471", "localhost.:7471"})
    EXPECT_TRUE(AnswersTo(header)) << header;
}

TEST(HostCheckTest, AnswersAClientThatSendsNoHeader) { EXPECT_TRUE(AnswersTo("")); }

TEST(HostCheckTest, AnswersToTheMachinesOwnName) {
  std::array<char, 256> buffer{};
  ASSERT_EQ(gethostname(buffer.data(), buffer.size() - 1), 0);
  const std::string name = buffer.data();
  const std::string short_name = name.substr(0, name.find('.'));
  EXPECT_TRUE(AnswersTo(name + ":7471"));
  EXPECT_TRUE(AnswersTo(short_name));
  EXPECT_TRUE(AnswersTo(short_name + ".local:7471"));
  EXPECT_FALSE(AnswersTo("not-" + name));
}

TEST(HostCheckTest, RefusesOtherNamesAndSaysWhatToSet) {
  for (const char* header : {"other.example", "other.example:7471", "localhost.other.example",
                             "127.0.0.1.other.example", "."}) {
    EXPECT_THAT(CheckHostHeader(header, {}),
                FailsWith(absl::StatusCode::kPermissionDenied, "--http-host"))
        << header;
  }
}

TEST(HostCheckTest, AnAllowedNameMatchesWholeOnAnyPortAndInAnyCase) {
  const std::vector<std::string> allowed = {"daemon1", "Cache.Studio.example."};
  for (const char* header : {"daemon1:7471", "cache.studio.example", "CACHE.studio.example.:443"})
    EXPECT_TRUE(AnswersTo(header, allowed)) << header;
  for (const char* header : {"daemon10", "daemon1.other.example", "www.cache.studio.example"})
    EXPECT_FALSE(AnswersTo(header, allowed)) << header;
}

}  // namespace
}  // namespace shadercache::testing
