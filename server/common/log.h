#pragma once

#include <array>
#include <atomic>
#include <ctime>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

namespace shadercache {

enum class LogFormat { kText, kJson };
inline constexpr std::array kLogFormatNames = {"text", "json"};
enum class LogLevel { kInfo, kWarning, kError };
inline constexpr std::array kLogLevelNames = {"info", "warning", "error"};

/// Call this before any thread starts.
void SetUpLog(LogFormat format, LogLevel least);

struct LogField {
  LogField(const char* key, const absl::AlphaNum& text) : name(key), value(text.Piece()) {}

  const char* name;
  std::string value;
};

/// Writes one line to standard error, as logfmt or JSON. `event` is fixed text to search by. What
/// varies goes in `fields`, and is escaped, since some of it comes from clients.
void Log(LogLevel level, const char* event, const std::vector<LogField>& fields = {});

/// Limits the rate of a log line that any client can cause. Thread-safe.
class OnceASecond {
 public:
  bool IsDue(std::time_t now = std::time(nullptr)) { return last_.exchange(now) != now; }

 private:
  std::atomic<std::time_t> last_ = 0;
};

inline void LogInfo(const char* event, const std::vector<LogField>& fields = {}) {
  Log(LogLevel::kInfo, event, fields);
}
inline void LogWarning(const char* event, const std::vector<LogField>& fields = {}) {
  Log(LogLevel::kWarning, event, fields);
}

}  // namespace shadercache
