#pragma once

#include <memory>

#include "client/command/gather_command.h"
#include "client/rpc/settings.h"
#include "proto/identity/digest.h"
#include "shadercache/shadercache.h"

namespace shadercache::library {

/// A `shc_profile_desc`, with everything that a hit needs computed in advance.
struct Profile : std::enable_shared_from_this<Profile> {
  /// Returns InvalidArgument.
  static absl::StatusOr<std::shared_ptr<const Profile>> Make(const shc_profile_desc* given);
  static const Profile& Default();

  /// Packs hold neither reflection nor reports.
  bool can_use_packs() const { return settings.omit_reflection && !settings.include_reports; }

  /// The options are in canonical form.
  RequestSettings settings;
  std::string encoded_options;
  /// The digest of every setting that affects an answer. It is part of the local cache's keys.
  Digest digest;
  /// Set if it names a compiler.
  std::optional<command::CommandTemplate> command;
};

}  // namespace shadercache::library

struct shc_profile {
  std::shared_ptr<const shadercache::library::Profile> shared;
};
