// The log callback. The allocator needs the installed library, so a C program tests that.

#include <mutex>

#include "test/support/engine_test.h"

namespace shadercache::testing {
namespace {

using ::testing::Pair;

class LogCallbackTest : public EngineTest {
 protected:
  using Lines = std::vector<std::pair<shc_log_level, std::string>>;

  LogCallbackTest() {
    const shc_log keep = [](void* user, shc_log_level level, const char* message) {
      static_cast<Lines*>(user)->emplace_back(level, message);
    };
    shc_set_log(keep, &lines_);
  }
  ~LogCallbackTest() override { shc_set_log(nullptr, nullptr); }

  Lines lines_;
};

TEST_F(LogCallbackTest, HearsOnceOfAnOutageAndOfItsEnd) {
  shc_client_desc desc = ClientDesc(address_);
  desc.patience_ms = 200;
  const shc::Client client(desc);
  client.Get({}, request_, kAmple);
  daemon_.Stop(SIGKILL);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(client.Get({}, request_, kAmple)->status, SHC_UNAVAILABLE);
  daemon_.Start(Flags());
  EXPECT_EQ(client.Get({}, request_, kAmple)->status, SHC_OK);
  const auto connected = Pair(SHC_LOG_INFO, "connected to the daemon at " + address_);
  EXPECT_THAT(lines_,
              ElementsAre(connected, Pair(SHC_LOG_WARNING, HasSubstr("cannot reach")), connected));

  shc_set_log(nullptr, nullptr);
  shc::Client(desc).Get({}, request_, kAmple);
  EXPECT_EQ(lines_.size(), 3);
}

TEST_F(LogCallbackTest, HearsOnceOfALocalCacheThatCannotBeUsed) {
  std::vector<std::string> folders = {WriteFile(folder_ / "a file", "") + "/unusable"};
#ifdef _WIN32
  folders.insert(folders.end(), {R"(Q:\unusable)", R"("C:\unusable")"});
#endif
  for (const std::string& folder : folders) {
    lines_.clear();
    {
      const shc::Client client(ClientDesc(address_, folder.c_str()));
      for (int i = 0; i < 2; ++i) EXPECT_EQ(client.Get({}, request_, kAmple)->status, SHC_OK);
    }
    EXPECT_THAT(lines_, ElementsAre(Pair(SHC_LOG_INFO, HasSubstr("connected")),
                                    Pair(SHC_LOG_WARNING, ::testing::ContainsRegex(
                                                              "unusable\"? cannot be used: ..."))))
        << folder;
  }
}

}  // namespace
}  // namespace shadercache::testing
