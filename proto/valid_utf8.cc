#include "proto/valid_utf8.h"

#include <nlohmann/json.hpp>

namespace shadercache {

std::string ValidUtf8(const std::string& text) {
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace shadercache
