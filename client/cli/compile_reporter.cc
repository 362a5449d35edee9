#include "client/cli/compile_reporter.h"

#include <bit>
#include <iostream>

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/cli/files.h"
#include "client/cli/standard_streams.h"
#include "client/cli/text.h"
#include "proto/conversions.h"
#include "proto/identity/input_kind.h"
#include "proto/json.h"

namespace shadercache::cli {
namespace {

constexpr size_t kMaxNotes = 8;
constexpr size_t kBarWidth = 30;
constexpr std::chrono::milliseconds kBarInterval(50);

enum Severity { kFallback, kCompilerWarning, kLegalized, kUnproved };

// Editors and build tools recognise a compiler's message by these words after the file and line.
bool IsDiagnostic(const std::string& line) {
  return absl::StrContains(line, ": error: ") || absl::StrContains(line, ": warning: ");
}

std::vector<std::string> WarningsOf(const Input& input, const shc_result& shader) {
  std::vector<std::string> warnings = absl::StrSplit(shader.warnings, '\n', absl::SkipEmpty());
  for (std::string& warning : warnings) {
    if (IsDiagnostic(warning)) warning = input.Locate(warning).front();
  }
  return warnings;
}

bool RanThroughVkd3d(const shc_result& shader) {
  return KindOf({static_cast<const char*>(shader.data), shader.size}) == InputKind::kContainer &&
         shader.smoke_test == SHC_SMOKE_TEST_PASSED;
}

// The enums of the C API and of the contract agree number for number.
v1::Evidence EvidenceOf(const shc_result& shader) {
  v1::Evidence evidence;
  evidence.set_proof(static_cast<v1::ProofOutcome>(shader.proof));
  evidence.set_smoke_test(static_cast<v1::SmokeTest>(shader.smoke_test));
  evidence.set_smoke_test_reason(shader.smoke_test_reason);
  evidence.set_side_by_side(static_cast<v1::Outcome>(shader.side_by_side));
  return evidence;
}

// "3 passed, 1 not run".
template <typename Counts>
std::string ListByName(const Counts& counts) {
  return absl::StrJoin(counts, ", ", [](std::string* out, const auto& count) {
    absl::StrAppend(out, count.second, " ", Spaced(Name(count.first)));
  });
}

nlohmann::ordered_json Line(const FileTask& task, const Input& input, const shc_result& shader,
                            bool details) {
  using Json = nlohmann::ordered_json;
  Json line = {{"input", task.input.string()},
               {"output", task.output.string()},
               {"key", std::bit_cast<Digest>(shader.key).hex()},
               {"cache", shader.origin == SHC_ORIGIN_COMPILED ? "miss" : "hit"},
               {"verdict", Name(static_cast<v1::Verdict>(shader.verdict))}};
  if (*shader.message != '\0') line["reason"] = shader.message;
  if (*shader.culprit != '\0') line["culprit"] = shader.culprit;
  line["evidence"] = JsonOfEvidence(EvidenceOf(shader));
  if (shader.blocks > 0) {
    line["blocks_covered"] = shader.blocks_covered;
    line["blocks"] = shader.blocks;
  }
  if ((shader.flags & SHC_RESULT_PROVISIONAL) != 0) line["provisional"] = true;
  if ((shader.flags & SHC_RESULT_LEGALIZED) != 0) line["legalized"] = true;
  if ((shader.flags & SHC_RESULT_UNCHANGED) != 0) line["unchanged"] = true;
  if (RanThroughVkd3d(shader)) line["smoke_test"] = "through vkd3d";
  if (*shader.warnings != '\0') line["warnings"] = WarningsOf(input, shader);
  if (details) {
    line["input_can_stand_in"] = shader.stand_in == SHC_STAND_IN_YES;
    line["reflection"] = Json::parse(shader.reflection_json);
    line["report"] = Json::parse(shader.report_json);
  }
  return line;
}

}  // namespace

CompileReporter::CompileReporter(const Arguments& arguments, const WorkList& work)
    : arguments_(arguments), work_(work), on_terminal_(ErrorsGoToTerminal() && !arguments.json) {
  DrawBar();
}

void CompileReporter::Served(const FileTask& task, const Input& input, const shc_result& shader) {
  const std::lock_guard lock(mutex_);
  ++(shader.origin == SHC_ORIGIN_COMPILED ? misses_ : hits_);
  const auto verdict = static_cast<v1::Verdict>(shader.verdict);
  ++verdicts_[verdict];
  const v1::Evidence evidence = EvidenceOf(shader);
  ++proofs_[evidence.proof()];
  ++smoke_tests_[evidence.smoke_test()];
  if (evidence.side_by_side() != v1::OUTCOME_UNSPECIFIED)
    ++side_by_side_runs_[NameOfRun(evidence.side_by_side())];
  if (!arguments_.settings.options.guard_bindless.empty()) {
    const auto reflection = nlohmann::json::parse(shader.reflection_json);
    for (const nlohmann::json& guard : reflection.at("bindless_guards"))
      guarded_.insert({guard.at("table").at("set"), guard.at("table").at("binding")});
  }
  bytes_in_ += input.bytes().size();
  bytes_out_ += shader.size;
  blocks_ += shader.blocks;
  blocks_covered_ += shader.blocks_covered;
  const auto note = [&](Severity severity, const auto&... parts) {
    notes_.emplace(std::pair(severity, task.input.string()), absl::StrCat(parts...));
  };
  if (verdict == v1::VERDICT_FALLBACK) {
    note(kFallback, Name(verdict), *shader.culprit == '\0' ? "" : " without ", shader.culprit, ": ",
         shader.message);
  } else if (verdict != v1::VERDICT_VERIFIED &&
             (verdict != v1::VERDICT_SKIPPED || !arguments_.source.compiler.empty())) {
    note(kUnproved, Name(verdict), ": ", shader.message);
  }
  if ((shader.flags & SHC_RESULT_LEGALIZED) != 0) note(kLegalized, "legalized, ", Name(verdict));
  for (const std::string& warning : WarningsOf(input, shader)) {
    if (!IsDiagnostic(warning)) {
      note(kCompilerWarning, "warning: ", warning);
    } else if (!arguments_.json) {
      Print(warning);
    }
  }
  run_through_vkd3d_ += RanThroughVkd3d(shader) ? 1 : 0;
  if (arguments_.json) PrintJson(Line(task, input, shader, arguments_.details));
  DrawBar();
}

void CompileReporter::Failed(const FileTask& task, const std::string& why) {
  Failed(task, std::vector{task.input.string() + ": " + why});
}

void CompileReporter::Failed(const FileTask& task, const std::vector<std::string>& lines) {
  const std::lock_guard lock(mutex_);
  ++failures_;
  if (arguments_.json) {
    PrintJson({{"input", task.input.string()}, {"error", absl::StrJoin(lines, "\n")}});
  } else {
    for (const std::string& line : lines) Print(line);
  }
  DrawBar();
}

void CompileReporter::Skipped(std::span<const FileTask> tasks) {
  const std::string why = "not tried, since no daemon answers at " + arguments_.server;
  if (arguments_.json) {
    for (const FileTask& task : tasks) Failed(task, why);
    return;
  }
  const std::lock_guard lock(mutex_);
  failures_ += tasks.size();
  Print(Counted(tasks.size(), "more shader was ", "more shaders were ") + why);
}

bool CompileReporter::Finish() {
  const std::lock_guard lock(mutex_);
  EraseBar();
  if (!arguments_.json) PrintSummary();
  for (const BindlessGuard& guard : arguments_.settings.options.guard_bindless) {
    if (guarded_.contains(guard.table) || verdicts_.empty()) continue;
    PrintError("warning: no shader has a table at " + Name(guard.table) +
               ", so nothing was guarded there");
  }
  if (!work_.shadowed.empty()) {
    const size_t more = work_.shadowed.size() - 1;
    PrintError(absl::StrCat("warning: ", work_.shadowed.front().string(),
                            " was passed over for the .spv beside it, which has the same output",
                            more == 0 ? "" : absl::StrCat("; so were ", more, " more")));
  }
  return failures_ == 0;
}

void CompileReporter::Print(const std::string& line) {
  EraseBar();
  if (!IsDiagnostic(line)) return PrintError(line);
  std::cerr << Printable(line) + "\n";
}

void CompileReporter::DrawBar() {
  if (!on_terminal_ || Clock::now() - bar_drawn_ < kBarInterval) return;
  bar_drawn_ = Clock::now();
  const size_t done = hits_ + misses_ + failures_;
  const size_t total = work_.tasks.size();
  std::cerr << absl::StrFormat("\r[%-*s] %d/%d, %s\033[K", kBarWidth,
                               std::string(kBarWidth * done / total, '#'), done, total,
                               Counted(hits_, "hit", "hits"));
}

void CompileReporter::EraseBar() {
  if (on_terminal_) std::cerr << "\r\033[K";
  bar_drawn_ = {};
}

void CompileReporter::PrintSummary() const {
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  std::string text = absl::StrFormat(
      "%s in %.2f s: %s, %s, %d failed\n", Counted(work_.tasks.size(), "shader", "shaders"),
      seconds, Counted(hits_, "hit", "hits"), Counted(misses_, "miss", "misses"), failures_);
  if (!verdicts_.empty()) {
    absl::StrAppendFormat(&text, "  verdicts  %s\n  proofs    %s\n  smoke     %s\n",
                          ListByName(verdicts_), ListByName(proofs_), ListByName(smoke_tests_));
    if (!side_by_side_runs_.empty())
      absl::StrAppendFormat(&text, "  compared  %s\n", ListCounts(side_by_side_runs_));
    absl::StrAppendFormat(&text, "  size      %s in, %s out\n", ByteCount(bytes_in_),
                          ByteCount(bytes_out_));
  }
  if (blocks_ > 0)
    absl::StrAppendFormat(&text, "  coverage  %d of %d blocks ran\n", blocks_covered_, blocks_);
  if (run_through_vkd3d_ > 0) {
    absl::StrAppendFormat(
        &text, "  d3d       %s unchanged, and smoke-tested through vkd3d\n",
        Counted(run_through_vkd3d_, "container's code is", "containers' code is"));
  }
  if (work_.ignored_files > 0) {
    absl::StrAppendFormat(&text, "  ignored   %s\n",
                          Counted(work_.ignored_files, "file that is no shader, or has no stage",
                                  "files that are no shaders, or have no stage"));
  }
  size_t shown = 0;
  for (const auto& [place, note] : notes_) {
    if (shown++ == kMaxNotes) {
      absl::StrAppendFormat(&text, "  and %d more; --json lists them all\n",
                            notes_.size() - kMaxNotes);
      break;
    }
    absl::StrAppendFormat(&text, "  %s\n", Printable(place.second + ": " + note));
  }
  // The shader itself may be going to standard output.
  (arguments_.out == kStandardOutput ? std::cerr : std::cout) << text;
}

}  // namespace shadercache::cli
