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

absl::StatusOr<v1::Check> Compare(const AdminClient& client, const Arguments& arguments) {
  std::vector<Input> inputs;
  for (const std::string& path : arguments.paths) {
    absl::StatusOr<Input> input = Input::Read(path, arguments.source);
    if (!input.ok()) return absl::NotFoundError(absl::StrCat(path, ": ", input.status().message()));
    inputs.push_back(*std::move(input));
  }
  absl::StatusOr<v1::Check> check =
      client.Verify(std::string(inputs[0].bytes()), std::string(inputs[1].bytes()),
                    arguments.ignore_interface, arguments.settings);
  absl::string_view message = check.status().message();
  const auto about = [&](const Input& input) {
    return absl::Status(check.status().code(),
                        absl::StrJoin(input.Locate(std::string(message)), "; "));
  };
  if (absl::ConsumePrefix(&message, "reference: ")) return about(inputs[0]);
  if (absl::ConsumePrefix(&message, "candidate: ")) return about(inputs[1]);
  return check;
}

void Print(const v1::Check& check) {
  std::cout << Name(check.outcome()) << (check.reason().empty() ? "" : ": ")
            << Printable(check.reason()) << '\n';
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
  const absl::StatusOr<v1::Check> check = Compare(client, arguments);
  if (!check.ok()) {
    line["error"] = std::string(check.status().message());
    arguments.json ? PrintJson(line) : PrintError(line["error"]);
    // As with cmp and diff, trouble must not pass for a difference.
    return kExitUsage;
  }
  line["verdict"] = Name(check->outcome());
  line.update(ToJson(*check));
  line.erase("outcome");
  if (check->reason().empty()) line.erase("reason");
  arguments.json ? PrintJson(line) : Print(*check);
  if (check->outcome() == v1::OUTCOME_VERIFIED) return 0;
  return check->outcome() == v1::OUTCOME_DIFFERENT ? kExitFailure : kExitOpen;
}

}  // namespace shadercache::cli
