#include "client/layer/shader_source.h"

namespace shadercache::layer {
namespace {

constexpr uint32_t kBackgroundTimeoutMs = 600'000;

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
    lock.unlock();
    shc::Result result = client_.Get(profile_, request, settings_.wait_ms);
    if (result->status == SHC_OK) {
      ++swapped_;
      return result;
    }
    client_.TryGet(profile_, request, kBackgroundTimeoutMs);
    lock.lock();
    missed_.insert(std::to_array(digest.bytes));
  }
  ++left_;
  return nullptr;
}

std::string ShaderSource::Summary() const {
  return "shaders: " + std::to_string(swapped_) + " swapped, " + std::to_string(left_) + " missed";
}

}  // namespace shadercache::layer
