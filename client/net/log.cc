#include "client/net/log.h"

#include "base/mutex.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

struct CurrentSink {
  // Never destroyed, since a game may exit while the library's threads run.
  static CurrentSink& Get() {
    static auto* const current = new CurrentSink;
    return *current;
  }

  Mutex mutex;
  LogSink sink ABSL_GUARDED_BY(mutex);
};

}  // namespace

void SetLogSink(LogSink sink) {
  CurrentSink& current = CurrentSink::Get();
  const MutexLock lock(current.mutex);
  current.sink = std::move(sink);
}

void Log(LogLevel level, const std::string& message) {
  CurrentSink& current = CurrentSink::Get();
  const MutexLock lock(current.mutex);
  if (current.sink) current.sink(level, ValidUtf8(message));
}

}  // namespace shadercache
