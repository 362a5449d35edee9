#pragma once

#include <span>

#include "test/bench/served_corpus.h"

namespace shadercache::testing {

/// Any number of distinct shaders: the corpus's served modules of up to 16 KiB, each with many ids
/// of its generator.
class Variants {
 public:
  Variants(const fs::path& corpus, std::span<const Served> served);

  std::string operator[](uint32_t number) const;
  /// Has them compiled, and throws unless all are served.
  void Fetch(const shc::Client& client, uint32_t first, uint32_t count,
             const shc::Profile& profile = {}) const;

 private:
  std::vector<std::string> modules_;
};

void BenchChurn(const fs::path& corpus);
void BenchLongSoak(const fs::path& corpus);
void BenchMillion(const fs::path& corpus);
void BenchOverload(const fs::path& corpus);
void BenchSoak(const fs::path& corpus);

}  // namespace shadercache::testing
