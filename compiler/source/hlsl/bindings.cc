#include "compiler/source/hlsl/bindings.h"

#include "base/status_macros.h"
#include "compiler/source/refusal.h"
#include "compiler/spirv/index.h"

namespace shadercache::source::hlsl {
namespace {

constexpr char kCounterSuffix[] = "@count";

struct Descriptor {
  // There are two for a texture that is sampled both with and without comparison.
  std::vector<spirv::Id> variables;
  uint32_t set = 0;
  uint32_t binding = 0;
};

// By the name in the source.
std::map<std::string, Descriptor> DescriptorsOf(const spirv::Module& module) {
  const spirv::Index index(module);
  std::map<std::string, Descriptor> descriptors;
  for (const spirv::Instruction& each : module.globals) {
    const std::optional<uint32_t> binding = index.Decoration(each.id, spv::DecorationBinding);
    if (each.op != spv::OpVariable || !binding) continue;
    std::string name = index.Name(each.id);
    if (name.empty()) name = index.Name(index.Pointee(each.id));
    Descriptor& descriptor = descriptors[name];
    descriptor.variables.push_back(each.id);
    descriptor.set = index.Decoration(each.id, spv::DecorationDescriptorSet).value_or(0);
    descriptor.binding = *binding;
  }
  return descriptors;
}

class BindingAssigner {
 public:
  BindingAssigner(const Tokens& tokens, const Outline& outline, bool are_placed,
                  const spirv::Module& module)
      : tokens_(tokens),
        outline_(outline),
        are_placed_(are_placed),
        are_globals_bound_(tokens.Holds({0, tokens.size()}, {"global_cbuffer_binding"})),
        descriptors_(DescriptorsOf(module)) {}

  absl::Status Note(const Declaration& each) {
    const bool is_buffer = each.kind == Declaration::kBuffer;
    if ((!is_buffer && !outline_.IsExternal(each)) || outline_.Attribute(each, "vk::push_constant"))
      return absl::OkStatus();
    if (!is_buffer && !IsResource(each.type)) {
      if (!are_globals_bound_) Leave(kGlobalsName);
      return absl::OkStatus();
    }
    const std::string name = (is_buffer ? "" : each.scope) + each.name;
    if (!outline_.Attribute(each, "vk::binding") && !tokens_.Holds(each.suffix, {"register"}))
      Leave(name);
    return NoteCounter(each, name);
  }

  void PlaceTheRest() {
    // DXC makes the counter of an RWStructuredBuffer when it meets the first use.
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_.Is(at, {"IncrementCounter", "DecrementCounter"}))
        LeaveCounter(std::string(tokens_[at - 2]) + kCounterSuffix);
    }
    for (const auto& [name, descriptor] : descriptors_) LeaveCounter(name);
    std::set<std::pair<uint32_t, uint32_t>> taken;
    for (const auto& [name, descriptor] : descriptors_) {
      if (!left_.contains(name)) taken.emplace(descriptor.set, descriptor.binding);
    }
    for (const std::string& name : order_) {
      Descriptor& descriptor = descriptors_[name];
      for (descriptor.binding = 0; !taken.emplace(descriptor.set, descriptor.binding).second;)
        ++descriptor.binding;
    }
  }

  void Apply(spirv::Module& module) const {
    std::map<spirv::Id, const Descriptor*> owners;
    for (const auto& [name, descriptor] : descriptors_) {
      for (const spirv::Id variable : descriptor.variables) owners[variable] = &descriptor;
    }
    for (spirv::Instruction& each : module.globals) {
      if (each.op != spv::OpDecorate || !owners.contains(each[0])) continue;
      if (each[1] == spv::DecorationBinding) each.operands[2] = owners[each[0]]->binding;
      if (each[1] == spv::DecorationDescriptorSet) each.operands[2] = owners[each[0]]->set;
    }
  }

 private:
  void Leave(const std::string& name) {
    if (left_.insert(name).second) order_.push_back(name);
  }
  void LeaveCounter(const std::string& name) {
    if (name.ends_with(kCounterSuffix) && descriptors_.contains(name) && !given_.contains(name))
      Leave(name);
  }

  absl::Status NoteCounter(const Declaration& buffer, const std::string& name) {
    const std::string counter = name + kCounterSuffix;
    const bool always_counts =
        buffer.type.starts_with("Append") || buffer.type.starts_with("Consume");
    if (!always_counts && !descriptors_.contains(counter)) return absl::OkStatus();
    const std::string place = tokens_.Place(buffer.name_at);
    if (tokens_[buffer.suffix.begin] == "[")
      return RefuseFeature("the counters of the array of buffers " + name, place);
    const std::optional<Range> given = outline_.Attribute(buffer, "vk::counter_binding");
    if (given || !are_placed_) descriptors_[counter].set = descriptors_[name].set;
    if (given) {
      const std::optional<uint32_t> binding = tokens_.Number(*given);
      if (!binding) return RefuseFeature("a vk::counter_binding that is no plain number", place);
      descriptors_[counter].binding = *binding;
      given_.insert(counter);
    } else if (always_counts) {
      Leave(counter);
    }
    return absl::OkStatus();
  }

  const Tokens& tokens_;
  const Outline& outline_;
  const bool are_placed_;
  const bool are_globals_bound_;
  std::map<std::string, Descriptor> descriptors_;
  // The counters that have a binding of their own.
  std::set<std::string> given_;
  // What is left for us to place.
  std::set<std::string> left_;
  std::vector<std::string> order_;
};

}  // namespace

absl::Status AssignBindings(const Tokens& tokens, const Outline& outline, bool are_placed,
                            spirv::Module& module) {
  BindingAssigner assigner(tokens, outline, are_placed, module);
  for (const Declaration& each : outline.all()) RETURN_IF_ERROR(assigner.Note(each));
  if (!are_placed) assigner.PlaceTheRest();
  assigner.Apply(module);
  return absl::OkStatus();
}

}  // namespace shadercache::source::hlsl
