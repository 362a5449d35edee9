#include "client/layer/settings.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "base/environment.h"

namespace shadercache::layer {
namespace {

std::string VariableOr(const char* name, const std::string& otherwise) {
  const std::string value = Variable(name);
  return value.empty() ? otherwise : value;
}

bool RejectSetting(const char* name, const char* wanted) {
  PrintMessage(std::string(name) + " must be " + wanted + "; the layer is off");
  return false;
}

bool ReadNumber(const char* name, uint32_t& number) {
  const std::string text = VariableOr(name, std::to_string(number));
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return (error == std::errc() && *end == '\0') || RejectSetting(name, "a number of milliseconds");
}

bool ReadSwitch(const char* name, bool& on) {
  const std::string text = VariableOr(name, on ? "1" : "0");
  on = text == "1";
  return on || text == "0" || RejectSetting(name, "0 or 1");
}

bool ReadVerify(const char* name, shc_verify& verify) {
  const std::string text = VariableOr(name, "best-effort");
  if (text == "required") verify = SHC_VERIFY_REQUIRED;
  if (text == "off") verify = SHC_VERIFY_OFF;
  return verify != SHC_VERIFY_BEST_EFFORT || text == "best-effort" ||
         RejectSetting(name, "best-effort, required or off");
}

}  // namespace

std::optional<Settings> ReadSettings(const char* application) {
  // The loader also honours this variable, unless the layer is asked for by name.
  if (std::getenv("SHADERCACHE_LAYER_DISABLE") != nullptr) return std::nullopt;
  const bool is_named = application != nullptr && *application != '\0';
  Settings settings{
      .application = VariableOr("SHADERCACHE_APPLICATION", is_named ? application : ProgramName()),
      .slot = VariableOr("SHADERCACHE_SLOT", "layer"),
      .capture = Variable("SHADERCACHE_CAPTURE")};
  const bool readable = ReadVerify("SHADERCACHE_VERIFY", settings.verify) &&
                        ReadNumber("SHADERCACHE_WAIT_MS", settings.wait_ms) &&
                        ReadNumber("SHADERCACHE_EXIT_WAIT_MS", settings.exit_wait_ms) &&
                        ReadNumber("SHADERCACHE_FETCH_WAIT_MS", settings.fetch_wait_ms) &&
                        ReadSwitch("SHADERCACHE_RECORD", settings.record) &&
                        ReadSwitch("SHADERCACHE_SWAP", settings.swap) &&
                        ReadSwitch("SHADERCACHE_PUBLISH", settings.publish) &&
                        ReadSwitch("SHADERCACHE_LOG", settings.log);
  return readable ? std::optional(settings) : std::nullopt;
}

void PrintMessage(const std::string& text) {
  const std::string line = "shadercache: " + text + "\n";
  std::fputs(line.c_str(), stderr);
#ifdef _WIN32
  OutputDebugStringW(ToUtf16(line).c_str());
#endif
}

}  // namespace shadercache::layer
