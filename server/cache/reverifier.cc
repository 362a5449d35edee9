#include "server/cache/reverifier.h"

#include <condition_variable>

namespace shadercache {

// The checks that are out, with what each entry served before.
class Reverifier::Batch final : public AnswerSink {
 public:
  explicit Batch(Reverifier& owner) : owner_(owner) {}

  uint32_t Add(std::string artifact) {
    const std::lock_guard lock(mutex_);
    artifacts_[next_] = std::move(artifact);
    return next_++;
  }

  void Deliver(uint32_t index, Answer answer) override {
    const std::lock_guard lock(mutex_);
    owner_.Count(answer, artifacts_.extract(index).mapped());
    changed_.notify_one();
  }

  void AwaitFewerThan(size_t count, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return artifacts_.size() < count; });
  }

 private:
  Reverifier& owner_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  absl::flat_hash_map<uint32_t, std::string> artifacts_;
  uint32_t next_ = 0;
};

absl::Status Reverifier::Start() {
  if (const DeviceInfo& device = tools_.device->Await(); !device.setting)
    return absl::FailedPreconditionError("the daemon has no Vulkan device: " +
                                         device.no_device_reason);
  const std::lock_guard lock(mutex_);
  if (progress_.running()) return absl::OkStatus();
  progress_.Clear();
  progress_.set_running(true);
  thread_ = std::jthread([this](const std::stop_token& stop) { Sweep(stop); });
  return absl::OkStatus();
}

v1::Reverification Reverifier::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

void Reverifier::Sweep(const std::stop_token& stop) {
  const auto batch = std::make_shared<Batch>(*this);
  // Storing a proof can count as a use, so going from the oldest leaves the order of eviction as it
  // was.
  for (const Digest& key : cache_.KeysByLastUse()) {
    batch->AwaitFewerThan(window_, stop);
    if (stop.stop_requested()) break;
    const CachedEntry cached = cache_.Find(key);
    if (cached == nullptr || !cached->entry().has_candidate() ||
        !cached->entry().made_with_prover() ||
        EntryAnswers(tools_, cached->entry(), v1::VERIFY_POLICY_REQUIRED)) {
      continue;
    }
    const internal::Entry& entry = cached->entry();
    const uint32_t index = batch->Add(entry.candidate().digest().sha256());
    if (const absl::StatusOr<ShaderRequest> request = RequestOf(tools_, entry); request.ok()) {
      v1::Item item;
      item.set_name(entry.name());
      dispatcher_.Compile(*request, item, batch, index);
    } else {
      batch->Deliver(index, {request.status()});
    }
  }
  batch->AwaitFewerThan(1, stop);
  const std::lock_guard lock(mutex_);
  progress_.set_running(false);
}

void Reverifier::Count(const Answer& answer, const std::string& earlier_artifact) {
  const std::lock_guard lock(mutex_);
  if (!answer.error.ok() ||
      !EntryAnswers(tools_, answer.entry->entry(), v1::VERIFY_POLICY_REQUIRED)) {
    progress_.set_failed(progress_.failed() + 1);
  } else if (answer.entry->entry().candidate().digest().sha256() != earlier_artifact) {
    progress_.set_withdrawn(progress_.withdrawn() + 1);
  } else if (answer.decision.serves_reference ||
             EvidenceOf(answer.entry->entry(), /*of_reference=*/false).smoke_test() !=
                 v1::SMOKE_TEST_PASSED) {
    progress_.set_open(progress_.open() + 1);
  } else {
    progress_.set_verified(progress_.verified() + 1);
  }
}

}  // namespace shadercache
