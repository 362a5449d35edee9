#include "server/pipelines/news_exchange.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "server/common/log.h"
#include "storage/random_identity.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr char kNewsFolder[] = "v1/pipelines/";
constexpr char kReadUntilRow[] = "pipelines/read-until";
constexpr std::chrono::milliseconds kNewsInterval(2000);
// News can appear this much after its time, because of a slow upload or a wrong clock.
constexpr uint64_t kLateNewsSeconds = 600;
constexpr uint64_t kSecondsBetweenCleanings = 3600;

uint64_t TimeOfNews(const std::string& name) { return ParseHex(name.substr(0, name.find('-'))); }

std::string FirstNameAt(uint64_t time, uint64_t earlier) {
  return SortableHex(time - std::min(time, earlier));
}

Digest KeyOfTurn(const std::string& application, const v1::VulkanDriver& driver) {
  return Digest::Of(
      absl::StrCat("shadercache pipeline turn 1\n", driver.SerializeAsString(), application));
}

}  // namespace

NewsExchange::NewsExchange(PipelineCatalog& catalog, Store& store, RemoteCache& remote,
                           std::function<void()> on_news)
    : catalog_(catalog),
      store_(store),
      remote_(remote),
      on_news_(std::move(on_news)),
      read_until_(ParseHex(store.view().ReadMetadata(kReadUntilRow).value_or(""))) {
  if (remote.bucket() == nullptr) return;
  thread_.Start([this] {
    SyncAndEndTurns();
    return kNewsInterval;
  });
}

void NewsExchange::Sync() {
  if (remote_.bucket() == nullptr || !remote_.is_available()) return;
  const MutexLock lock(sync_mutex_);
  absl::Status status = Read();
  const auto announce = [this](const internal::PipelineNews& news)
                            ABSL_NO_THREAD_SAFETY_ANALYSIS { return Announce(news); };
  for (absl::StatusOr<bool> shared = true; status.ok() && *shared; status = shared.status())
    shared = catalog_.ShareNext(announce);
  if (const uint64_t now = catalog_.options().now();
      status.ok() && now > cleaned_at_ + kSecondsBetweenCleanings) {
    cleaned_at_ = now;
    status = DeleteOldNews();
  }
  if (!std::exchange(has_failed_, !status.ok()) && !status.ok())
    LogWarning("cannot share pipelines with the fleet", {{"error", status.message()}});
}

absl::Status NewsExchange::Read() {
  const uint64_t before = read_until_;
  for (std::string after = FirstNameAt(read_until_, kLateNewsSeconds);;) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     remote_.bucket()->List(kNewsFolder, after));
    if (names.empty()) break;
    after = names.back();
    for (const std::string& name : names) {
      if (read_.contains(name)) continue;
      RETURN_IF_ERROR(Apply(name));
      read_.insert(name);
      read_until_ = std::max(read_until_, std::min(TimeOfNews(name), catalog_.options().now()));
      on_news_();
    }
  }
  read_.erase(read_.begin(), read_.lower_bound(FirstNameAt(read_until_, kLateNewsSeconds)));
  if (read_until_ == before) return absl::OkStatus();
  return store_.Change([value = SortableHex(read_until_)](Transaction& transaction) {
    return transaction.SetMetadata(kReadUntilRow, value);
  });
}

// Fails only if it is worth trying again.
absl::Status NewsExchange::Apply(const std::string& name) {
  const auto apply = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::string object, remote_.bucket()->Get(kNewsFolder + name));
    internal::PipelineNews news;
    if (!news.ParseFromString(object)) return absl::DataLossError("it cannot be decoded");
    if (news.has_recorded()) return catalog_.Record(news.recorded(), news.time()).status();
    const internal::PipelineNews::Part& part = news.part();
    const auto is_id = [](const std::string& id) { return id.size() == Digest::kSize; };
    if (!news.has_part() || !std::ranges::all_of(part.row().built(), is_id) ||
        !std::ranges::all_of(part.row().failures(), is_id, &internal::PartRow::Failure::id) ||
        (part.row().has_data() &&
         Digest::Of(part.data()).view() != part.row().data().digest().sha256()))
      return absl::DataLossError("it is damaged");
    return catalog_.AddPart(part.program(), part.row(), part.data());
  };
  absl::Status status = apply();
  if (status.ok() || absl::IsUnavailable(status) || absl::IsPermissionDenied(status)) return status;
  if (!absl::IsNotFound(status))
    LogWarning("passed over a fleet's pipelines", {{"object", name}, {"error", status.message()}});
  return absl::OkStatus();
}

absl::Status NewsExchange::Announce(const internal::PipelineNews& news) {
  // The second number keeps the news of one second in order.
  const std::string name =
      absl::StrCat(SortableHex(catalog_.options().now()), "-",
                   SortableHex(std::chrono::system_clock::now().time_since_epoch().count()),
                   SortableHex(RandomIdentity()));
  RETURN_IF_ERROR(remote_.bucket()->Put(kNewsFolder + name, news.SerializeAsString()));
  read_.insert(name);
  return absl::OkStatus();
}

absl::Status NewsExchange::DeleteOldNews() {
  const std::string end =
      FirstNameAt(catalog_.options().now(), catalog_.options().lifetime.count() + kLateNewsSeconds);
  for (;;) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, remote_.bucket()->List(kNewsFolder, ""));
    if (names.empty()) return absl::OkStatus();
    for (const std::string& name : names) {
      if (name >= end) return absl::OkStatus();
      RETURN_IF_ERROR(remote_.bucket()->Delete(kNewsFolder + name));
    }
  }
}

bool NewsExchange::TakeTurn(const std::string& application, const v1::VulkanDriver& driver) {
  if (remote_.bucket() == nullptr) return true;
  const Digest key = KeyOfTurn(application, driver);
  const MutexLock lock(turn_mutex_);
  if (turns_.contains(key)) return true;
  const RemoteCache::Lease lease = remote_.Acquire(key);
  if (lease == RemoteCache::Lease::kHeldElsewhere) return false;
  turns_[key] = {application, driver, lease != RemoteCache::Lease::kNotNeeded};
  Sync();
  return true;
}

bool NewsExchange::HasTurn(const std::string& application, const v1::VulkanDriver& driver) {
  if (remote_.bucket() == nullptr) return true;
  const MutexLock lock(turn_mutex_);
  return turns_.contains(KeyOfTurn(application, driver));
}

// A turn ends only after its parts are in the bucket, or have failed to get there.
void NewsExchange::SyncAndEndTurns() {
  std::vector<Digest> ended;
  MutexLock lock(turn_mutex_);
  std::erase_if(turns_, [&](const auto& turn) {
    if (catalog_.HasWork(turn.second.application, turn.second.driver)) return false;
    if (turn.second.is_leased) ended.push_back(turn.first);
    return true;
  });
  lock.Unlock();
  Sync();
  for (const Digest& key : ended) remote_.Publish({}, key);
}

}  // namespace shadercache
