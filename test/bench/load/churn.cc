// The size of a store's files while it is filled several times over.

#include <thread>

#include "storage/store.h"
#include "test/bench/load/load.h"
#include "test/bench/timing.h"
#include "test/support/noise.h"
#include "test/support/usage.h"

namespace shadercache::testing {
namespace {

constexpr uint64_t kCapMiB = 32;

void PrintSizeDuring(const std::string& what, const fs::path& folder,
                     const std::function<void()>& work) {
  std::vector<double> sizes;
  {
    const std::jthread watcher([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(10)))
        sizes.push_back(FolderMiB(folder) / kCapMiB);
    });
    work();
  }
  const double peak = std::ranges::max(sizes);
  PrintTarget(
      what,
      absl::StrFormat("at most %.0f%% of the cap; median %.0f%%", 100 * peak, 100 * Median(sizes)),
      "<= 110%", peak <= 1.1);
}

// New shaders, as fast as the daemon compiles them.
void ChurnThroughDaemon(const fs::path& corpus) {
  constexpr uint32_t kAtOnce = 500;
  const Daemon daemon({"--device", "none", "--max-size", std::to_string(kCapMiB) + "MiB"});
  const Variants variants(corpus, ServeCorpus(daemon, corpus));
  const shc::Client client(ClientDesc(daemon.address()));
  PrintSizeDuring("Files, while compiling", daemon.data(), [&] {
    for (uint32_t next = 0; daemon.Stats().evictions() < 4 * daemon.Stats().entries();
         next += kAtOnce)
      variants.Fetch(client, next, kAtOnce);
  });
  PrintFigure("Entries", absl::StrFormat("%d kept, %d evicted", daemon.Stats().entries(),
                                         daemon.Stats().evictions()));
}

// With nothing to compile, the writer is far faster than compaction.
void ChurnStoreAlone() {
  constexpr size_t kBlobBytes = 8 << 10;
  const TempDir folder;
  const auto store = Store::Open({folder.path(), kCapMiB << 20}).value();
  PrintSizeDuring("Files, under a writer of noise", folder.path(), [&] {
    for (size_t i = 0; i * kBlobBytes < 3 * (kCapMiB << 20); ++i) {
      const std::string noise = Noise(i, kBlobBytes);
      const Store::Blob blob{Digest::Of(noise), noise};
      const absl::Status status = store->Put(blob.digest, RecordKind::kShader, "", {&blob, 1}, {});
      if (!status.ok()) throw std::runtime_error(status.ToString());
    }
  });
}

}  // namespace

void BenchChurn(const fs::path& corpus) {
  ChurnThroughDaemon(corpus);
  ChurnStoreAlone();
}

}  // namespace shadercache::testing
