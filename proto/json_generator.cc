// Writes a `ToJson` for each message of the contract, since the client's protobuf runtime has no
// reflection to do that with.
//   json-generator HEADER SOURCE

#include <fstream>
#include <iostream>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>
#include <google/protobuf/descriptor.pb.h>

#include "shadercache/v1/admin.pb.h"
#include "shadercache/v1/driver_caches.pb.h"
#include "shadercache/v1/farm.pb.h"
#include "shadercache/v1/pipelines.pb.h"
#include "shadercache/v1/upkeep.pb.h"

namespace shadercache {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::FileDescriptor;

template <typename Type>
std::string CppNameOf(const Type& type) {
  const std::string name(type.full_name().substr(type.file()->package().size() + 1));
  return absl::StrReplaceAll(name, {{".", "_"}});
}

// The expression that converts one value of the field.
std::string ConversionOf(const FieldDescriptor& field, const std::string& value) {
  switch (field.type()) {
    case FieldDescriptor::TYPE_MESSAGE:
      return absl::StrCat("ToJson(", value, ")");
    case FieldDescriptor::TYPE_ENUM:
      return absl::Substitute("Enum($0, v1::$1_Name($0))", value, CppNameOf(*field.enum_type()));
    case FieldDescriptor::TYPE_BYTES:
      return absl::StrCat("Bytes(", value, ")");
    case FieldDescriptor::TYPE_FIXED64:
      return absl::StrCat("Fixed64(", value, ")");
    default:
      return absl::StrCat("Value(", value, ")");
  }
}

std::string StatementFor(const FieldDescriptor& field) {
  const std::string name = absl::StrCat(field.name());
  // protoc adds an underscore to a keyword.
  const std::string accessor =
      name + (std::set<std::string>{"class", "register"}.contains(name) ? "_()" : "()");
  const std::string value = "message." + accessor;
  if (field.is_map()) {
    return absl::Substitute(
        "  Set(json, \"$0\", Json::object());\n"
        "  for (const auto& [key, value] : std::map($1.begin(), $1.end()))\n"
        "    Set(json[\"$0\"], key.c_str(), $2);\n",
        name, value, ConversionOf(*field.message_type()->map_value(), "value"));
  }
  if (field.is_repeated()) {
    return absl::Substitute(
        "  Set(json, \"$0\", Json::array());\n"
        "  for (const auto& value : $1) Append(json[\"$0\"], $2);\n",
        name, value, ConversionOf(field, "value"));
  }
  const std::string condition =
      field.has_presence() ? absl::StrCat("if (message.has_", accessor, ") ") : "";
  return absl::Substitute("  $0Set(json, \"$1\", $2);\n", condition, name,
                          ConversionOf(field, value));
}

struct Generator {
  void Add(const FileDescriptor& file) {
    if (!files.insert(&file).second) return;
    absl::StrAppend(&includes, "#include \"",
                    absl::StrReplaceAll(std::string(file.name()), {{".proto", ".pb.h"}}), "\"\n");
    for (int i = 0; i < file.dependency_count(); ++i) Add(*file.dependency(i));
    for (int i = 0; i < file.message_type_count(); ++i) Add(*file.message_type(i));
  }

  void Add(const Descriptor& type) {
    if (type.options().map_entry()) return;
    const std::string name = CppNameOf(type);
    absl::StrAppend(&classes, "class ", name, ";\n");
    absl::StrAppend(&declarations, "nlohmann::ordered_json ToJson(const v1::", name,
                    "& message);\n");
    absl::StrAppend(&definitions, "Json ToJson([[maybe_unused]] const v1::", name,
                    "& message) {\n  Json json = Json::object();\n");
    for (int i = 0; i < type.field_count(); ++i) definitions += StatementFor(*type.field(i));
    definitions += "  return json;\n}\n";
    for (int i = 0; i < type.nested_type_count(); ++i) Add(*type.nested_type(i));
  }

  std::set<const FileDescriptor*> files;
  std::string includes;
  std::string classes;
  std::string declarations;
  std::string definitions;
};

bool Generate(const char* header_path, const char* source_path) {
  Generator code;
  // These import all the others.
  for (const Descriptor* type :
       {v1::Stats::descriptor(), v1::DriverCacheName::descriptor(), v1::Job::descriptor(),
        v1::Pin::descriptor(), v1::PipelineProgress::descriptor()})
    code.Add(*type->file());
  std::ofstream header(header_path);
  header << "#pragma once\n#include <nlohmann/json.hpp>\nnamespace shadercache {\nnamespace v1 {\n"
         << code.classes << "}\n"
         << code.declarations << "}\n";
  std::ofstream source(source_path);
  source << "#include <map>\n#include \"proto/json.h\"\n#include \"proto/json_values.h\"\n"
         << code.includes << "namespace shadercache {\nusing namespace json_values;\n"
         << code.definitions << "}\n";
  return header.flush() && source.flush();
}

}  // namespace
}  // namespace shadercache

int main(int argc, char** argv) {
  if (argc == 3 && shadercache::Generate(argv[1], argv[2])) return 0;
  std::cerr << "usage: json-generator HEADER SOURCE, both of which must be writable\n";
  return 1;
}
