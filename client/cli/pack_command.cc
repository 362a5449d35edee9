#include <algorithm>
#include <iostream>
#include <mutex>

#include <absl/strings/str_format.h>

#include "client/cli/compile_files.h"
#include "client/cli/fail.h"
#include "client/cli/files.h"
#include "client/cli/text.h"
#include "proto/identity/request_id.h"
#include "proto/json.h"
#include "proto/status_macros.h"
#include "proto/toolchain_name.h"
#include "storage/pack/reader.h"
#include "storage/pack/writer.h"

namespace shadercache::cli {
namespace {

absl::StatusOr<Digest> FingerprintOf(const AdminClient& client, const RequestSettings& settings) {
  if (const std::optional<Digest> given = Digest::FromHex(settings.toolchain)) return *given;
  ASSIGN_OR_RETURN(const v1::Stats stats, client.Stats());
  for (const v1::Toolchain& toolchain : stats.toolchains()) {
    const std::optional<Digest> fingerprint = Digest::FromHex(toolchain.fingerprint());
    if (fingerprint && NamesToolchain(settings.toolchain, toolchain.name())) return *fingerprint;
  }
  return absl::NotFoundError("the daemon has no toolchain named " + settings.toolchain);
}

absl::Status WritePack(const AdminClient& client, Arguments arguments) {
  ASSIGN_OR_RETURN(const Digest fingerprint, FingerprintOf(client, arguments.settings));
  // A daemon that restarts with another toolchain must not fill the rest of the pack.
  arguments.settings.toolchain = fingerprint.hex();
  ASSIGN_OR_RETURN(const Options options, Canonical(arguments.settings.options));
  const std::string encoded_options = Encode(options);

  // Names are the paths that `compile` would write to, if the pack were a folder.
  const std::filesystem::path root = arguments.out + "/";
  std::mutex mutex;
  std::vector<pack::Shader> shaders;
  Depfiles depfiles(arguments.depfile);
  const auto add = [&](const Delivery& served) {
    if (served.WasReadFrom(arguments.out))
      return absl::FailedPreconditionError("the pack would replace it; name another output");
    depfiles.Add(arguments.out, served.Dependencies());
    pack::Shader shader{served.job.output.lexically_relative(root).generic_string(),
                        RequestId(served.input_digest, encoded_options),
                        std::string(served.artifact)};
    const std::lock_guard lock(mutex);
    shaders.push_back(std::move(shader));
    return absl::OkStatus();
  };
  if (!CompileFiles(arguments, root, add)) {
    return absl::FailedPreconditionError("no pack was written, since it would lack shaders");
  }
  ASSIGN_OR_RETURN(const std::string bytes,
                   pack::Write(std::move(shaders), fingerprint, arguments.compress));
  RETURN_IF_ERROR(WriteAtomically(arguments.out, bytes));
  RETURN_IF_ERROR(depfiles.Write());
  if (!arguments.json) {
    (arguments.out == "/dev/stdout" ? std::cerr : std::cout)
        << "  pack      " << ByteCount(bytes.size()) << '\n';
  }
  return absl::OkStatus();
}

// Why each entry must no longer be shipped, by its number.
absl::StatusOr<std::map<uint32_t, std::string>> FindFaults(const AdminClient& client,
                                                           const pack::Reader& reader) {
  ASSIGN_OR_RETURN(const v1::ListInvalidationsResponse log, client.Invalidations());
  std::map<uint32_t, std::string> faults;
  std::string buffer;
  for (const v1::Invalidation& invalidation : log.invalidations()) {
    const std::optional<uint32_t> entry = reader.FindById(invalidation.request_id());
    if (!entry || invalidation.swept() || invalidation.fingerprint() != reader.fingerprint())
      continue;
    const std::string packed = Digest::Of(reader.Read(*entry, buffer).value_or("")).bytes();
    // The latest word on a key stands.
    faults[*entry] = "withdrawn: " + invalidation.reason();
    if (std::ranges::count(invalidation.still_served(), packed) > 0) faults.erase(*entry);
  }
  for (uint32_t entry = 0; entry < reader.size(); ++entry) {
    if (!reader.Read(entry, buffer)) faults[entry] = "damaged in the pack";
  }
  return faults;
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

  ASSIGN_OR_RETURN(const auto faults, FindFaults(client, reader));
  if (faults.empty()) RETURN_IF_ERROR(CheckIsKnown(client, reader));
  size_t unfit = 0;
  for (const auto& [name, entry] : *names) {
    const auto fault = faults.find(entry);
    unfit += fault != faults.end() ? 1 : 0;
    if (arguments.json) {
      PrintJson(fault == faults.end()
                    ? nlohmann::ordered_json{{"name", name}}
                    : nlohmann::ordered_json{{"name", name}, {"problem", fault->second}});
    } else if (fault != faults.end()) {
      std::cout << Printable(name + ": " + fault->second) << '\n';
    }
  }
  if (!arguments.json)
    std::cout << absl::StrFormat("%d of %d shaders are withdrawn or damaged\n", unfit,
                                 names->size());
  return unfit == 0;
}

}  // namespace

int RunPack(const AdminClient& client, const Arguments& arguments) {
  const absl::Status status = WritePack(client, arguments);
  return status.ok() ? 0 : Fail(status);
}

int RunPackCheck(const AdminClient& client, const Arguments& arguments) {
  const absl::StatusOr<bool> fit = CheckPack(client, arguments);
  if (fit.ok()) return *fit ? 0 : kExitFailure;
  // As with `verify`, trouble must not pass for a finding.
  return Fail(fit.status(), kExitUsage);
}

}  // namespace shadercache::cli
