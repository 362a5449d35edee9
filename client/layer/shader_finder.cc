#include "client/layer/shader_finder.h"

namespace shadercache::layer {
namespace {

constexpr uint32_t kBackgroundTimeoutMs = 600'000;
constexpr uint32_t kLookupTimeoutMs = 1000;
// A game must not wait for every shader when the daemon is down, or has none of them yet.
constexpr uint32_t kMaxFailedWaits = 3;
constexpr std::chrono::seconds kPauseAfterFailedWaits(1);

shc::Profile ProfileOf(const Settings& settings) {
  auto desc = shc::Sized<shc_profile_desc>();
  desc.verify = settings.verify;
  desc.project = settings.application.c_str();
  return shc::MakeProfile(desc);
}

}  // namespace

ShaderFinder::ShaderFinder(const shc::Client& client, const Settings& settings,
                           const FetchedCaches& fetched)
    : client_(client), settings_(settings), fetched_(fetched), profile_(ProfileOf(settings)) {}

shc::Result ShaderFinder::Find(const void* code, size_t size) {
  shc_digest digest;
  shc_digest_of(code, size, &digest);
  shc_request request = shc::Request(code, size, settings_.application.c_str());
  request.digest = &digest;
  std::unique_lock lock(mutex_);
  if (!missed_.contains(std::to_array(digest.bytes))) {
    const bool waits = Clock::now() >= waits_from_;
    lock.unlock();
    shc::Result result = client_.Get(profile_, request, waits ? settings_.wait_ms : 0);
    if (result->status == SHC_TIMEOUT && waits && fetched_.HasParts()) {
      // The farm's pipelines hit only with the cached shader. Without the code, nothing is
      // compiled.
      shc_request lookup = request;
      lookup.code = nullptr;
      lookup.code_size = 0;
      result = client_.Get(profile_, lookup, kLookupTimeoutMs);
    }
    if (result->status == SHC_OK) {
      ++swapped_;
      failed_waits_ = 0;
      return result;
    }
    client_.TryGet(profile_, request, kBackgroundTimeoutMs);
    lock.lock();
    if (waits && (result->status == SHC_TIMEOUT || result->status == SHC_UNAVAILABLE) &&
        (settings_.wait_ms > 0 || fetched_.HasParts()) && ++failed_waits_ >= kMaxFailedWaits)
      waits_from_ = Clock::now() + kPauseAfterFailedWaits;
    missed_.insert(std::to_array(digest.bytes));
  }
  ++unswapped_;
  return nullptr;
}

std::string ShaderFinder::Summary() const {
  return "shaders: " + std::to_string(swapped_) + " swapped, " + std::to_string(unswapped_) +
         " missed";
}

}  // namespace shadercache::layer
