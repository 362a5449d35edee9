#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/environment.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/output_set.h"
#include "client/cli/short_key.h"
#include "client/cli/text.h"
#include "client/launcher/launcher.h"
#include "proto/command/uncached.h"
#include "proto/conversions.h"
#include "proto/json.h"
#include "proto/valid_utf8.h"

namespace shadercache::cli {
namespace {

absl::StatusOr<v1::Explanation> AskOfCommand(const AdminClient& client,
                                             const Arguments& arguments) {
  const absl::StatusOr<launcher::PreparedCommand> prepared =
      launcher::Prepare(arguments.compiler_command);
  if (const absl::Status& why = prepared.status(); !why.ok()) {
    return absl::NotFoundError(
        absl::StrCat("it cannot be cached (", Name(command::ReasonOf(why)), "): ", why.message()));
  }
  RequestSettings settings = arguments.settings;
  if (settings.project.empty()) settings.project = Variable("SHADERCACHE_PROJECT");
  ASSIGN_OR_RETURN(v1::Explanation entry, client.Explain(Encode(prepared->gathered.bundle),
                                                         prepared->line.input(), settings));
  std::map<std::string, std::string> local_paths;
  for (const command::MappedPath& source : prepared->gathered.sources)
    local_paths.emplace(command::NormalPath(source.bundled), source.local);
  for (v1::OptionChange& change : *entry.mutable_miss()->mutable_changes()) {
    for (auto* values : {change.mutable_was(), change.mutable_now()}) {
      for (std::string& value : *values) {
        value = local_paths.contains(value) ? ValidUtf8(local_paths.at(value))
                                            : command::WithoutRoots(value);
      }
    }
  }
  return entry;
}

absl::StatusOr<v1::Explanation> Ask(const AdminClient& client, const Arguments& arguments) {
  if (!arguments.compiler_command.empty()) return AskOfCommand(client, arguments);
  const std::string& subject = arguments.paths.front();
  if (const std::optional<Digest> key = Digest::FromHex(subject);
      key && !std::filesystem::exists(subject)) {
    return client.Explain(*key);
  }
  if (std::ranges::all_of(subject, absl::ascii_isxdigit) && !std::filesystem::exists(subject)) {
    ASSIGN_OR_RETURN(const Digest key, KeyStartingWith(client, subject));
    return client.Explain(key);
  }
  ASSIGN_OR_RETURN(const Input input, Input::Read(subject, arguments.source));
  return client.Explain(std::string(input.bytes()), subject, arguments.settings);
}

std::string Millis(uint64_t micros) { return absl::StrFormat("%.1f ms", micros / 1000.0); }

const char* Meaning(v1::MissCause cause) {
  switch (cause) {
    case v1::MISS_CAUSE_NEW_SHADER:
      return "new shader: neither its bytes nor its name were known";
    case v1::MISS_CAUSE_NEW_BYTES:
      return "new bytes: a shader of that name was cached with others";
    case v1::MISS_CAUSE_OTHER_OPTIONS:
      return "other options: these bytes were cached, compiled otherwise";
    case v1::MISS_CAUSE_NEW_TOOLCHAIN:
      return "new toolchain: it was cached as other tools made it";
    case v1::MISS_CAUSE_EVICTED:
      return "evicted: it made room for others";
    case v1::MISS_CAUSE_PURGED:
      return "purged: it was cached, and taken out";
    case v1::MISS_CAUSE_DAMAGED:
      return "damaged: what was stored did not match its digest";
    case v1::MISS_CAUSE_UNCHECKED:
      return "unchecked: it was cached without the proof or smoke test that was asked for";
    default:
      return "for a cause that this version does not know";
  }
}

void PrintChangedFiles(const v1::OptionChange& change) {
  for (const std::string& path : change.now())
    PrintRow("", path + (std::ranges::count(change.was(), path) > 0 ? " has changed"
                                                                    : " is read, and was not"));
  for (const std::string& path : change.was()) {
    if (std::ranges::count(change.now(), path) == 0) PrintRow("", path + " was read, and is not");
  }
}

void PrintMiss(const char* label, const v1::MissReason& miss) {
  PrintRow(label, Meaning(miss.cause()));
  const auto list = [](const auto& values) {
    return values.empty() ? "not set" : absl::StrJoin(values, ", ");
  };
  for (const v1::OptionChange& change : miss.changes()) {
    if (change.option() == "file") {
      PrintChangedFiles(change);
      continue;
    }
    PrintRow("", change.was().empty() && change.now().empty()
                     ? change.option() + ": in another order"
                     : absl::StrCat(change.option(), ": was ", list(change.was()), ", now ",
                                    list(change.now())));
  }
  if (!miss.nearest_key().empty())
    PrintRow("", "compare " + absl::BytesToHexString(miss.nearest_key()));
}

std::string WithReason(const std::string& outcome, const std::string& reason) {
  return Spaced(outcome) + (reason.empty() ? "" : ": " + reason);
}

void PrintCheck(const v1::Check& check) {
  const bool is_smoke_test = check.kind() == v1::CHECK_KIND_SMOKE_TEST;
  const bool is_search = check.kind() == v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH;
  const std::string outcome =
      is_smoke_test ? Name(SmokeTestOf(check.outcome())) : NameOfRun(check.outcome());
  PrintRow(is_smoke_test ? "smoke test" : "compared",
           absl::StrCat(is_search ? "the rejected result: " : "", Spaced(outcome), " on ",
                        check.device().name(), ", ", check.device().driver()));
  if (!check.reason().empty()) PrintRow("", check.reason());
  PrintRow("", is_smoke_test ? "in " + Millis(check.micros())
                             : absl::StrCat(Trials(check), ", ", Millis(check.micros())));
  if (!check.note().empty()) PrintRow("", check.note());
}

void PrintEvidence(const v1::Evidence& evidence, const v1::Report& report) {
  PrintRow("proof", WithReason(Name(evidence.proof()), report.proof().reason()));
  if (report.proof().steps() > 0)
    PrintRow("", absl::StrCat(report.proof().steps(), " steps, ", Millis(report.proof().micros())));
  const auto is_smoke_test = [](const v1::Check& check) {
    return check.kind() == v1::CHECK_KIND_SMOKE_TEST;
  };
  if (std::ranges::none_of(report.checks(), is_smoke_test))
    PrintRow("smoke test", WithReason(Name(evidence.smoke_test()), evidence.smoke_test_reason()));
  for (const v1::Check& check : report.checks()) PrintCheck(check);
}

void Print(const v1::Explanation& entry) {
  if (!entry.cached()) return PrintMiss("miss", entry.miss());
  PrintRow("name", entry.name());
  PrintRow("key", absl::BytesToHexString(entry.key()));
  if (entry.has_miss())
    PrintMiss(entry.miss().cause() == v1::MISS_CAUSE_UNCHECKED ? "next miss" : "first miss",
              entry.miss());
  if (entry.has_refusal()) {
    for (const absl::string_view line : absl::StrSplit(entry.refusal().message(), '\n'))
      PrintRow("refused", std::string(line));
    return;
  }
  const v1::Report& report = entry.report();
  PrintRow("verdict",
           absl::StrCat(Name(entry.verdict()), entry.reason().empty() ? "" : ": ", entry.reason()));
  if (!entry.culprit().empty()) PrintRow("culprit", entry.culprit());
  if (entry.verdict() == v1::VERDICT_INCONCLUSIVE || entry.verdict() == v1::VERDICT_UNSUPPORTED)
    PrintRow("served", "the reference, unless verification is off");
  if (entry.verdict() == v1::VERDICT_FALLBACK) {
    PrintRow("served",
             report.optimised_bytes() == 0 || entry.evidence().proof() > v1::PROOF_OUTCOME_PROVED
                 ? "the reference"
                 : "what the other passes made, which the rows below describe");
  }
  if (!report.front_end().empty())
    PrintRow(entry.compiler().empty() ? "front end" : "compiler", report.front_end());
  if (!report.toolchain().empty())
    PrintRow(
        "toolchain",
        absl::StrCat(report.toolchain(), ", ", Name(static_cast<TargetEnv>(report.target_env())),
                     ", ", Name(static_cast<BlockLayout>(report.block_layout())), " block layout"));
  PrintRow("size", absl::StrCat(
                       ByteCount(report.input_bytes()), " input, ",
                       ByteCount(report.reference_bytes()), " reference, ",
                       report.optimised_bytes() == 0 ? "none" : ByteCount(report.optimised_bytes()),
                       " optimised", report.unchanged() ? " (unchanged)" : ""));
  PrintRow("compiled", "in " + Millis(report.compile_micros()));
  if (!report.reference_passes().empty()) {
    PrintRow(report.legalized() ? "legalized" : "prepared",
             absl::StrJoin(report.reference_passes(), " "));
  }
  if (!report.passes().empty()) PrintRow("passes", absl::StrJoin(report.passes(), " "));
  for (const std::string& warning : report.warnings()) PrintRow("warning", warning);
  PrintEvidence(entry.evidence(), report);
}

using Files = std::map<std::string, std::string>;

absl::Status CheckKeepsInputs(const OutputSet& outputs, const Arguments& arguments) {
  std::vector<std::string> inputs = arguments.credentials.files;
  if (const std::string& subject = arguments.paths.front(); FileIdOf(subject)) {
    ASSIGN_OR_RETURN(const Input input, Input::Read(subject, arguments.source));
    inputs.insert(inputs.end(), input.paths().begin(), input.paths().end());
  }
  const std::optional<OverwrittenInput> overwritten = outputs.FindOverwritten(inputs);
  if (!overwritten) return absl::OkStatus();
  return absl::FailedPreconditionError(
      (overwritten->input == arguments.paths.front() ? "" : overwritten->input + ": ") +
      overwritten->message);
}

absl::Status WriteReproducer(const Files& files, const Arguments& arguments) {
  // The names come from the daemon, and must not lead out of the folder.
  const auto path_of = [&](const std::filesystem::path& name) {
    return arguments.out / name.filename();
  };
  // Not every fault has these files, and those left by an earlier reproducer would mislead.
  constexpr std::array kOptionalFiles = {"candidate.spv", "inputs.txt", "differences.txt",
                                         "comparison.png"};
  OutputSet outputs;
  for (const char* name : kOptionalFiles) outputs.Add(path_of(name), "the reproducer's");
  for (const auto& [name, bytes] : files) outputs.Add(path_of(name), "the reproducer's");
  RETURN_IF_ERROR(CheckKeepsInputs(outputs, arguments));

  for (const char* name : kOptionalFiles) {
    std::error_code absent;
    std::filesystem::remove(path_of(name), absent);
  }
  std::vector<std::string> names;
  for (const auto& [name, bytes] : files) {
    names.push_back(std::filesystem::path(name).filename().string());
    RETURN_IF_ERROR(WriteAtomically(path_of(name), bytes));
  }
  if (!arguments.json) PrintRow("reproducer", arguments.out + ": " + absl::StrJoin(names, " "));
  return absl::OkStatus();
}

}  // namespace

int RunExplain(const AdminClient& client, const Arguments& arguments) {
  absl::StatusOr<v1::Explanation> entry = Ask(client, arguments);
  absl::StatusOr<Files> reproducer;
  if (entry.ok() && entry->cached() && !arguments.out.empty()) {
    reproducer = client.Reproduce(Digest::Trusted(entry->key()));
    // Reproduce has waited for the search for a counterexample, which adds to the entry.
    if (reproducer.ok()) entry = Ask(client, arguments);
  }
  absl::Status status = entry.status();
  if (entry.ok()) {
    nlohmann::ordered_json line = ToJson(*entry);
    line["key"] = absl::BytesToHexString(entry->key());
    line["miss"]["cause"] = Name(entry->miss().cause());
    line["miss"]["nearest_key"] = absl::BytesToHexString(entry->miss().nearest_key());
    line["verdict"] = Name(entry->verdict());
    line["evidence"] = JsonOfEvidence(entry->evidence());
    if (!entry->cached() || entry->has_refusal()) {
      line.erase("verdict");
      line.erase("evidence");
    }
    arguments.json ? PrintJson(line) : Print(*entry);
    if (!entry->cached()) status = absl::NotFoundError("it is not in the cache");
    if (status.ok() && !arguments.out.empty())
      status = reproducer.ok() ? WriteReproducer(*reproducer, arguments) : reproducer.status();
  }
  if (!status.ok()) PrintError(arguments.paths.front() + ": " + std::string(status.message()));
  return status.ok() ? 0 : kExitFailure;
}

}  // namespace shadercache::cli
