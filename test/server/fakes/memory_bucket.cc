#include "test/server/fakes/memory_bucket.h"

#include <algorithm>

#include "base/status_macros.h"

namespace shadercache::testing {

class MemoryBucket::Connection final : public ObjectStore {
 public:
  Connection(MemoryBucket& bucket, Link& link) : bucket_(bucket), link_(link) {}

  absl::StatusOr<std::string> Get(const std::string& name) override {
    RETURN_IF_ERROR(Admit(name));
    const MutexLock lock(bucket_.mutex_);
    const auto found = bucket_.objects_.find(name);
    if (found == bucket_.objects_.end()) return absl::NotFoundError("there is no such object");
    return found->second;
  }

  absl::Status Put(const std::string& name, std::string_view bytes) override {
    RETURN_IF_ERROR(Admit(name));
    bucket_.Set(name, std::string(bytes));
    return absl::OkStatus();
  }

  absl::Status PutIfAbsent(const std::string& name, std::string_view bytes) override {
    if (bucket_.ignores_conditions) return Put(name, bytes);
    RETURN_IF_ERROR(Admit(name));
    const MutexLock lock(bucket_.mutex_);
    return bucket_.objects_.emplace(name, bytes).second
               ? absl::OkStatus()
               : absl::AlreadyExistsError("the object exists");
  }

  absl::Status Delete(const std::string& name) override {
    RETURN_IF_ERROR(Admit(name));
    bucket_.Erase(name);
    return absl::OkStatus();
  }

  // Its pages are short, so that a few objects fill several.
  absl::StatusOr<std::vector<std::string>> List(const std::string& folder,
                                                const std::string& after) override {
    RETURN_IF_ERROR(Admit(folder));
    std::vector<std::string> names = bucket_.Names(folder);
    std::erase_if(names, [&](const std::string& name) { return name <= after; });
    names.resize(std::min<size_t>(names.size(), 5));
    return names;
  }

  void Stop() override { is_stopped_ = true; }

 private:
  absl::Status Admit(const std::string& name) const {
    if (is_stopped_ || link_.is_away) return absl::UnavailableError("it does not answer");
    const MutexLock lock(bucket_.mutex_);
    return !bucket_.refused_.empty() && name.starts_with(bucket_.refused_)
               ? absl::PermissionDeniedError("it answers 403")
               : absl::OkStatus();
  }

  MemoryBucket& bucket_;
  Link& link_;
  std::atomic<bool> is_stopped_ = false;
};

std::unique_ptr<ObjectStore> MemoryBucket::Connect(Link& link) {
  return std::make_unique<Connection>(*this, link);
}

std::vector<std::string> MemoryBucket::Names(const std::string& prefix) const {
  const MutexLock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, bytes] : objects_) {
    if (name.starts_with(prefix)) names.push_back(name.substr(prefix.size()));
  }
  return names;
}

void MemoryBucket::Set(const std::string& name, const std::string& bytes) {
  const MutexLock lock(mutex_);
  objects_[name] = bytes;
}

void MemoryBucket::Erase(const std::string& prefix) {
  const MutexLock lock(mutex_);
  std::erase_if(objects_, [&](const auto& object) { return object.first.starts_with(prefix); });
}

void MemoryBucket::Refuse(const std::string& prefix) {
  const MutexLock lock(mutex_);
  refused_ = prefix;
}

}  // namespace shadercache::testing
