// A real daemon's replies, changed or slowed on their way to the client.

#include <poll.h>

#include <atomic>
#include <functional>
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

  // Passes one connection on to the daemon. `on_reply` may change each piece that comes back, and
  // returns whether to go on after it.
  void Relay(const std::function<bool(std::string& piece)>& on_reply) const {
    const UniqueFd client(accept(listener_.get(), nullptr, nullptr));
    const UniqueFd daemon(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_un address = UnixAddress(folder_ / "socket");
    ASSERT_EQ(connect(daemon.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
              0);
    std::array<pollfd, 2> ends = {{{client.get(), POLLIN}, {daemon.get(), POLLIN}}};
    for (bool goes_on = true; goes_on && poll(ends.data(), ends.size(), -1) > 0;) {
      const size_t from = ends[0].revents != 0 ? 0 : 1;
      std::string piece(4096, '\0');
      const ssize_t size = read(ends[from].fd, piece.data(), piece.size());
      if (size <= 0) return;
      piece.resize(size);
      goes_on = from == 0 || on_reply(piece);
      send(ends[1 - from].fd, piece.data(), piece.size(), MSG_NOSIGNAL);
    }
  }

  // At `offset` in what comes back, it flips a bit or hangs up.
  void RelayWithDamage(size_t offset, bool hangs_up) const {
    size_t returned = 0;
    Relay([&](std::string& piece) {
      const size_t start = std::exchange(returned, returned + piece.size());
      if (offset < start || offset >= returned) return true;
      piece[offset - start] ^= static_cast<char>(1 << offset % 8);
      if (hangs_up) piece.resize(offset - start);
      return !hangs_up;
    });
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
      const std::jthread relay([&] { RelayWithDamage(offset, /*hangs_up=*/round % 3 == 0); });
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

TEST_F(DamagedReplyTest, OverASlowLinkTheSameShadersArriveInFewerBytes) {
  const std::vector<std::string> codes(256, ReadFile(ExamplePath("blur.frag")));
  const std::string right(
      shc::Bytes(shc::Client(ClientDesc(address_)).Get({}, RequestFor(codes[0]), kAmple)));
  std::atomic<size_t> returned = 0;
  const std::jthread relay([&] {
    Relay([&](const std::string& piece) {
      returned += piece.size();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      return true;
    });
  });
  const std::string server = "unix:" + door_;
  const shc::Client client(ClientDesc(server));
  const auto bytes_of_a_batch = [&] {
    for (const shc::Result& result : GetAll(client, codes))
      EXPECT_TRUE(shc::Bytes(result) == right);
    return returned.exchange(0);
  };
  const size_t plain = codes.size() * right.size();
  EXPECT_GT(bytes_of_a_batch(), plain);
  Await("a compressed batch", [&] { return bytes_of_a_batch() < plain * 3 / 4; });
}

}  // namespace
}  // namespace shadercache::testing
