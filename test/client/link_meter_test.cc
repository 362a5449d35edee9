#include "client/net/link_meter.h"
#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

class LinkMeterTest : public ::testing::Test {
 protected:
  // A megabyte, of which each byte keeps the client waiting that long.
  void Receive(double nanoseconds_a_byte) {
    for (int i = 0; i < 16; ++i) {
      const std::chrono::nanoseconds waited(static_cast<int64_t>(nanoseconds_a_byte * (64 << 10)));
      meter_.CountWait(waited);
      meter_.CountBytes(64 << 10, now_ += waited);
    }
  }

  LinkMeter meter_;
  Deadline now_ = Now();
};

TEST_F(LinkMeterTest, ATunnelOnLoopbackIsFoundSlowAndStaysSoOnceCompressed) {
  meter_.Start(/*is_on_this_machine=*/true, now_);
  EXPECT_FALSE(meter_.is_slow());
  Receive(8);
  EXPECT_TRUE(meter_.is_slow());
  Receive(0);
  EXPECT_TRUE(meter_.is_slow());
  now_ += std::chrono::minutes(1);
  Receive(0);
  EXPECT_FALSE(meter_.is_slow());
}

TEST_F(LinkMeterTest, AFastNetworkIsFoundFast) {
  meter_.Start(/*is_on_this_machine=*/false, now_);
  EXPECT_TRUE(meter_.is_slow());
  now_ += std::chrono::seconds(2);
  Receive(0.8);
  EXPECT_FALSE(meter_.is_slow());
}

TEST_F(LinkMeterTest, OneStallIsNoSlowLink) {
  meter_.Start(/*is_on_this_machine=*/true, now_);
  meter_.CountWait(std::chrono::seconds(1));
  Receive(0);
  EXPECT_FALSE(meter_.is_slow());
}

}  // namespace
}  // namespace shadercache::testing
