#include <algorithm>
#include <iostream>
#include <map>

#include <absl/strings/str_format.h>

#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/fail.h"
#include "client/cli/text.h"
#include "proto/json.h"
#include "storage/pack/reader.h"

namespace shadercache::cli {
namespace {

// A pack does not say which shader its code was made of.
constexpr char kDoubt[] =
    "cannot tell: this code is wrong for one shader and right for another; in a pack made since it "
    "was found wrong, it is right";

// Why each entry must no longer be shipped, or `kDoubt`, by its number.
using Faults = std::map<uint32_t, std::string>;

// The latest word against each entry, but that it is wrong outlasts any purge.
std::map<uint32_t, v1::Invalidation> NamedInLog(const v1::ListInvalidationsResponse& log,
                                                const pack::Reader& reader) {
  std::map<uint32_t, v1::Invalidation> named;
  std::string buffer;
  for (const v1::Invalidation& invalidation : log.invalidations()) {
    const std::optional<uint32_t> entry = reader.FindById(invalidation.request_id());
    if (!entry || invalidation.swept() || invalidation.fingerprint() != reader.fingerprint())
      continue;
    const std::string packed = Digest::Of(reader.Read(*entry, buffer).value_or("")).bytes();
    if (std::ranges::count(invalidation.still_served(), packed) > 0) {
      named.erase(*entry);
    } else if (invalidation.has_wrong() ? invalidation.wrong().sha256() == packed
                                        : !named[*entry].has_wrong()) {
      named[*entry] = invalidation;
    }
  }
  return named;
}

// Otherwise no pack of a shader that was once purged by its key could ever pass.
absl::StatusOr<bool> WasMadeAgain(const AdminClient& client, const v1::Invalidation& invalidation,
                                  std::string_view code) {
  const bool is_purge = invalidation.still_served().empty();
  if (!is_purge) return false;
  const absl::StatusOr<v1::Explanation> now = client.Explain(Digest::Trusted(invalidation.key()));
  if (!absl::IsNotFound(now.status())) RETURN_IF_ERROR(now.status());
  if (!now.ok() || !now->cached()) return false;
  return client.HasArtifact(code);
}

absl::StatusOr<Faults> FindFaults(const AdminClient& client, const pack::Reader& reader) {
  ASSIGN_OR_RETURN(const v1::ListInvalidationsResponse log, client.Invalidations());
  if (log.incomplete()) {
    return absl::UnavailableError(
        "cannot tell: the daemon is behind with withdrawals; try again, and if it stays so, see "
        "whether its disk is full or its bucket away");
  }
  std::map<std::string, std::string> reason_by_code;
  for (const v1::Invalidation& invalidation : log.invalidations()) {
    if (invalidation.has_wrong())
      reason_by_code[invalidation.wrong().sha256()] = invalidation.reason();
  }
  Faults faults;
  std::string buffer;
  for (const auto& [entry, invalidation] : NamedInLog(log, reader)) {
    ASSIGN_OR_RETURN(const bool is_back,
                     WasMadeAgain(client, invalidation, reader.Read(entry, buffer).value_or("")));
    if (!is_back) faults[entry] = "withdrawn: " + invalidation.reason();
  }
  for (uint32_t entry = 0; entry < reader.size(); ++entry) {
    const std::optional<std::string_view> code = reader.Read(entry, buffer);
    if (!code) faults[entry] = "damaged in the pack";
    if (faults.contains(entry) || reason_by_code.empty()) continue;
    // The log names only the request that was checked, and others may have had the same code.
    const auto wrong = reason_by_code.find(Digest::Of(*code).bytes());
    if (wrong == reason_by_code.end()) continue;
    // The same code can be right for another shader, which then keeps it in the store.
    ASSIGN_OR_RETURN(const bool is_kept, client.HasArtifact(*code));
    faults[entry] = is_kept ? kDoubt : "withdrawn: " + wrong->second;
  }
  return faults;
}

// For a pack of version 0.1, or one that was made with verification off.
absl::Status AddUnproved(const AdminClient& client, const pack::Reader& reader, Faults& faults) {
  std::vector<uint32_t> entries;
  std::vector<v1::PackedShader> shaders;
  std::string buffer;
  for (uint32_t entry = 0; entry < reader.size(); ++entry) {
    if (faults.contains(entry) && faults[entry] != kDoubt) continue;
    entries.push_back(entry);
    shaders.emplace_back().set_id(reader.id(entry).data(), reader.id(entry).size());
    shaders.back().set_sha256(Digest::Of(reader.Read(entry, buffer).value_or("")).bytes());
  }
  ASSIGN_OR_RETURN(const auto reasons, client.CheckPack(shaders));
  for (uint32_t i = 0; i < entries.size(); ++i) {
    // A proof for its own input settles any doubt.
    faults.erase(entries[i]);
    if (reasons.contains(i)) faults[entries[i]] = "not proved: " + reasons.at(i);
  }
  return absl::OkStatus();
}

// The log of a daemon that never had a pack's shaders says nothing about them.
absl::Status CheckIsKnown(const AdminClient& client, const pack::Reader& reader) {
  constexpr uint32_t kSamples = 256;
  std::string buffer;
  for (uint32_t entry = 0; entry < std::min(reader.size(), kSamples); ++entry) {
    ASSIGN_OR_RETURN(const bool known, client.HasArtifact(reader.Read(entry, buffer).value_or("")));
    if (known) return absl::OkStatus();
  }
  return absl::NotFoundError(
      "cannot tell: the daemon does not have this pack's shaders; ask the one that made it, or "
      "pack again");
}

// Returns whether the pack is fit to ship.
absl::StatusOr<bool> CheckPack(const AdminClient& client, const Arguments& arguments) {
  const auto opened = pack::Reader::Open(arguments.check);
  const auto unusable = [&](pack::OpenError error) {
    return absl::DataLossError(arguments.check + ": " + Describe(error));
  };
  if (const auto* error = std::get_if<pack::OpenError>(&opened)) return unusable(*error);
  const pack::Reader& reader = *std::get<0>(opened);
  const auto names = reader.Names();
  if (!names) return unusable(pack::OpenError::kDamaged);

  ASSIGN_OR_RETURN(Faults faults, FindFaults(client, reader));
  if (faults.empty()) RETURN_IF_ERROR(CheckIsKnown(client, reader));
  if (!reader.proved()) RETURN_IF_ERROR(AddUnproved(client, reader, faults));
  size_t unfit = 0;
  for (const auto& [name, entry] : *names) {
    const auto fault = faults.find(entry);
    unfit += fault != faults.end() && fault->second != kDoubt ? 1 : 0;
    if (arguments.json) {
      PrintJson(fault == faults.end()
                    ? nlohmann::ordered_json{{"name", name}}
                    : nlohmann::ordered_json{{"name", name}, {"problem", fault->second}});
    } else if (fault != faults.end()) {
      std::cout << Printable(name + ": " + fault->second) << '\n';
    }
  }
  if (unfit == 0 && !faults.empty())
    return absl::FailedPreconditionError("cannot tell whether the pack is fit to ship");
  if (!arguments.json)
    std::cout << absl::StrFormat("%d of %d shaders are withdrawn, damaged or not proved\n", unfit,
                                 names->size());
  return unfit == 0;
}

}  // namespace

int RunPackCheck(const AdminClient& client, const Arguments& arguments) {
  const absl::StatusOr<bool> fit = CheckPack(client, arguments);
  if (fit.ok()) return *fit ? 0 : kExitFailure;
  // As with `verify`, trouble must not pass for a finding.
  return Fail(fit.status(), kExitUsage);
}

}  // namespace shadercache::cli
