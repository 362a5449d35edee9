#pragma once

#include <atomic>

#include "server/cache/tiered_cache.h"

namespace shadercache {

/// Says why requests miss. Thread-safe.
class MissDiagnosis {
 public:
  explicit MissDiagnosis(const TieredCache& cache) : cache_(cache) {}

  /// For a request that has just missed. It must be asked before the work is done. With a
  /// command's `input` it names the files and arguments that have changed.
  v1::MissReason Diagnose(const ShaderRequest& request, const std::string& project,
                          const std::string& name, std::string_view input = {}) const;

  /// Notes which input a name stood for, since one entry can go by many names, and only its first
  /// is stored. It takes no lock, and a name may push another out.
  void NoteName(std::string_view project, std::string_view name, const Digest& input);

 private:
  // Both are tags of the index.
  struct RecentName {
    std::atomic<uint64_t> name;
    std::atomic<uint64_t> input;
  };

  std::optional<v1::MissReason> ByOwnKey(const ShaderRequest& request) const;
  std::optional<v1::MissReason> ByToolchain(const ShaderRequest& request) const;
  std::optional<v1::MissReason> ByOptions(const ShaderRequest& request) const;
  std::optional<v1::MissReason> ByName(const ShaderRequest& request, const std::string& project,
                                       const std::string& name) const;
  std::optional<v1::MissReason> ByCommand(std::string_view input, const std::string& project,
                                          const std::string& name) const;

  const TieredCache& cache_;
  std::vector<RecentName> recent_names_ = std::vector<RecentName>(1 << 18);
};

v1::MissCause CauseOf(RemovalCause cause);

/// Both are canonical. Empty only if they are equal.
std::vector<v1::OptionChange> ChangesBetween(const Options& was, const Options& now);

}  // namespace shadercache
