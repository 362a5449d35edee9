#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

namespace shadercache::layer {

/// The layer's state for each instance or device. The key is the loader's dispatch table, which is
/// a handle's first word, and which a physical device shares with its instance. Thread-safe.
template <typename State>
class HandleMap {
 public:
  /// Never destroyed: a game may exit with a device open, and threads still in its driver.
  static HandleMap& All() {
    static auto* const all = new HandleMap;
    return *all;
  }

  void Add(const void* handle, std::unique_ptr<State> state) {
    const std::lock_guard lock(mutex_);
    states_[KeyOf(handle)] = std::move(state);
  }

  /// `handle` must have been added.
  State& Of(const void* handle) {
    const std::shared_lock lock(mutex_);
    return *states_.at(KeyOf(handle));
  }

  template <typename Visit>
  void ForEach(const Visit& visit) {
    const std::shared_lock lock(mutex_);
    for (const auto& [key, state] : states_) visit(*state);
  }

  std::unique_ptr<State> Take(const void* handle) {
    const std::lock_guard lock(mutex_);
    return std::move(states_.extract(KeyOf(handle)).mapped());
  }

 private:
  static const void* KeyOf(const void* handle) { return *static_cast<const void* const*>(handle); }

  std::shared_mutex mutex_;
  std::unordered_map<const void*, std::unique_ptr<State>> states_;
};

}  // namespace shadercache::layer
