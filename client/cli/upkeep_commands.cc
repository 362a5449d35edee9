// `purge`, and `pin` where it lists or removes pins.

#include <iostream>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/cli/commands.h"
#include "client/cli/fail.h"
#include "client/cli/short_key.h"
#include "client/cli/text.h"
#include "proto/json.h"
#include "proto/valid_utf8.h"

namespace shadercache::cli {
namespace {

void Print(const v1::PurgeCounts& counts, bool is_dry) {
  std::cout << (is_dry ? "would purge " : "purged ") << Counted(counts.purged(), "entry", "entries")
            << '\n';
  for (const std::string& name : counts.examples()) std::cout << "  " << Printable(name) << '\n';
  if (const uint64_t more = counts.purged() - counts.examples_size(); more > 0)
    std::cout << "  and " << more << " more\n";
  if (counts.in_shared_tier() > 0)
    std::cout << "and " << counts.in_shared_tier() << " in the shared tier\n";
  if (counts.shared_tier_is_away())
    std::cout << "the shared tier is away"
              << (is_dry ? "\n" : "; other daemons will follow when it is back\n");
  if (counts.shared() > 0)
    std::cout << "kept " << counts.shared() << " that another project uses\n";
  if (counts.pinned() > 0)
    std::cout << "kept " << counts.pinned() << " under pins, which --force overrides\n";
}

void Print(const v1::Pin& pin, const char* lead, bool json) {
  if (json) return PrintJson(ToJson(pin));
  std::cout << Printable(absl::StrFormat(
                   "%s%s%s: %s%s, since %s", lead, pin.name(),
                   pin.project().empty() ? "" : " (" + pin.project() + ")",
                   Counted(pin.shaders(), "shader", "shaders"),
                   pin.missing() == 0
                       ? ""
                       : absl::StrCat(", ", pin.missing(), " missing from the store"),
                   Date(pin.made_at())))
            << '\n';
}

}  // namespace

int RunPurge(const AdminClient& client, const Arguments& arguments) {
  v1::PurgeRequest request = arguments.purge;
  for (const std::string& digits : arguments.short_keys) {
    const absl::StatusOr<Digest> key = KeyStartingWith(client, digits);
    if (!key.ok()) return Fail(key.status());
    request.add_keys(key->bytes());
  }
  const absl::StatusOr<v1::PurgeCounts> counts = client.Purge(request);
  if (!counts.ok()) return Fail(counts.status());
  std::vector<std::string> unknown_keys;
  for (const std::string& key : counts->unknown_keys())
    unknown_keys.push_back(absl::BytesToHexString(key));
  if (arguments.json) {
    nlohmann::ordered_json line = ToJson(*counts);
    line["unknown_keys"] = unknown_keys;
    PrintJson(line);
  } else {
    Print(*counts, request.dry_run());
  }
  for (const std::string& key : unknown_keys) {
    PrintError(key +
               ": the daemon never had this key, or remembers too little of it to apply the purge; "
               "without other filters engines' local caches drop it, but \"pack --check\" cannot "
               "tell which shader it was");
  }
  const bool kept_named_key = !request.keys().empty() && counts->pinned() > 0;
  if (kept_named_key)
    PrintError("a pinned shader is not withdrawn; remove its pin, or give --force");
  return unknown_keys.empty() && !kept_named_key ? 0 : kExitFailure;
}

int RunListPins(const AdminClient& client, const Arguments& arguments) {
  const absl::StatusOr<v1::ListPinsResponse> listed = client.Pins();
  if (!listed.ok()) return Fail(listed.status());
  const std::string& project = arguments.settings.project;
  for (const v1::Pin& pin : listed->pins()) {
    if (project.empty() || pin.project() == ValidUtf8(project)) Print(pin, "", arguments.json);
  }
  if (listed->pins().empty() && !arguments.json) std::cout << "there are no pins\n";
  return 0;
}

int RunUnpin(const AdminClient& client, const Arguments& arguments) {
  const absl::StatusOr<v1::Pin> pin =
      client.Unpin(ValidUtf8(arguments.settings.project), ValidUtf8(arguments.farm.pin));
  if (!pin.ok()) return Fail(pin.status());
  Print(*pin, "removed ", arguments.json);
  return 0;
}

}  // namespace shadercache::cli
