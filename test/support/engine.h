#pragma once

#include <string>
#include <vector>

#include "shadercache/shadercache.hpp"

// The client library, as tests use it.

namespace shadercache::testing {

/// For what is expected to come.
inline constexpr uint32_t kAmple = 120'000;

/// The texts must outlive it.
inline shc_client_desc ClientDesc(const std::string& server, const char* local_cache = "none") {
  return {
      .struct_size = sizeof(shc_client_desc), .server = server.c_str(), .local_cache = local_cache};
}

inline shc::Profile ProfileWith(shc_profile_desc desc) {
  desc.struct_size = sizeof(desc);
  return shc::MakeProfile(desc);
}

/// `code` must outlive it.
inline shc_request RequestFor(const std::string& code) {
  return shc::Request(code.data(), code.size());
}

inline shc_digest DigestFor(const std::string& code) {
  shc_digest digest;
  shc_digest_of(code.data(), code.size(), &digest);
  return digest;
}

/// In the order of `codes`. One that is never answered is null.
inline std::vector<shc::Result> GetAll(const shc::Client& client,
                                       const std::vector<std::string>& codes,
                                       const shc::Profile& profile = {},
                                       uint32_t timeout = kAmple) {
  std::vector<shc_request> requests;
  requests.reserve(codes.size());
  for (const std::string& code : codes) requests.push_back(RequestFor(code));
  std::vector<shc::Result> results(codes.size());
  client.GetMany(profile, requests, timeout,
                 [&](size_t index, shc::Result result) { results[index] = std::move(result); });
  return results;
}

}  // namespace shadercache::testing
