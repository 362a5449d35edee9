#include "server/fleet/fleet.h"

#include <absl/strings/str_cat.h>

#include "storage/note_names.h"
#include "storage/random_identity.h"

namespace shadercache {
namespace {

using namespace std::chrono_literals;

// Each is one request to S3 in flight.
constexpr size_t kThreads = 32;

}  // namespace

Fleet::Fleet(const FleetSettings& settings, const Toolset& tools, EntryCache& cache)
    : prefix(
          absl::StrCat("shadercache:", Digest::Of(settings.bucket.name).hex().substr(0, 12), ":")),
      name(Digits(RandomIdentity())),
      bucket(settings.bucket),
      link(settings.bucket.name, "this daemon works alone"),
      pool(kThreads),
      log(cache, bucket, link),
      tier(tools, cache, bucket, log, link, pool) {
  auto& [syncing, uploading, connecting, tending] = loops_;
  // The backlog waits for its next round, which lets flights upload their own results first.
  cache.outbox().Open([this] { loops_.front().Wake(); });
  if (settings.valkey) {
    leases.emplace(valkey.emplace(*settings.valkey), prefix, name);
    valkey->Connect();
  }
  Sync().IgnoreError();
  syncing.Start([this] {
    Sync().IgnoreError();
    return 2000ms;
  });
  uploading.Start([this] { return tier.UploadSome() ? 0ms : 250ms; });
  if (!valkey) return;
  connecting.Start([this] {
    valkey->Connect();
    return 500ms;
  });
  tending.Start([this] {
    TendValkey();
    return 25ms;
  });
}

void Fleet::Stop() {
  bucket.Stop();
  for (PeriodicTask& loop : loops_) loop.Stop();
  pool.Stop();
}

absl::Status Fleet::Sync() {
  absl::Status status = log.Sync();
  const uint64_t head = log.place().number();
  if (valkey && announced_.exchange(head) != head)
    valkey->Run({"SET", prefix + "log-head", std::to_string(head), "EX", "60"}).IgnoreError();
  return status;
}

void Fleet::TendValkey() {
  leases->Tend();
  const std::string notice =
      valkey->Run({"GET", prefix + "log-head"}).value_or(Valkey::Reply()).text;
  if (std::exchange(notice_, notice) != notice) loops_.front().Wake();
}

}  // namespace shadercache
