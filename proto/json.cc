#include "proto/json.h"

#include <google/protobuf/stubs/common.h>
#include <google/protobuf/util/json_util.h>

#include "proto/conversions.h"

namespace shadercache {
namespace {

using google::protobuf::FieldDescriptor;
using Json = nlohmann::ordered_json;

void UnquoteIntegers(const google::protobuf::Descriptor& type, Json& object);

void UnquoteValue(const FieldDescriptor& field, Json& value) {
  if (field.type() == FieldDescriptor::TYPE_UINT64) {
    value = std::stoull(value.get<std::string>());
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    UnquoteIntegers(*field.message_type(), value);
  }
}

void UnquoteIntegers(const google::protobuf::Descriptor& type, Json& object) {
  for (const auto& member : object.items()) {
    const FieldDescriptor& field = *type.FindFieldByName(member.key());
    if (!field.is_repeated()) {
      UnquoteValue(field, member.value());
      continue;
    }
    for (Json& element : member.value()) {
      UnquoteValue(field.is_map() ? *field.message_type()->map_value() : field, element);
    }
  }
}

}  // namespace

Json ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = true;
#else
  options.always_print_primitive_fields = true;
#endif
  std::string text = "{}";
  if (std::string printed; MessageToJsonString(message, &printed, options).ok()) text = printed;
  Json json = Json::parse(text);
  UnquoteIntegers(*message.GetDescriptor(), json);
  return json;
}

Json JsonOfEvidence(const v1::Evidence& evidence) {
  Json json = {{"proof", Name(evidence.proof())}, {"smoke_test", Name(evidence.smoke_test())}};
  if (!evidence.smoke_test_reason().empty())
    json["smoke_test_reason"] = evidence.smoke_test_reason();
  json["side_by_side"] = NameOfRun(evidence.side_by_side());
  return json;
}

}  // namespace shadercache
