#pragma once

// What the library has to say beside its results. It goes nowhere unless the engine wants it.

#include <functional>
#include <string>

namespace shadercache {

enum class LogLevel { kInfo, kWarning };
using LogSink = std::function<void(LogLevel, const std::string&)>;

/// An empty one turns the log off. The old one is not called again after this returns.
void SetLogSink(LogSink sink);
/// Thread-safe.
void Log(LogLevel level, const std::string& message);

}  // namespace shadercache
