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

// Why each entry must no longer be shipped, by its number.
absl::StatusOr<std::map<uint32_t, std::string>> FindProblems(const AdminClient& client,
                                                             const pack::Reader& reader) {
  std::vector<v1::PackedShader> shaders;
  std::vector<uint32_t> damaged;
  std::string buffer;
  for (uint32_t entry = 0; entry < reader.size(); ++entry) {
    const std::optional<std::string_view> code = reader.Read(entry, buffer);
    if (!code) damaged.push_back(entry);
    shaders.emplace_back().set_id(reader.id(entry).data(), reader.id(entry).size());
    shaders.back().set_sha256(Digest::Of(code.value_or("")).bytes());
  }
  v1::CheckPackRequest request;
  request.set_fingerprint(std::string(reader.fingerprint()));
  request.set_needs_proof(!reader.proved());
  request.set_journal_loss_id(reader.journal_loss_id());
  ASSIGN_OR_RETURN(auto problems, client.CheckPack(std::move(request), shaders));
  for (const uint32_t entry : damaged) problems[entry] = "damaged in the pack";
  return problems;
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

  ASSIGN_OR_RETURN(const auto problems, FindProblems(client, reader));
  const auto only_lacks_proof = [](const auto& problem) {
    return problem.second.starts_with("not proved");
  };
  if (std::ranges::all_of(problems, only_lacks_proof))
    RETURN_IF_ERROR(CheckIsKnown(client, reader));
  size_t unfit = 0;
  for (const auto& [name, entry] : *names) {
    const auto problem = problems.find(entry);
    nlohmann::ordered_json line = {{"name", name}};
    if (problem != problems.end()) {
      ++unfit;
      line["problem"] = problem->second;
      if (!arguments.json) std::cout << Printable(name + ": " + problem->second) << '\n';
    }
    if (arguments.json) PrintJson(line);
  }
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
