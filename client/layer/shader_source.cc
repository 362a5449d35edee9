#include "client/layer/shader_source.h"

namespace shadercache::layer {
namespace {

constexpr uint32_t kBackgroundTimeoutMs = 600'000;
// A daemon that is away, or has none of a game's shaders yet, must not cost the wait for each.
constexpr uint32_t kMaxVainWaits = 3;
constexpr std::chrono::seconds kRestFromWaiting(1);

shc::Profile ProfileOf(const Settings& settings) {
  auto desc = shc::Sized<shc_profile_desc>();
  desc.verify = settings.verify;
  desc.project = settings.application.c_str();
  return shc::MakeProfile(desc);
}

}  // namespace

ShaderSource::ShaderSource(const shc::Client& client, const Settings& settings)
    : client_(client), settings_(settings), profile_(ProfileOf(settings)) {}

shc::Result ShaderSource::Find(const void* code, size_t size) {
  shc_digest digest;
  shc_digest_of(code, size, &digest);
  shc_request request = shc::Request(code, size, settings_.application.c_str());
  request.digest = &digest;
  std::unique_lock lock(mutex_);
  if (!missed_.contains(std::to_array(digest.bytes))) {
    const bool waits = Clock::now() >= waits_from_;
    lock.unlock();
    shc::Result result = client_.Get(profile_, request, waits ? settings_.wait_ms : 0);
    if (result->status == SHC_OK) {
      ++swapped_;
      vain_waits_ = 0;
      return result;
    }
    client_.TryGet(profile_, request, kBackgroundTimeoutMs);
    lock.lock();
    if (waits && ++vain_waits_ >= kMaxVainWaits) waits_from_ = Clock::now() + kRestFromWaiting;
    missed_.insert(std::to_array(digest.bytes));
  }
  ++left_;
  return nullptr;
}

std::string ShaderSource::Summary() const {
  return "shaders: " + std::to_string(swapped_) + " swapped, " + std::to_string(left_) + " missed";
}

}  // namespace shadercache::layer
