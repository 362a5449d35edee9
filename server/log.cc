#include "server/log.h"

#include <absl/strings/escaping.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace shadercache {
namespace {

void Log(spdlog::level::level_enum level, const std::string& message) {
  static const auto logger = spdlog::stderr_logger_mt("shadercached");
  logger->log(level, absl::Utf8SafeCEscape(message));
}

}  // namespace

void LogInfo(const std::string& message) { Log(spdlog::level::info, message); }
void LogWarning(const std::string& message) { Log(spdlog::level::warn, message); }

}  // namespace shadercache
