// The daemon with very many clients. test/bench/load measures how it bears more.

#include <netinet/in.h>
#include <sys/resource.h>

#include <csignal>
#include <deque>

#include <grpcpp/grpcpp.h>

#include "base/address.h"
#include "base/unix_socket.h"
#include "proto/conversions.h"
#include "shadercache/v1/cache.grpc.pb.h"
#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/http.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"
#include "test/support/usage.h"

namespace shadercache::testing {
namespace {

class LoadTest : public ::testing::Test {
 protected:
  static v1::CompileRequest RequestToCompile(const std::string& input) {
    v1::CompileRequest request;
    v1::Blob& blob = *request.mutable_batch()->add_items()->mutable_input();
    *blob.mutable_digest() = DigestProtoOf(input);
    blob.set_data(input);
    return request;
  }

  // The connections send nothing.
  static std::vector<UniqueFd> Connect(const std::string& address, size_t count) {
    std::vector<UniqueFd> sockets;
    const auto connect_to = [&](const auto& target, int family) {
      const int fd = sockets.emplace_back(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
      EXPECT_EQ(connect(fd, reinterpret_cast<const sockaddr*>(&target), sizeof(target)), 0);
    };
    while (sockets.size() < count) {
      if (const auto path = SocketPathOf(address)) {
        connect_to(UnixAddress(*path), AF_UNIX);
      } else {
        connect_to(sockaddr_in{AF_INET, htons(PortOf(address)), {htonl(INADDR_LOOPBACK)}}, AF_INET);
      }
    }
    return sockets;
  }

  // One Compile call, on a connection of its own.
  struct Caller {
    Caller(const std::string& address, const std::string& input) {
      grpc::ChannelArguments alone;
      alone.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
      reader = v1::ShaderCache::NewStub(
                   grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), alone))
                   ->Compile(&context, RequestToCompile(input));
    }

    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReader<v1::CompileResponse>> reader;
  };

  LoadTest() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }

  void StartUnder(const std::string& ulimit, Words flags = {}) {
    flags.insert(flags.end(), flags_.begin(), flags_.end());
    daemon_.Stop(SIGTERM);
    daemon_.Start(flags, {"sh", "-c", "ulimit " + ulimit + R"(; exec "$0" "$@")"});
  }

  const Words flags_ = {"--workers", "1", "--device", "none", "--verify-time-limit", "600"};
  Daemon daemon_{flags_};
};

TEST_F(LoadTest, AThousandConnectionsThatAskForOneColdKeyCauseOneCompile) {
  constexpr int kCallers = 1000;
  StartUnder("-S -n 512");
  const std::string input = NumberedShader(0);
  daemon_.SignalWorker(SIGSTOP);
  std::deque<Caller> callers;
  for (int i = 0; i < kCallers; ++i) callers.emplace_back(daemon_.address(), input);
  Await("the connections", [&] { return DescriptorsOf(daemon_.process().pid()) > kCallers; });
  EXPECT_EQ(HttpGet(daemon_, "/metrics").status, 200);
  EXPECT_EQ(daemon_.Stats().hits() + daemon_.Stats().misses(), 0);

  daemon_.SignalWorker(SIGCONT);
  for (Caller& caller : callers) {
    v1::CompileResponse response;
    ASSERT_TRUE(caller.reader->Read(&response));
    ASSERT_TRUE(response.results(0).has_shader()) << response.results(0).error().message();
  }
  EXPECT_EQ(daemon_.Stats().compiles(), 1);
  EXPECT_EQ(daemon_.Stats().hits() + daemon_.Stats().misses(), kCallers);
  callers.clear();
  Await("their descriptors", [&] { return DescriptorsOf(daemon_.process().pid()) < 100; });
}

TEST_F(LoadTest, ConnectionsPastTheLimitAreTurnedAwayAndWorkGoesOn) {
  const TempDir folder;
  for (const std::string& listen : {std::string("127.0.0.1:0"), "unix:" + folder / "socket"}) {
    SCOPED_TRACE(listen);
    StartUnder("-n 256", {"--listen", listen, "--http", "127.0.0.1:0"});
    const auto stub = v1::ShaderCache::NewStub(
        grpc::CreateChannel(daemon_.address(), grpc::InsecureChannelCredentials()));
    const auto compiles = [&](const std::string& input) {
      grpc::ClientContext context;
      v1::CompileResponse response;
      return stub->Compile(&context, RequestToCompile(input))->Read(&response) &&
             response.results(0).has_shader();
    };
    const int number = SocketPathOf(listen) ? 2 : 0;
    ASSERT_TRUE(compiles(NumberedShader(number)));

    std::vector<UniqueFd> idle = Connect(daemon_.address(), 300);
    const auto refused = [&] {
      return nlohmann::json::parse(HttpGet(daemon_, "/stats").body)["refused_connections"];
    };
    Await("the refusals", [&] { return refused() >= 300 - 128; });
    // This takes descriptors for a new worker.
    daemon_.SignalWorker(SIGKILL);
    EXPECT_TRUE(compiles(NumberedShader(number + 1)));

    idle.clear();
    Await("room", [&] { return DescriptorsOf(daemon_.process().pid()) < 100; });
    EXPECT_EQ(daemon_.Stats().compiles(), 2);
  }
}

TEST_F(LoadTest, HttpConnectionsPastTheLimitAreTurnedAwayAndGrpcGoesOn) {
  StartUnder("-n 256");
  std::vector<UniqueFd> idle = Connect(daemon_.http_address(), 300);
  Await("the refusals", [&] { return daemon_.Stats().refused_connections() >= 200; });
  idle.clear();
  httplib::Client client("http://" + daemon_.http_address());
  Await("an answer", [&] { return static_cast<bool>(client.Get("/healthz")); });
  idle = Connect(daemon_.http_address(), 100);
  EXPECT_THAT(daemon_.Stop(SIGTERM).err,
              ::testing::AllOf(HasSubstr("refused a connection"), HasSubstr("msg=stopped")));
}

}  // namespace
}  // namespace shadercache::testing
