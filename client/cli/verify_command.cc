#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/text.h"
#include "proto/conversions.h"
#include "proto/json.h"

namespace shadercache::cli {
namespace {

absl::StatusOr<v1::Check> Compare(const AdminClient& client, const Arguments& arguments) {
  const auto about = [](const std::string& path, const absl::Status& status,
                        absl::string_view message) {
    return absl::Status(status.code(), path + ": " + std::string(message));
  };
  std::vector<std::string> modules;
  for (const std::string& path : arguments.paths) {
    absl::StatusOr<std::string> bytes = ReadInput(path);
    if (!bytes.ok()) return about(path, bytes.status(), bytes.status().message());
    modules.push_back(*std::move(bytes));
  }
  absl::StatusOr<v1::Check> check = client.Verify(
      modules[0], modules[1], arguments.ignore_interface, arguments.settings.toolchain);
  absl::string_view message = check.status().message();
  if (absl::ConsumePrefix(&message, "reference: "))
    return about(arguments.paths[0], check.status(), message);
  if (absl::ConsumePrefix(&message, "candidate: "))
    return about(arguments.paths[1], check.status(), message);
  return check;
}

void Print(const v1::Check& check) {
  std::cout << Name(check.outcome()) << (check.reason().empty() ? "" : ": ")
            << Printable(check.reason()) << '\n';
  if (!check.note().empty()) std::cout << "  " << Printable(check.note()) << '\n';
  if (check.trials() == 0) return;
  std::cout << absl::StrFormat(
      "  %d trials (%d more dropped), %d values matched, %d of %d blocks ran\n  on %s, %s\n",
      check.trials(), check.dropped_trials(), check.values_compared(), check.blocks_covered(),
      check.blocks(), Printable(check.device().name()), Printable(check.device().driver()));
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
