// Owners for the handles of shadercache.h, which documents each call. C++17, and no exceptions: nor
// may a callback throw one.
#ifndef SHADERCACHE_SHADERCACHE_HPP
#define SHADERCACHE_SHADERCACHE_HPP

#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "shadercache/shadercache.h"

namespace shc {

struct Deleter {
  void operator()(const shc_result* result) const { shc_result_release(result); }
  void operator()(shc_profile* profile) const { shc_profile_destroy(profile); }
  void operator()(shc_client* client) const { shc_client_destroy(client); }
  void operator()(const shc_source* source) const { shc_source_release(source); }
};

using Source = std::unique_ptr<const shc_source, Deleter>;
using Result = std::unique_ptr<const shc_result, Deleter>;
/// An empty one stands for the default.
using Profile = std::unique_ptr<shc_profile, Deleter>;

/// One of the API's structs, zeroed but for its size.
template <typename Struct>
Struct Sized() {
  Struct made{};
  made.struct_size = sizeof(Struct);
  return made;
}

inline shc_request Request(const void* code, size_t size, const char* name = nullptr) {
  return {sizeof(shc_request), code, size, nullptr, name, nullptr};
}

/// `digest` must outlive it.
inline shc_request Request(const shc_digest& digest, const char* name = nullptr) {
  return {sizeof(shc_request), nullptr, 0, &digest, name, nullptr};
}

/// `source` must outlive it.
inline shc_request Request(const Source& source) {
  return Request(source->code, source->code_size, source->paths[0]);
}

inline std::string_view Bytes(const Result& result) {
  return {static_cast<const char*>(result->data), result->size};
}

/// Empty on failure, and then `shc_last_error` says why.
inline Profile MakeProfile(const shc_profile_desc& desc) {
  shc_profile* profile = nullptr;
  shc_profile_create(&desc, &profile);
  return Profile(profile);
}

/// Empty on failure, and then `shc_last_error` says why.
inline Source ReadSource(const shc_source_desc& desc) {
  const shc_source* source = nullptr;
  shc_source_read(&desc, &source);
  return Source(source);
}

class Client {
 public:
  /// False on failure, and then `shc_last_error` says why.
  explicit Client(const shc_client_desc& desc = Sized<shc_client_desc>()) {
    shc_client* client = nullptr;
    shc_client_create(&desc, &client);
    client_.reset(client);
  }
  explicit operator bool() const { return client_ != nullptr; }
  shc_client* get() const { return client_.get(); }

  Result Get(const Profile& profile, const shc_request& request, uint32_t timeout_ms) const {
    return Result(shc_get(get(), profile.get(), &request, timeout_ms));
  }

  /// `requests` is a vector, array or span, and `take` is called as take(index, Result).
  template <typename Requests, typename Take>
  shc_status GetMany(const Profile& profile, const Requests& requests, uint32_t timeout_ms,
                     Take take) const {
    const shc_callback callback = [](void* user, size_t index, const shc_result* result) {
      (*static_cast<Take*>(user))(index, Result(result));
    };
    return shc_get_many(get(), profile.get(), std::data(requests), std::size(requests), timeout_ms,
                        callback, &take);
  }

  Result TryGet(const Profile& profile, const shc_request& request, uint32_t timeout_ms) const {
    return Result(shc_try_get(get(), profile.get(), &request, timeout_ms, nullptr, nullptr));
  }

  /// After SHC_NOT_YET, `take` is called as take(Result).
  template <typename Take>
  Result TryGet(const Profile& profile, const shc_request& request, uint32_t timeout_ms,
                Take take) const {
    const shc_callback callback = [](void* user, size_t /*index*/, const shc_result* result) {
      const std::unique_ptr<Take> owned(static_cast<Take*>(user));
      (*owned)(Result(result));
    };
    auto* const kept = new Take(std::move(take));
    Result result(shc_try_get(get(), profile.get(), &request, timeout_ms, callback, kept));
    if (result->status != SHC_NOT_YET) delete kept;
    return result;
  }

  void Cancel(const void* group) const { shc_cancel(get(), group); }
  shc_status Flush(uint32_t timeout_ms) const { return shc_client_flush(get(), timeout_ms); }
  shc_status Sync(uint32_t timeout_ms) const { return shc_client_sync(get(), timeout_ms); }

  /// `take` gets the data of each part, as a string_view.
  template <typename Take>
  shc_status FetchVulkanPipelines(const shc_vulkan_cache_desc& desc, uint32_t timeout_ms,
                                  Take take) const {
    const shc_callback callback = [](void* user, size_t, const shc_result* part) {
      (*static_cast<Take*>(user))(Bytes(Result(part)));
    };
    return shc_vulkan_pipelines_fetch(get(), &desc, timeout_ms, callback, &take);
  }

  Result FetchVulkanCache(const shc_vulkan_cache_desc& desc, uint32_t timeout_ms) const {
    return Result(shc_vulkan_cache_fetch(get(), &desc, timeout_ms));
  }

  /// `merge` takes the daemon's data as a string_view, and returns a string or vector of bytes with
  /// the caller's added. It returns an empty one if it fails.
  template <typename Merge>
  shc_status PublishVulkanCache(const shc_vulkan_cache_desc& desc, uint32_t timeout_ms,
                                Merge merge) const {
    struct State {
      Merge& merge;
      std::invoke_result_t<Merge, std::string_view> merged;
    } state{merge, {}};
    const shc_merge callback = [](void* user, const void* theirs, size_t their_size,
                                  const void** merged, size_t* merged_size) {
      State& self = *static_cast<State*>(user);
      self.merged = self.merge(std::string_view(static_cast<const char*>(theirs), their_size));
      *merged = self.merged.data();
      *merged_size = self.merged.size();
      return self.merged.empty() ? SHC_FAILED : SHC_OK;
    };
    return shc_vulkan_cache_publish(get(), &desc, timeout_ms, callback, &state);
  }

  Result FetchD3d12Cache(const shc_d3d12_cache_desc& desc, uint32_t timeout_ms) const {
    return Result(shc_d3d12_cache_fetch(get(), &desc, timeout_ms));
  }

  shc_status PublishD3d12Cache(const shc_d3d12_cache_desc& desc, std::string_view blob,
                               uint32_t timeout_ms) const {
    return shc_d3d12_cache_publish(get(), &desc, blob.data(), blob.size(), timeout_ms);
  }

 private:
  std::unique_ptr<shc_client, Deleter> client_;
};

}  // namespace shc

#endif
