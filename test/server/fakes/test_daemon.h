#pragma once

#include <future>

#include "server/core/core.h"
#include "test/server/fakes/fake_compiler.h"
#include "test/server/fakes/memory_bucket.h"
#include "test/support/await.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {

inline constexpr auto kOff = v1::VERIFY_POLICY_OFF;
inline constexpr auto kBestEffort = v1::VERIFY_POLICY_BEST_EFFORT;
inline constexpr auto kRequired = v1::VERIFY_POLICY_REQUIRED;

inline const Grant kEveryRole{.name = "admin", .roles = ~0ULL};

/// How a shader is asked for.
struct Asking {
  v1::VerifyPolicy verify = kBestEffort;
  std::string project;
  std::string name;
  /// Gives the request another key, and the same modules.
  std::string define;
  std::string toolchain;
  bool is_farm = false;
  bool sends_input = true;
};

v1::Batch BatchOf(const std::string& shader, const Asking& how = {});

/// What a client would get.
struct Reply {
  absl::Status error;
  v1::Shader shader;
  /// Downloaded, if it is large.
  std::string code;
  /// "memory", "disk" or "shared" for a hit, or else the cause of the miss.
  std::string origin;

  Digest key() const { return Digest::Trusted(shader.key()); }
};

/// A request that is under way. It is abandoned when this goes.
class PendingReply {
 public:
  PendingReply(Core& core, const std::string& shader, const Asking& how);

  bool is_ready() const;
  Reply Get();

 private:
  class Sink;

  Core* core_;
  v1::Batch batch_;
  std::shared_ptr<Sink> sink_;
};

/// A daemon inside the test's process, without its ports: the real store and policy, fake workers,
/// and for a fleet a bucket in memory.
class TestDaemon {
 public:
  struct Options {
    /// Empty for none.
    std::string device;
    /// Otherwise the device only runs what somebody waits for.
    bool checks_in_background = false;
    size_t workers = 1;
    size_t max_queued = 8192;
    uint64_t max_bytes = 64 << 20;
    uint64_t memory_bytes = 16 << 20;
    uint64_t max_driver_cache = 0;
    /// Gives the toolchains other fingerprints.
    std::string tools_version = "1";
    bool retries_provisional = false;
    MemoryBucket* bucket = nullptr;
    uint64_t lines_per_checkpoint = 256;
    /// In place of a fleet's.
    std::optional<Core::Remote> remote;
    rocksdb::Env* env = nullptr;
    PipelineFarm::Options pipelines;
  };

  explicit TestDaemon(Options initial) : options(std::move(initial)) { Start(); }
  TestDaemon() : TestDaemon(Options()) {}

  /// With the options as they are now.
  void Start();
  void Stop() { core_ = nullptr; }
  void Restart() {
    Stop();
    Start();
  }

  Core& core() const { return *core_; }
  fs::path data() const { return folder_ / "data"; }

  PendingReply Submit(const std::string& shader, const Asking& how = {}) const {
    return {*core_, shader, how};
  }
  Reply Ask(const std::string& shader, const Asking& how = {}) const {
    return Submit(shader, how).Get();
  }
  /// Whether this daemon's own tiers would answer it. It counts as no use.
  bool Has(const std::string& shader, const Asking& how = {}) const;
  ShaderRequest RequestFor(const std::string& shader, const Asking& how = {}) const;

  /// Takes a `PurgeRequest` as text.
  absl::StatusOr<v1::PurgeCounts> Purge(const std::string& filters,
                                        const std::vector<Digest>& keys = {},
                                        const Grant& grant = kEveryRole) const;
  absl::StatusOr<v1::PurgeCounts> PurgeKey(const Digest& key) const { return Purge("", {key}); }

  /// Starts and seals a job, whose spec is given as text, as `prewarm --detach` would.
  v1::Job StartJob(const std::vector<std::string>& shaders, const std::string& spec = "") const;
  v1::Job AwaitJob(uint64_t number) const;
  v1::Job Prewarm(const std::vector<std::string>& shaders, const std::string& spec = "") const {
    return AwaitJob(StartJob(shaders, spec).number());
  }

  /// Does at once what the background would for the entry under `key`.
  void RunChecks(const Digest& key);
  /// Asks unchecked, and then has the device find the shader wrong. Returns what was first served.
  Reply Ban(const std::string& shader, const Asking& how = {});

  std::vector<v1::Invalidation> Log(uint64_t after = 0) const;
  /// Returns once a fleet has all that this daemon has made and withdrawn, and it has the others'.
  void Sync() const;

  Options options;
  FakeCompiler compiler;
  MemoryBucket::Link link;

 private:
  const TempDir folder_;
  std::unique_ptr<Core> core_;
};

/// "shader 0", "shader 1" and so on, each with that many bytes that do not compress.
std::vector<std::string> NumberedTexts(int first, int count, size_t padding = 0);

template <typename Message>
Message FromText(const std::string& text);

}  // namespace shadercache::testing
