#include "server/common/log.h"

#include <nlohmann/json.hpp>

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

class LogFormatTest : public ::testing::Test {
 protected:
  LogFormatTest() { SetUpLog(LogFormat::kText, LogLevel::kInfo); }
  ~LogFormatTest() override { SetUpLog(LogFormat::kText, LogLevel::kInfo); }

  static std::string Logged(LogLevel level, const std::vector<LogField>& fields = {}) {
    ::testing::internal::CaptureStderr();
    Log(level, "an event", fields);
    return ::testing::internal::GetCapturedStderr();
  }
};

TEST_F(LogFormatTest, TextIsLogfmtWithTheTimeInUtc) {
  EXPECT_THAT(Logged(LogLevel::kWarning, {{"count", 3}, {"path", "/a/b.spv"}}),
              ::testing::MatchesRegex("time=[0-9-]{10}T[0-9:]{8}\\.[0-9]{3}Z level=warning "
                                      "msg=\"an event\" count=3 path=/a/b.spv\n"));
}

TEST_F(LogFormatTest, TextQuotesAValueThatCouldPassForOtherFields) {
  for (const auto& [value, written] : {std::pair("", R"("")"),
                                       {"a b", R"("a b")"},
                                       {"a=b", R"("a=b")"},
                                       {"a\nlevel=error \"b\"", R"("a\nlevel=error \"b\"")"},
                                       {"\x1b[2J", R"("\u001b[2J")"}}) {
    EXPECT_THAT(Logged(LogLevel::kInfo, {{"name", value}}),
                ::testing::EndsWith(absl::StrCat(" name=", written, "\n")));
  }
}

TEST_F(LogFormatTest, JsonIsOneObjectALine) {
  SetUpLog(LogFormat::kJson, LogLevel::kInfo);
  const auto line = nlohmann::json::parse(Logged(LogLevel::kError, {{"name", "é\n{}"}}));
  EXPECT_EQ(line["level"], "error");
  EXPECT_EQ(line["msg"], "an event");
  EXPECT_EQ(line["name"], "é\n{}");
}

TEST_F(LogFormatTest, LevelsBelowTheSettingAreDropped) {
  SetUpLog(LogFormat::kText, LogLevel::kWarning);
  EXPECT_EQ(Logged(LogLevel::kInfo), "");
  EXPECT_THAT(Logged(LogLevel::kWarning), HasSubstr("level=warning"));
  EXPECT_THAT(Logged(LogLevel::kError), HasSubstr("level=error"));
}

TEST_F(LogFormatTest, AnyBytesMakeExactlyOneValidLine) {
  ExpectProperty(100, [] {
    const auto format = static_cast<LogFormat>(Below(2));
    SetUpLog(format, LogLevel::kInfo);
    std::string value(Below(40), '\0');
    for (char& byte : value) byte = static_cast<char>(Below(256));
    const std::string line = Logged(LogLevel::kInfo, {{"name", value}});
    RC_ASSERT(line.find_first_of("\r\n") == line.size() - 1);
    RC_ASSERT(format == LogFormat::kText || nlohmann::json::accept(line));
  });
}

TEST(OnceASecondTest, IsDueOnceInEachSecond) {
  OnceASecond limit;
  EXPECT_TRUE(limit.IsDue(100));
  EXPECT_FALSE(limit.IsDue(100));
  EXPECT_TRUE(limit.IsDue(101));
  // A clock that is set back must not silence the log.
  EXPECT_TRUE(limit.IsDue(50));
}

}  // namespace
}  // namespace shadercache::testing
