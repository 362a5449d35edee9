#include "client/cli/text.h"

#include <algorithm>
#include <iostream>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

namespace shadercache::cli {

std::string ByteCount(uint64_t bytes) {
  if (bytes < 1024) return absl::StrFormat("%d B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  while (amount >= 1024) {
    amount /= 1024;
    ++prefix;
  }
  return absl::StrFormat("%.1f %ciB", amount, *prefix);
}

std::string Counted(size_t count, const char* one, const char* many) {
  return absl::StrFormat("%d %s", count, count == 1 ? one : many);
}

std::string Spaced(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string Trials(const v1::Check& check) {
  return absl::StrFormat("%s (%d more dropped), %d values matched, %d of %d blocks ran",
                         Counted(check.trials(), "trial", "trials"), check.dropped_trials(),
                         check.values_compared(), check.blocks_covered(), check.blocks());
}

std::string Date(uint64_t unix_seconds) {
  return absl::FormatTime("%F %R", absl::FromUnixSeconds(unix_seconds), absl::LocalTimeZone());
}

std::string Printable(std::string text) {
  std::ranges::replace_if(text, absl::ascii_iscntrl, '?');
  return text;
}

std::vector<const char*> Pointers(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  return pointers;
}

void PrintRow(const char* label, const std::string& text) {
  std::cout << absl::StrFormat("%-11s%s\n", label, Printable(text));
}

void PrintJson(const nlohmann::ordered_json& object) {
  std::cout << object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n'
            << std::flush;
}

void PrintError(const std::string& message) {
  std::cerr << "shadercache: " + Printable(message) + "\n";
}

}  // namespace shadercache::cli
