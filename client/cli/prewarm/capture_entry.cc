#include "client/cli/prewarm/capture_entry.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include "proto/pipeline_descriptions.h"
#include "proto/valid_utf8.h"
#include "proto/vulkan/key_features.h"

namespace shadercache::cli {
namespace {

// The keys whose values name objects.
const absl::flat_hash_map<std::string_view, vulkan::HandleType>& HandleKeys() {
  static const auto kKeys = [] {
    absl::flat_hash_map<std::string_view, vulkan::HandleType> keys;
    for (const vulkan::Structure& structure : vulkan::kStructures) {
      for (const vulkan::Member& member : structure.members) {
        if (member.type == vulkan::Member::Type::kHandle)
          keys[member.name] = static_cast<vulkan::HandleType>(member.detail);
      }
    }
    return keys;
  }();
  return kKeys;
}

// `at` is at a text's first quote, and moves to its last.
std::string_view ScanText(std::string_view json, size_t& at) {
  const size_t start = ++at;
  while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
  return json.substr(start, at - start);
}

// Whether the text that ends before `at` is no key.
bool IsValue(std::string_view json, size_t at) {
  while (at < json.size() && json[at] <= ' ') ++at;
  return at < json.size() && json[at] != ':';
}

bool ParseName(std::string_view text, uint64_t& name) {
  return absl::SimpleHexAtoi({text.data(), text.size()}, &name);
}

}  // namespace

// The payload is {"version":6,KIND:{NAME:{...}}}.
std::optional<CapturedObject> ScanObject(std::string_view payload) {
  constexpr int kObjectDepth = 3;
  CapturedObject object{};
  std::string_view text;
  std::string_view key;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < payload.size(); ++at) {
    const char letter = payload[at];
    if (letter == ':') {
      key = text;
    } else if (letter == '"') {
      text = ScanText(payload, at);
      if (depth < kObjectDepth || !IsValue(payload, at + 1)) continue;
      const auto type = HandleKeys().find(key);
      if (uint64_t name = 0; type != HandleKeys().end() && ParseName(text, name) && name != 0)
        object.uses.emplace_back(type->second, name);
    } else if (letter == '{' && ++depth == kObjectDepth - 1) {
      const auto* const kind = std::ranges::find(kObjectKinds, key, &ObjectKind::key);
      if (kind == kObjectKinds.end() || kind->kind == v1::PipelineObject::KIND_SHADER_MODULE)
        return std::nullopt;
      object.kind = kind->kind;
    } else if (letter == '{' && depth == kObjectDepth) {
      if (!ParseName(key, object.name)) return std::nullopt;
      start = at;
    } else if (letter == '}' && depth-- == kObjectDepth) {
      object.json = payload.substr(start, at + 1 - start);
      return object;
    }
  }
  return std::nullopt;
}

std::optional<std::pair<uint64_t, uint64_t>> ScanLink(std::string_view payload) {
  const auto scan = [&](std::string_view key, uint64_t& name) {
    size_t at = payload.find(key);
    if (at != std::string_view::npos) at = payload.find('"', at + key.size());
    return at != std::string_view::npos && ParseName(ScanText(payload, at), name);
  };
  std::pair<uint64_t, uint64_t> link;
  return scan("\"application\"", link.first) && scan("\"hash\"", link.second) ? std::optional(link)
                                                                              : std::nullopt;
}

std::optional<v1::RecordPipelinesRequest> ReadApplication(std::string_view payload) try {
  constexpr size_t kMaxBytes = 64 << 10;
  const auto json = nlohmann::json::parse(payload.substr(0, kMaxBytes));
  const auto info = json.value("applicationInfo", nlohmann::json::object());
  v1::RecordPipelinesRequest head;
  v1::PipelineApplication& application = *head.mutable_application();
  application.set_application_name(ShortName(info.value("applicationName", "")));
  application.set_application_version(info.value("applicationVersion", 0U));
  application.set_engine_name(ShortName(info.value("engineName", "")));
  application.set_engine_version(info.value("engineVersion", 0U));
  application.set_name(ShortName(info.value("shadercache", application.application_name())));

  const auto core = json.value("physicalDeviceFeatures", nlohmann::json::object());
  auto structures = core.value("pNext", nlohmann::json::array());
  structures.push_back(core);
  std::set<std::string> features;
  for (const nlohmann::json& structure : structures) {
    for (const auto& feature : structure.items()) {
      if (feature.value() == 1 || feature.value() == true) features.insert(feature.key());
    }
  }
  *head.mutable_setup() = vulkan::SetupOf(info.value("apiVersion", 0U), features);
  return head;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace shadercache::cli
