// All kinds of traffic, for a long time. The caps are small, so that the daemon fills up in the
// first third, and the other two can be compared.

#include <httplib.h>

#include "test/bench/load/load.h"
#include "test/bench/timing.h"
#include "test/support/usage.h"

namespace shadercache::testing {
namespace {

using Clock = std::chrono::steady_clock;

struct Samples {
  std::vector<double> daemon_mib;
  std::vector<double> daemon_descriptors;
  std::vector<double> workers_mib;
  std::vector<double> workers_descriptors;

  void Take(pid_t daemon) {
    daemon_mib.push_back(ResidentMiB(daemon));
    daemon_descriptors.push_back(DescriptorsOf(daemon));
    workers_mib.push_back(0);
    workers_descriptors.push_back(0);
    AddChildrenOf(daemon);
  }
  void AddChildrenOf(pid_t parent) {
    for (const pid_t child : ChildrenOf(parent)) {
      workers_mib.back() += ResidentMiB(child);
      workers_descriptors.back() += DescriptorsOf(child);
      AddChildrenOf(child);
    }
  }
};

// As a tool does that starts, loads a level, and is closed in the middle of more.
void Visit(const Daemon& daemon, const Variants& variants, uint32_t& next) {
  constexpr uint32_t kMisses = 60;
  constexpr uint32_t kAbandoned = 10;
  const shc::Profile unchecked = ProfileWith({.verify = SHC_VERIFY_OFF});
  const shc::Client client(ClientDesc(daemon.address()));
  variants.Fetch(client, next, kMisses, unchecked);
  variants.Fetch(client, next, 1);
  next += kMisses;
  const uint32_t recent = std::min(next, 1000U);
  variants.Fetch(client, next - recent, recent, unchecked);
  const std::string cut = variants[next].substr(0, 100);
  if (client.Get({}, RequestFor(cut), kAmple)->status != SHC_REFUSED)
    throw std::runtime_error("half of a shader was not refused");
  for (uint32_t i = 0; i < kAbandoned; ++i)
    client.TryGet(unchecked, RequestFor(variants[next++]), kAmple);
  const httplib::Result metrics = httplib::Client(daemon.http_address()).Get("/metrics");
  if (!metrics || metrics->status != 200) throw std::runtime_error("there are no metrics");
}

void Soak(const fs::path& corpus, std::chrono::minutes third) {
  const Variants variants(corpus, ServeCorpus(Daemon({"--device", "none"}), corpus));
  const Daemon daemon({"--max-size", "16MiB", "--memory-tier", "8MiB"});
  std::array<Samples, 3> thirds;
  uint32_t next = 0;
  for (Samples& samples : thirds) {
    for (const Clock::time_point end = Clock::now() + third; Clock::now() < end;) {
      const Clock::time_point start = Clock::now();
      Visit(daemon, variants, next);
      samples.Take(daemon.process().pid());
      std::this_thread::sleep_until(start + std::chrono::seconds(1));
    }
  }
  const v1::Stats stats = daemon.Stats();
  PrintFigure("Traffic",
              absl::StrFormat("%d hits, %d misses, %d verified, %d evicted, %d workers replaced",
                              stats.hits(), stats.misses(), stats.verifications(),
                              stats.evictions(), stats.worker_restarts()));
  const auto print = [&](const char* what, std::vector<double> Samples::* series) {
    const double middle = Median(thirds[1].*series);
    const double last = Median(thirds[2].*series);
    PrintTarget(what,
                absl::StrFormat("%.0f, %.0f and %.0f, as medians of each third",
                                Median(thirds[0].*series), middle, last),
                "grows < 5%", last < 1.05 * middle);
  };
  print("The daemon's memory, in MiB", &Samples::daemon_mib);
  print("Its descriptors", &Samples::daemon_descriptors);
  print("The workers' memory, in MiB", &Samples::workers_mib);
  print("Their descriptors", &Samples::workers_descriptors);
}

}  // namespace

void BenchSoak(const fs::path& corpus) { Soak(corpus, std::chrono::minutes(5)); }

// Long enough to verify every shader in the first third, and so to tell a leak from a high-water
// mark.
void BenchLongSoak(const fs::path& corpus) { Soak(corpus, std::chrono::minutes(15)); }

}  // namespace shadercache::testing
