// A real daemon's replies, changed on their way to the client.

#include <poll.h>

#include <random>
#include <thread>

#include "base/unix_socket.h"
#include "test/support/engine_test.h"

namespace shadercache::testing {
namespace {

class DamagedReplyTest : public EngineTest {
 protected:
  DamagedReplyTest() {
    const sockaddr_un address = UnixAddress(door_);
    if (bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
        listen(listener_.get(), 8) != 0)
      throw std::runtime_error("cannot listen");
  }

  // Passes one connection on to the daemon. At `offset` in what comes back, it flips a bit or hangs
  // up.
  void Relay(size_t offset, bool hangs_up) const {
    const UniqueFd client(accept(listener_.get(), nullptr, nullptr));
    const UniqueFd daemon(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_un address = UnixAddress(folder_ / "socket");
    ASSERT_EQ(connect(daemon.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
              0);
    std::array<pollfd, 2> ends = {{{client.get(), POLLIN}, {daemon.get(), POLLIN}}};
    for (size_t returned = 0; poll(ends.data(), ends.size(), -1) > 0;) {
      const size_t from = ends[0].revents != 0 ? 0 : 1;
      std::array<char, 4096> bytes{};
      const ssize_t size = read(ends[from].fd, bytes.data(), bytes.size());
      if (size <= 0) return;
      const bool is_there = from == 1 && offset >= returned && offset < returned + size;
      if (is_there) bytes[offset - returned] ^= static_cast<char>(1 << offset % 8);
      send(ends[1 - from].fd, bytes.data(), is_there && hangs_up ? offset - returned : size,
           MSG_NOSIGNAL);
      if (is_there && hangs_up) return;
      if (from == 1) returned += size;
    }
  }

  const std::string door_ = folder_ / "door";
  const UniqueFd listener_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

TEST_F(DamagedReplyTest, GivesTheRightShaderOrAnErrorWithAMessage) {
  const std::string right(shc::Bytes(shc::Client(ClientDesc(address_)).Get({}, request_, kAmple)));
  const std::string server = "unix:" + door_;
  std::mt19937 random(1);
  int failures = 0;
  for (int round = 0; round < Rounds(60, 3000); ++round) {
    // Half are aimed at the frames and headers before the shader.
    const size_t offset = random() % (round % 2 == 0 ? 250 : right.size() + 300);
    {
      const std::jthread relay([&] { Relay(offset, /*hangs_up=*/round % 3 == 0); });
      const shc::Result result = shc::Client(ClientDesc(server)).Get({}, request_, 40);
      EXPECT_TRUE(result->status == SHC_OK ? shc::Bytes(result) == right
                                           : result->data == nullptr && *result->message != '\0')
          << offset;
      failures += result->status == SHC_OK ? 0 : 1;
    }
    // The client may have tried again.
    for (pollfd waiting{listener_.get(), POLLIN}; poll(&waiting, 1, 0) > 0;)
      close(accept(listener_.get(), nullptr, nullptr));
  }
  EXPECT_GT(failures, 20);
}

}  // namespace
}  // namespace shadercache::testing
