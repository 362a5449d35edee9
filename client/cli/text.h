#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "shadercache/v1/report.pb.h"

namespace shadercache::cli {

/// "1.5 MiB".
std::string ByteCount(uint64_t bytes);

/// "1 hit", "2 hits".
std::string Counted(size_t count, const char* one, const char* many);

/// "not run", from "not_run".
std::string Spaced(std::string name);

/// "3 fallback, 40 verified", from counts by name.
template <typename Counts>
std::string ListCounts(const Counts& counts) {
  std::string text;
  for (const auto& [name, count] : std::map<std::string, uint64_t>(counts.begin(), counts.end()))
    text += (text.empty() ? "" : ", ") + std::to_string(count) + " " + Spaced(name);
  return text;
}

/// Summarises a check's trials on one line.
std::string Trials(const v1::Check& check);

/// In local time, to the minute.
std::string Date(uint64_t unix_seconds);

/// With each control character made a question mark. File names and the names in shaders must not
/// drive a terminal.
std::string Printable(std::string text);

/// An array of C strings for the C API. `texts` must outlive the pointers.
std::vector<const char*> Pointers(const std::vector<std::string>& texts);

/// Prints one line of a table on standard output.
void PrintRow(const char* label, const std::string& text);

/// Prints one object on one line of standard output.
void PrintJson(const nlohmann::ordered_json& object);

/// Prints "shadercache: " and the message on standard error.
void PrintError(const std::string& message);

}  // namespace shadercache::cli
