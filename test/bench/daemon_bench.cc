// How fast are the daemon's hits over loopback TCP, through the library and without a local cache?
// The peer is a bare gRPC server. Ours and theirs take turns, so both meet the same
// noise.

#include <csignal>
#include <deque>
#include <thread>

#include "client/rpc/connection.h"
#include "test/bench/echo_server.h"
#include "test/bench/timing.h"

namespace shadercache::testing {
namespace {

using absl::StrFormat;
using Shaders = std::span<const Served>;

constexpr int kRounds = 15;

void TimeSingleHits(const shc::Client& client, Shaders shaders, std::vector<double>& samples) {
  for (const Served& shader : shaders) {
    samples.push_back(Micros([&] {
      RequireHit(client.Get({}, shc::Request(shader.input), kAmple), shader, SHC_ORIGIN_DAEMON);
    }));
  }
}

void BenchSingleHits(const shc::Client& client, Shaders shaders) {
  const Echo echo(shaders);
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < kRounds; ++round) {
    TimeSingleHits(client, shaders, ours);
    for (size_t i = 0; i < shaders.size(); ++i) theirs.push_back(Micros([&] { echo.Get(i); }));
  }
  const double ratio = Median(ours) / Median(theirs);
  PrintTarget(
      "One hit over gRPC, median",
      StrFormat("%.1f us; a bare echo %.1f us: %.2f times", Median(ours), Median(theirs), ratio),
      "<= 1.2x", ratio <= 1.2);
}

// The load is the corpus several times over, under other options, so that it lasts.
void BenchUnderLoad(const Daemon& daemon, const shc::Client& client, Shaders shaders,
                    const fs::path& corpus) {
  const TempDir folder;
  const shc::Profile unchecked = ProfileWith({.verify = SHC_VERIFY_OFF});
  const auto time_hits = [&](std::vector<double>& samples) {
    for (int pass = 0; pass < 3; ++pass) {
      for (const Served& shader : shaders) {
        samples.push_back(Micros([&] {
          RequireHit(client.Get(unchecked, shc::Request(shader.input), kAmple), shader,
                     SHC_ORIGIN_DAEMON);
        }));
      }
    }
  };
  const auto is_full = [&] {
    const v1::Stats stats = daemon.Stats();
    return stats.queued() > 0 && stats.running() == stats.workers();
  };
  std::vector<double> idle;
  std::vector<double> loaded;
  for (int round = 0; round < 5; ++round) {
    Await("idle workers", [&] { return daemon.Stats().running() == 0; });
    time_hits(idle);
    std::deque<Process> farm;
    for (int copy = 0; copy < 4; ++copy)
      farm.emplace_back(daemon.Command({"compile", corpus, "-o", folder / "out", "--farm",
                                        StrFormat("-DLOAD=%d%d", round, copy)}));
    Await("busy workers", is_full);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    time_hits(loaded);
    if (!is_full()) throw std::runtime_error("the load ended too soon; it needs a larger corpus");
  }
  const double ratio = Quantile(loaded, 0.99) / Quantile(idle, 0.99);
  PrintTarget("99th percentile, all workers busy",
              StrFormat("%.0f us; idle %.0f us: %.2f times", Quantile(loaded, 0.99),
                        Quantile(idle, 0.99), ratio),
              "<= 3x", ratio <= 3);
}

void Run(const fs::path& corpus) {
  Daemon daemon({"--device", "none"});
  const std::vector<Served> shaders = ServeCorpus(daemon, corpus);
  BenchSingleHits(shc::Client(ClientDesc(daemon.address())), shaders);
  daemon.Stop(SIGTERM);
  daemon.Start();
  BenchUnderLoad(daemon, shc::Client(ClientDesc(daemon.address())), shaders, corpus);
}

}  // namespace
}  // namespace shadercache::testing

int main(int argc, char** argv) {
  using namespace shadercache::testing;
  return BenchMain([&](const fs::path& corpus) { argc == 3 ? Echo::Serve(argv[2]) : Run(corpus); });
}
