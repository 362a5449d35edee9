#pragma once

#include <random>

#include "test/support/engine.h"
#include "test/support/programs.h"

namespace shadercache::testing {

struct Served {
  std::string name;
  shc_digest input;
  std::string artifact;
};

/// Has the daemon compile the corpus, and returns what it serves, in a random order.
inline std::vector<Served> ServeCorpus(const shc::Client& client, const fs::path& corpus) {
  const std::vector<fs::path> paths = ModulesIn(corpus);
  std::vector<std::string> codes(paths.size());
  std::ranges::transform(paths, codes.begin(), ReadFile);
  const auto results = GetAll(client, codes, {}, SHC_FOREVER);
  std::vector<Served> served;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (results[i]->status != SHC_OK) continue;
    served.push_back({paths[i].lexically_relative(corpus), DigestFor(codes[i]),
                      std::string(shc::Bytes(results[i]))});
  }
  std::ranges::shuffle(served, std::mt19937(1));
  return served;
}

inline std::vector<Served> ServeCorpus(const Daemon& daemon, const fs::path& corpus) {
  return ServeCorpus(shc::Client(ClientDesc(daemon.address())), corpus);
}

inline void RequireHit(const shc::Result& result, const Served& shader, shc_origin origin) {
  if (result->origin != origin || result->size != shader.artifact.size())
    throw std::runtime_error(shader.name + " was no hit: " + result->message);
}

}  // namespace shadercache::testing
