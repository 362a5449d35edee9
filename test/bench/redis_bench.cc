// The library's hits, with no local cache, beside Redis's GET of the same bytes. Ours and theirs
// take turns, so both meet the same noise.
//   redis-bench [limited]
// With "limited" it takes the targets for a link of 1 Gbit/s, which beside_redis.sh sets up.

#include "test/bench/redis_server.h"
#include "test/bench/timing.h"

namespace shadercache::testing {
namespace {

using Shaders = std::span<const Served>;

constexpr int kRounds = 11;
constexpr double kMicrosARound = 100'000;

void GetBatch(const shc::Client& client, Shaders batch) {
  std::vector<shc_request> requests;
  for (const Served& shader : batch) requests.push_back(shc::Request(shader.input));
  client.GetMany({}, requests, kAmple, [&](size_t i, const shc::Result& result) {
    RequireHit(result, batch[i], SHC_ORIGIN_DAEMON);
  });
}

// Prints the median time of each for one shader, in calls of `size`.
void Compare(const std::string& what, const shc::Client& client, const Redis& redis,
             Shaders shaders, size_t size, double target) {
  const std::array<std::function<void(Shaders)>, 2> ways = {
      [&](Shaders batch) { redis.Get(batch); },
      [&](Shaders batch) {
        size > 1 ? GetBatch(client, batch)
                 : RequireHit(client.Get({}, shc::Request(batch[0].input), kAmple), batch[0],
                              SHC_ORIGIN_DAEMON);
      }};
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < kRounds; ++round) {
    for (size_t way = 0; way < ways.size(); ++way) {
      double micros = 0;
      size_t count = 0;
      for (; micros < kMicrosARound; count += shaders.size()) {
        micros += Micros([&] {
          for (size_t at = 0; at < shaders.size(); at += size)
            ways[way](shaders.subspan(at, std::min(size, shaders.size() - at)));
        });
      }
      times[way].push_back(micros / count);
    }
  }
  const double ratio = Median(times[0]) / Median(times[1]);
  PrintTarget(what,
              absl::StrFormat("%.1f us; Redis %.1f us: %.2f times as fast", Median(times[1]),
                              Median(times[0]), ratio),
              absl::StrFormat(">= %.1fx", target).c_str(), ratio >= target);
}

void Run(const std::string& name, const fs::path& corpus, bool is_limited,
         const Certificates* tls) {
  Words flags = {"--device", "none"};
  if (tls != nullptr)
    flags.insert(flags.end(), {"--tls-cert", tls->Cert("daemon"), "--tls-key", tls->Key("daemon")});
  const Daemon daemon(flags);
  const std::string ca = tls != nullptr ? tls->Cert("ca") : "";
  shc_client_desc desc = ClientDesc(daemon.address());
  desc.tls_ca = ca.c_str();
  const shc::Client client(desc);
  std::vector<Served> shaders = ServeCorpus(client, corpus);
  const Redis redis(shaders, tls);
  constexpr size_t kBatch = 256;
  for (size_t i = 0; shaders.size() < kBatch; ++i) shaders.push_back(Served(shaders[i]));
  const std::string label = name + (tls != nullptr ? ", TLS: " : ": ");
  Compare(label + "batches of 256", client, redis, shaders, kBatch, is_limited ? 3 : 1.3);
  Compare(label + "one hit", client, redis, shaders, 1, 1);
}

}  // namespace
}  // namespace shadercache::testing

int main(int argc, char** /*argv*/) {
  using namespace shadercache::testing;
  return BenchMain([&](const fs::path& corpus) {
    const Certificates certificates;
    for (const Certificates* tls : std::array<const Certificates*, 2>{nullptr, &certificates}) {
      Run("Small", corpus, argc > 1, tls);
      if (GameSizeModules()) Run("Game-size", *GameSizeModules(), argc > 1, tls);
    }
  });
}
