// The daemon with very many clients. test/bench/load measures how it bears more.

#include <netinet/in.h>
#include <sys/resource.h>

#include <csignal>
#include <deque>

#include <grpcpp/grpcpp.h>

#include "base/address.h"
#include "base/unique_fd.h"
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
  // One Compile call, on a connection of its own.
  struct Caller {
    Caller(const std::string& address, const std::string& input) {
      grpc::ChannelArguments alone;
      alone.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
      v1::CompileRequest request;
      v1::Blob& blob = *request.mutable_batch()->add_items()->mutable_input();
      *blob.mutable_digest() = DigestProtoOf(input);
      blob.set_data(input);
      reader = v1::ShaderCache::NewStub(
                   grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), alone))
                   ->Compile(&context, request);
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

  void StartUnder(const std::string& ulimit) {
    daemon_.Stop(SIGTERM);
    daemon_.Start(flags_, {"sh", "-c", "ulimit " + ulimit + R"(; exec "$0" "$@")"});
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

TEST_F(LoadTest, OutOfDescriptorsItExitsRatherThanStayDeaf) {
  StartUnder("-n 100");
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(PortOf(daemon_.address())),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::vector<UniqueFd> sockets;
  do {
    sockets.emplace_back(socket(AF_INET, SOCK_STREAM, 0));
  } while (connect(sockets.back().get(), reinterpret_cast<const sockaddr*>(&address),
                   sizeof(address)) == 0 &&
           sockets.size() < 110);
  Await("its end", [&] { return !daemon_.process().running(); });
  const Exit exit = daemon_.Stop(SIGKILL);
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, HasSubstr("Too many open files"));
}

}  // namespace
}  // namespace shadercache::testing
