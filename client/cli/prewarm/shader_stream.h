#pragma once

#include "client/cli/prewarm/manifest.h"
#include "client/cli/prewarm/pipeline_import.h"
#include "proto/identity/digest.h"

namespace shadercache::cli {

/// The bytes that a daemon gets, which permutations share.
struct StreamedInput {
  std::string bytes;
  Digest digest;
};

struct StreamedShader {
  std::string name;
  /// The input, or why it could not be read.
  absl::StatusOr<std::shared_ptr<const StreamedInput>> input;
  Options options;
};

/// Reads the manifests among `paths`, so that a mistake in one shows before any work starts. Every
/// other path becomes an entry by itself.
absl::StatusOr<std::vector<ManifestEntry>> ReadManifests(const std::vector<std::string>& paths,
                                                         const ShaderSettings& settings);

/// Gives each shader in turn, in the same order on every run, until `take` fails. It holds one file
/// at a time. `pipelines` gets what archives hold.
absl::Status StreamShaders(const std::vector<ManifestEntry>& entries,
                           const std::function<absl::Status(StreamedShader)>& take,
                           PipelineImport& pipelines);

}  // namespace shadercache::cli
