#pragma once

#include "test/support/engine.h"

// What write_samples.cc and samples_test.cc must agree on.

namespace shadercache::testing::samples {

/// It names the local cache's folder. Nothing listens there when the samples are read.
inline const std::string kServer = "unix:samples.socket";
inline constexpr shc_d3d12_cache_desc kDriverCache{
    sizeof(kDriverCache), "game", "menu", 1, 2, 3, 4, 5};
inline constexpr char kDriverCacheBytes[] = "a pipeline state";
/// Of those in inputs/. The packs and the local cache hold just these.
inline const std::vector<std::string> kModules = {"lost_update.spv", "tone_map.spv"};
/// Those of `shadercache list`, which lists/ holds as they were when the store was copied.
inline const std::vector<std::string> kLists = {"shaders", "requests", "pipelines"};
/// In the bucket's log: a purge, a pin and a withdrawal.
inline constexpr uint64_t kDirectives = 3;

inline shc::Profile Reflecting() { return ProfileWith({.flags = SHC_PROFILE_WITH_REFLECTION}); }

}  // namespace shadercache::testing::samples
