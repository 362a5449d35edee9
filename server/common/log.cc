#include "server/common/log.h"

#include <algorithm>
#include <cstdlib>

#include <absl/time/clock.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <nlohmann/json.hpp>

namespace shadercache {
namespace {

using Json = nlohmann::ordered_json;

LogFormat log_format = LogFormat::kText;
LogLevel least_level = LogLevel::kInfo;

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

std::string Logfmt(const Json& line) {
  const auto is_plain = [](char c) { return c > ' ' && c < 0x7f && c != '"' && c != '='; };
  std::string text;
  for (const auto& field : line.items()) {
    const auto& value = field.value().get_ref<const std::string&>();
    absl::StrAppend(&text, text.empty() ? "" : " ", field.key(), "=",
                    !value.empty() && std::ranges::all_of(value, is_plain) ? value : Dump(value));
  }
  return text;
}

}  // namespace

void SetUpLog(LogFormat format, LogLevel least) {
  log_format = format;
  least_level = least;
  // gRPC writes a line in a format of its own for each failed handshake, with no limit.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
}

void Log(LogLevel level, const char* event, const std::vector<LogField>& fields) {
  if (level < least_level) return;
  static const auto logger = [] {
    auto made = spdlog::stderr_logger_mt("shadercached");
    made->set_pattern("%v");
    return made;
  }();
  Json line = {{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
               {"level", kLogLevelNames.at(static_cast<size_t>(level))},
               {"msg", event}};
  for (const LogField& field : fields) line[field.name] = field.value;
  logger->info(log_format == LogFormat::kJson ? Dump(line) : Logfmt(line));
}

}  // namespace shadercache
