#include "server/common/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <semaphore>

#include "base/address.h"
#include "base/unix_socket.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

TEST(ConnectionLimitsTest, AHighLimitGoesAlmostAllToConnections) {
  const ConnectionLimits limits = ConnectionLimits::For(65'536, /*workers=*/16);
  EXPECT_EQ(limits.rpc_descriptor_bound, 65'536 - 1280 - 3 * 16);
  EXPECT_EQ(limits.http_connections, 256);
}

TEST(ConnectionLimitsTest, ALowLimitIsSplitInHalf) {
  const ConnectionLimits limits = ConnectionLimits::For(256, /*workers=*/16);
  EXPECT_EQ(limits.rpc_descriptor_bound, 128);
  EXPECT_EQ(limits.http_connections, 32);
}

TEST(ConnectionLimitsTest, BothPortsTogetherAlwaysLeaveRoomForTheStoreAndTheWorkers) {
  ExpectProperty(300, [] {
    const size_t descriptors = 64 + Below(size_t{1} << Below(21));
    const size_t workers = 1 + Below(1024);
    const ConnectionLimits limits = ConnectionLimits::For(descriptors, workers);
    const size_t left = descriptors - limits.rpc_descriptor_bound - limits.http_connections;
    RC_ASSERT(limits.rpc_descriptor_bound >= descriptors / 2 && limits.http_connections > 0U);
    RC_ASSERT(left >= std::min(descriptors / 3, 1024 + 3 * workers));
  });
}

class ListenerTest : public ::testing::Test {
 protected:
  static constexpr size_t kNoBound = SIZE_MAX;

  void Start(const std::string& address, size_t descriptor_bound) {
    listener_ = Listener::Bind(address).value();
    const auto accept = [this](int /*listening_socket*/, int connection) {
      accepted_.emplace_back(connection);
      handled_.release();
    };
    const auto refuse = [this] {
      ++refused_;
      handled_.release();
    };
    listener_->Start(descriptor_bound, {accept, refuse});
  }

  // Returns once the listener has accepted or refused the connection.
  bool Connect(const UniqueFd& client, const std::string& address) {
    int result = -1;
    if (const std::optional<std::string> path = SocketPathOf(address)) {
      const sockaddr_un target = UnixAddress(*path);
      result = connect(client.get(), reinterpret_cast<const sockaddr*>(&target), sizeof(target));
    } else {
      const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
      addrinfo* target = nullptr;
      const std::string port = std::to_string(PortOf(address));
      if (getaddrinfo(HostOf(address).c_str(), port.c_str(), &hints, &target) != 0) return false;
      result = connect(client.get(), target->ai_addr, target->ai_addrlen);
      freeaddrinfo(target);
    }
    if (result == 0) handled_.acquire();
    return result == 0;
  }

  static UniqueFd Client(int family) { return UniqueFd(socket(family, SOCK_STREAM, 0)); }
  std::string AtPort(const std::string& host) const {
    return host + ":" + std::to_string(PortOf(listener_->address()));
  }

  TempDir folder_;
  const std::string socket_ = folder_ / "socket";
  std::vector<UniqueFd> accepted_;
  int refused_ = 0;
  std::counting_semaphore<> handled_{0};
  std::unique_ptr<Listener> listener_;
};

TEST_F(ListenerTest, HandsOverConnectionsReadyForGrpc) {
  Start("127.0.0.1:0", kNoBound);
  ASSERT_TRUE(Connect(Client(AF_INET), listener_->address()));
  const int connection = accepted_.at(0).get();
  EXPECT_NE(fcntl(connection, F_GETFL) & O_NONBLOCK, 0);
  EXPECT_NE(fcntl(connection, F_GETFD) & FD_CLOEXEC, 0);
  int no_delay = 0;
  socklen_t size = sizeof(no_delay);
  getsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
  EXPECT_NE(no_delay, 0);
}

TEST_F(ListenerTest, ClosesConnectionsPastTheBoundAndAcceptsAgainOnceThereIsRoom) {
  for (const auto& [family, address] :
       {std::pair<int, std::string>(AF_INET, "127.0.0.1:0"), {AF_UNIX, "unix:" + socket_}}) {
    SCOPED_TRACE(address);
    std::array<UniqueFd, 12> clients;
    for (UniqueFd& client : clients) client = Client(family);
    // The listening socket takes the lowest free descriptor, which leaves room for up to 4.
    const int bound = Client(family).get() + 5;
    Start(address, bound);
    for (size_t i = 1; i < clients.size(); ++i)
      ASSERT_TRUE(Connect(clients[i], listener_->address()));
    ASSERT_THAT(accepted_.size(), ::testing::AllOf(::testing::Ge(1), ::testing::Le(4)));
    EXPECT_EQ(accepted_.size() + refused_, clients.size() - 1);
    char byte = 0;
    EXPECT_EQ(read(clients.back().get(), &byte, 1), 0);

    accepted_.clear();
    ASSERT_TRUE(Connect(clients[0], listener_->address()));
    EXPECT_EQ(accepted_.size(), 1);
    listener_ = nullptr;
    accepted_.clear();
    refused_ = 0;
  }
}

TEST_F(ListenerTest, EitherWildcardTakesBothIpVersions) {
  if (!Listener::Bind("[::1]:0").ok()) GTEST_SKIP() << "needs IPv6";
  for (const char* wildcard : {"0.0.0.0:0", "[::]:0"}) {
    Start(wildcard, kNoBound);
    EXPECT_TRUE(Connect(Client(AF_INET), AtPort("127.0.0.1"))) << wildcard;
    EXPECT_TRUE(Connect(Client(AF_INET6), AtPort("[::1]"))) << wildcard;
  }
}

TEST_F(ListenerTest, KeepsAHostNameInItsAddress) {
  Start("localhost:0", kNoBound);
  EXPECT_EQ(listener_->address(), AtPort("localhost"));
  EXPECT_TRUE(Connect(Client(AF_INET), AtPort("127.0.0.1")));
}

TEST_F(ListenerTest, DoesNotShareAPortButTakesItOverAtOnce) {
  Start("127.0.0.1:0", kNoBound);
  const std::string address = listener_->address();
  const UniqueFd client = Client(AF_INET);
  ASSERT_TRUE(Connect(client, address));
  for (const std::string& taken : {address, AtPort("localhost")})
    EXPECT_THAT(Listener::Bind(taken), FailsWith(absl::StatusCode::kUnavailable, "in use"));
  listener_ = nullptr;
  EXPECT_THAT(Listener::Bind(address), IsOk());
}

TEST_F(ListenerTest, LeavesALiveUnixSocketAloneAndRemovesItsOwn) {
  Start("unix:" + socket_, kNoBound);
  EXPECT_THAT(Listener::Bind("unix:" + socket_),
              FailsWith(absl::StatusCode::kFailedPrecondition, "another daemon listens"));
  EXPECT_TRUE(IsListening(socket_));
  listener_ = nullptr;
  EXPECT_FALSE(fs::exists(socket_));
}

TEST_F(ListenerTest, ReplacesTheSocketOfAKilledDaemon) {
  const sockaddr_un stale = UnixAddress(socket_);
  ASSERT_EQ(bind(Client(AF_UNIX).get(), reinterpret_cast<const sockaddr*>(&stale), sizeof(stale)),
            0);
  Start("unix:" + socket_, kNoBound);
  EXPECT_TRUE(Connect(Client(AF_UNIX), listener_->address()));
}

TEST_F(ListenerTest, NeverReplacesAFileThatIsNoSocket) {
  WriteFile(socket_, "precious");
  for (const std::string& path : {socket_, folder_ / "absent/socket"}) {
    EXPECT_THAT(Listener::Bind("unix:" + path),
                FailsWith(absl::StatusCode::kUnavailable, "a free name in a folder that exists"));
  }
  EXPECT_EQ(ReadFile(socket_), "precious");
}

}  // namespace
}  // namespace shadercache::testing
