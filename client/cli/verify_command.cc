#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "client/cli/commands.h"
#include "client/cli/text.h"
#include "proto/conversions.h"
#include "proto/json.h"

namespace shadercache::cli {
namespace {

absl::StatusOr<v1::VerifyResponse> Compare(const AdminClient& client, const Arguments& arguments) {
  std::vector<Input> inputs;
  for (const std::string& path : arguments.paths) {
    absl::StatusOr<Input> input = Input::Read(path, arguments.source);
    if (!input.ok()) return absl::NotFoundError(absl::StrCat(path, ": ", input.status().message()));
    inputs.push_back(*std::move(input));
  }
  absl::StatusOr<v1::VerifyResponse> found =
      client.Verify(std::string(inputs[0].bytes()), std::string(inputs[1].bytes()),
                    arguments.ignore_interface, arguments.settings);
  absl::string_view message = found.status().message();
  const auto about = [&](const Input& input) {
    return absl::Status(found.status().code(),
                        absl::StrJoin(input.Locate(std::string(message)), "; "));
  };
  if (absl::ConsumePrefix(&message, "reference: ")) return about(inputs[0]);
  if (absl::ConsumePrefix(&message, "candidate: ")) return about(inputs[1]);
  return found;
}

bool IsProved(const v1::VerifyResponse& found) {
  return found.proof().outcome() == v1::PROOF_OUTCOME_PROVED;
}

// Runs that agree are no proof.
v1::Outcome VerdictOf(const v1::VerifyResponse& found) {
  if (found.check().outcome() == v1::OUTCOME_DIFFERENT) return v1::OUTCOME_DIFFERENT;
  if (IsProved(found)) return v1::OUTCOME_VERIFIED;
  return found.proof().outcome() == v1::PROOF_OUTCOME_UNSUPPORTED ? v1::OUTCOME_UNSUPPORTED
                                                                  : v1::OUTCOME_INCONCLUSIVE;
}

std::string ReasonOf(const v1::VerifyResponse& found) {
  if (VerdictOf(found) == v1::OUTCOME_DIFFERENT) return found.check().reason();
  if (IsProved(found)) return "";
  return found.proof().reason();
}

v1::Outcome RunOf(const v1::VerifyResponse& found) {
  return found.check().has_device() ? found.check().outcome() : v1::OUTCOME_UNSPECIFIED;
}

void Print(const v1::VerifyResponse& found) {
  const v1::Check& check = found.check();
  const v1::Outcome verdict = VerdictOf(found);
  if (verdict == v1::OUTCOME_VERIFIED) {
    std::cout << absl::StrFormat("verified: proved in %d steps\n", found.proof().steps());
  } else if (verdict == v1::OUTCOME_DIFFERENT) {
    std::cout << "different: " << Printable(ReasonOf(found)) << '\n';
  } else {
    std::cout << Name(verdict) << ": not proved: " << Printable(ReasonOf(found)) << "\n  "
              << (check.outcome() == v1::OUTCOME_VERIFIED
                      ? "the runs agreed, which is no proof"
                      : "no run could compare them: " + Printable(check.reason()))
              << '\n';
  }
  if (!check.note().empty()) std::cout << "  " << Printable(check.note()) << '\n';
  if (check.trials() == 0) return;
  std::cout << absl::StrFormat("  %s\n  on %s, %s\n", Trials(check),
                               Printable(check.device().name()),
                               Printable(check.device().driver()));
}

}  // namespace

int RunVerify(const AdminClient& client, const Arguments& arguments) {
  nlohmann::ordered_json line = {{"reference", arguments.paths[0]},
                                 {"candidate", arguments.paths[1]}};
  const absl::StatusOr<v1::VerifyResponse> found = Compare(client, arguments);
  if (!found.ok()) {
    line["error"] = std::string(found.status().message());
    arguments.json ? PrintJson(line) : PrintError(line["error"]);
    // As with cmp and diff, an error has another exit status than a difference.
    return kExitUsage;
  }
  const v1::Outcome verdict = VerdictOf(*found);
  line["verdict"] = Name(verdict);
  line.update(ToJson(found->check()));
  for (const char* replaced : {"outcome", "reason", "kind"}) line.erase(replaced);
  if (verdict != v1::OUTCOME_VERIFIED) line["reason"] = ReasonOf(*found);
  line["evidence"] = {{"proof", Name(found->proof().outcome())},
                      {"side_by_side", NameOfRun(RunOf(*found))}};
  if (!found->proof().reason().empty()) line["evidence"]["proof_reason"] = found->proof().reason();
  if (!found->check().reason().empty())
    line["evidence"]["side_by_side_reason"] = found->check().reason();
  arguments.json ? PrintJson(line) : Print(*found);
  if (verdict == v1::OUTCOME_VERIFIED) return 0;
  return verdict == v1::OUTCOME_DIFFERENT ? kExitFailure : kExitUndecided;
}

}  // namespace shadercache::cli
