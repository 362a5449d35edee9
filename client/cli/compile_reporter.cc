#include "client/cli/compile_reporter.h"

#include <unistd.h>

#include <iostream>

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/cli/text.h"
#include "proto/conversions.h"
#include "proto/json.h"

namespace shadercache::cli {
namespace {

constexpr size_t kMaxNotes = 8;
constexpr size_t kBarWidth = 30;
constexpr std::chrono::milliseconds kBarInterval(50);

enum Weight { kFallback, kWarning, kLegalized, kOpenVerdict };

// Null unless the shader has run and agreed.
const v1::Check* LatestRun(const v1::Shader& shader) {
  const auto& checks = shader.report().checks();
  return !checks.empty() && checks.rbegin()->outcome() == v1::OUTCOME_VERIFIED ? &*checks.rbegin()
                                                                               : nullptr;
}

nlohmann::ordered_json Line(const FileJob& job, const ServedShader& served, bool details) {
  const v1::Shader& shader = served.shader;
  nlohmann::ordered_json line = {{"input", job.input.string()},
                                 {"output", job.output.string()},
                                 {"key", absl::BytesToHexString(shader.key())},
                                 {"cache", served.hit ? "hit" : "miss"},
                                 {"verdict", Name(shader.verdict())}};
  if (!shader.reason().empty()) line["reason"] = shader.reason();
  if (!shader.culprit().empty()) line["culprit"] = shader.culprit();
  if (const v1::Check* check = LatestRun(shader)) {
    line["blocks_covered"] = check->blocks_covered();
    line["blocks"] = check->blocks();
  }
  if (shader.provisional()) line["provisional"] = true;
  if (shader.report().legalized()) line["legalized"] = true;
  if (shader.report().unchanged() && shader.input_can_stand_in()) line["unchanged"] = true;
  for (const std::string& warning : shader.report().warnings()) line["warnings"].push_back(warning);
  if (details) {
    line["input_can_stand_in"] = shader.input_can_stand_in();
    line["reflection"] = ToJson(shader.reflection());
    line["report"] = ToJson(shader.report());
  }
  return line;
}

std::string Counted(size_t count, const char* one, const char* many) {
  return absl::StrFormat("%d %s", count, count == 1 ? one : many);
}

}  // namespace

CompileReporter::CompileReporter(const Arguments& arguments, const WorkList& work)
    : arguments_(arguments),
      work_(work),
      on_terminal_(isatty(STDERR_FILENO) != 0 && !arguments.json) {
  DrawBar();
}

void CompileReporter::Served(const FileJob& job, uint64_t input_bytes, const ServedShader& served) {
  const v1::Shader& shader = served.shader;
  const std::lock_guard lock(mutex_);
  ++(served.hit ? hits_ : misses_);
  ++verdicts_[shader.verdict()];
  for (const v1::BindlessGuard& guard : shader.reflection().bindless_guards())
    guarded_.insert({guard.table().set(), guard.table().binding()});
  bytes_in_ += input_bytes;
  if (const v1::Check* check = LatestRun(shader)) {
    blocks_ += check->blocks();
    blocks_covered_ += check->blocks_covered();
  }
  bytes_out_ += shader.artifact().data().size();
  const auto note = [&](Weight weight, const std::string& text) {
    notes_.emplace(std::pair(weight, job.input.string()), text);
  };
  const std::string verdict = Name(shader.verdict());
  if (shader.verdict() == v1::VERDICT_FALLBACK) {
    note(kFallback, verdict + (shader.culprit().empty() ? "" : " without " + shader.culprit()) +
                        ": " + shader.reason());
  } else if (shader.verdict() != v1::VERDICT_VERIFIED && shader.verdict() != v1::VERDICT_SKIPPED) {
    note(kOpenVerdict, verdict + ": " + shader.reason());
  }
  if (shader.report().legalized()) note(kLegalized, "legalized, " + verdict);
  for (const std::string& warning : shader.report().warnings())
    note(kWarning, "warning: " + warning);
  if (arguments_.json) PrintJson(Line(job, served, arguments_.details));
  DrawBar();
}

void CompileReporter::Failed(const FileJob& job, const absl::Status& status) {
  const std::string message = job.input.string() + ": " + std::string(status.message());
  const std::lock_guard lock(mutex_);
  ++failures_;
  EraseBar();
  if (arguments_.json) {
    PrintJson({{"input", job.input.string()}, {"error", message}});
  } else {
    PrintError(message);
  }
  DrawBar();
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
  return failures_ == 0;
}

void CompileReporter::DrawBar() {
  if (!on_terminal_ || Clock::now() - bar_drawn_ < kBarInterval) return;
  bar_drawn_ = Clock::now();
  const size_t done = hits_ + misses_ + failures_;
  const size_t total = work_.jobs.size();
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
      "%s in %.2f s: %s, %s, %d failed\n", Counted(work_.jobs.size(), "shader", "shaders"), seconds,
      Counted(hits_, "hit", "hits"), Counted(misses_, "miss", "misses"), failures_);
  if (!verdicts_.empty()) {
    const auto format = [](std::string* out, const auto& count) {
      absl::StrAppendFormat(out, "%d %s", count.second, Name(count.first));
    };
    absl::StrAppendFormat(&text, "  verdicts  %s\n  size      %s in, %s out\n",
                          absl::StrJoin(verdicts_, ", ", format), ByteCount(bytes_in_),
                          ByteCount(bytes_out_));
  }
  if (blocks_ > 0)
    absl::StrAppendFormat(&text, "  coverage  %d of %d blocks ran\n", blocks_covered_, blocks_);
  if (work_.passed_over > 0) {
    absl::StrAppendFormat(
        &text, "  ignored   %s\n",
        Counted(work_.passed_over, "file that is not SPIR-V", "files that are not SPIR-V"));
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
  (arguments_.out == "/dev/stdout" ? std::cerr : std::cout) << text;
}

}  // namespace shadercache::cli
