#include "proto/json.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>

#include "shadercache/v1/admin.pb.h"
#include "shadercache/v1/farm.pb.h"
#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

using google::protobuf::FieldDescriptor;

void FillRandomly(google::protobuf::Message& message, int depth) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* const field = message.GetDescriptor()->field(i);
    const bool adds = field->is_repeated();
    if (Below(3) == 0) continue;
    using Fields = google::protobuf::Reflection;
    const auto set = [&](auto add, auto put, auto value) {
      (fields.*(adds ? add : put))(&message, field, value);
    };
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        if (depth > 0)
          FillRandomly(
              adds ? *fields.AddMessage(&message, field) : *fields.MutableMessage(&message, field),
              depth - 1);
        break;
      case FieldDescriptor::CPPTYPE_STRING:
        adds ? fields.AddString(&message, field, "é\"\n")
             : fields.SetString(&message, field, "é\"\n");
        break;
      case FieldDescriptor::CPPTYPE_UINT64:
        set(&Fields::AddUInt64, &Fields::SetUInt64, Below(1000));
        break;
      case FieldDescriptor::CPPTYPE_UINT32:
        set(&Fields::AddUInt32, &Fields::SetUInt32, Below(3));
        break;
      case FieldDescriptor::CPPTYPE_ENUM:
        set(&Fields::AddEnumValue, &Fields::SetEnumValue, Below(20));
        break;
      case FieldDescriptor::CPPTYPE_BOOL:
        set(&Fields::AddBool, &Fields::SetBool, true);
        break;
      case FieldDescriptor::CPPTYPE_FLOAT:
        set(&Fields::AddFloat, &Fields::SetFloat,
            Below(4) == 0 ? -INFINITY : 0.1F * static_cast<float>(Below(100)));
        break;
      default:
        break;
    }
  }
}

template <typename Message>
void ExpectProtobufReadsItBack() {
  ExpectProperty(15, [] {
    Message message;
    FillRandomly(message, 4);
    Message read;
    RC_ASSERT(google::protobuf::util::JsonStringToMessage(ToJson(message).dump(), &read).ok());
    RC_ASSERT(google::protobuf::util::MessageDifferencer::Equals(read, message));
  });
}

TEST(JsonTest, IsProtobufsOwnMapping) {
  ExpectProtobufReadsItBack<v1::Stats>();
  ExpectProtobufReadsItBack<v1::Explanation>();
  ExpectProtobufReadsItBack<v1::Shader>();
  ExpectProtobufReadsItBack<v1::Job>();
}

TEST(JsonTest, ACountIsANumberAndDefaultsAreShown) {
  v1::LookupResponse response;
  EXPECT_EQ(ToJson(response).dump(), R"({"results":[],"invalidation_head":0,"epoch":"0"})");
  response.set_invalidation_head(UINT64_MAX);
  EXPECT_EQ(ToJson(response)["invalidation_head"], UINT64_MAX);
}

}  // namespace
}  // namespace shadercache::testing
