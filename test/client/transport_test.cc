#include "client/net/transport.h"

#include "client/net/system.h"
#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

// A free port of loopback.
struct Port {
  Port() {
    sockaddr_in own{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(own);
    if (bind(socket.handle(), reinterpret_cast<sockaddr*>(&own), size) != 0 ||
        getsockname(socket.handle(), reinterpret_cast<sockaddr*>(&own), &size) != 0)
      throw std::runtime_error("cannot bind");
    address.assign(reinterpret_cast<const char*>(&own), size);
  }

  Socket socket{OpenSocket(AF_INET)};
  SocketAddress address;
};

class TransportTest : public ::testing::Test {
 protected:
  TransportTest() {
    listen(open_.socket.handle(), 8);
    // Linux ignores a SYN while the queue is full.
    listen(silent_.socket.handle(), 0);
    queued_.emplace(Socket::Connect(silent_.address).value());
  }

  static absl::Status Connect(const std::vector<SocketAddress>& addresses,
                              std::chrono::milliseconds timeout) {
    std::promise<absl::StatusOr<std::vector<SocketAddress>>> resolved;
    resolved.set_value(addresses);
    Transport transport(resolved.get_future(), nullptr, "", timeout);
    for (const Deadline deadline = Now() + std::chrono::minutes(1); Now() < deadline;) {
      if (const absl::StatusOr<bool> done = transport.Connect(); done.value_or(true))
        return done.status();
      PollItem item = transport.poll_item();
      Poll({&item, 1}, std::min(deadline, transport.wake_time()));
    }
    return absl::DeadlineExceededError("it is still connecting");
  }

  const Port open_;
  const Port silent_;
  const Port closed_;
  std::optional<Socket> queued_;
};

TEST_F(TransportTest, AnAddressThatIsSilentOrClosedDoesNotHoldUpTheNext) {
  EXPECT_THAT(Connect({silent_.address, closed_.address, silent_.address, open_.address},
                      std::chrono::hours(1)),
              IsOk());
}

TEST_F(TransportTest, FailsOnceEveryAddressHas) {
  const std::chrono::milliseconds timeout(400);
  EXPECT_THAT(Connect({silent_.address, closed_.address, silent_.address}, timeout),
              FailsWith(absl::StatusCode::kUnavailable, "no answer"));
  EXPECT_THAT(Connect({closed_.address, closed_.address}, timeout),
              FailsWith(absl::StatusCode::kUnavailable, "refused"));
}

}  // namespace
}  // namespace shadercache::testing
