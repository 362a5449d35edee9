#include "compiler/passes/clamp_fetches.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/resources.h"

namespace shadercache::passes {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

class Clamper {
 public:
  Clamper(const spirv::Index& index, Emitter& code, const Instruction& fetch)
      : index_(index),
        code_(code),
        builder_(code.builder()),
        fetch_(fetch),
        image_(fetch[0]),
        type_(index.TypeOf(image_)),
        axes_((type_.dim == spv::Dim3D   ? 3
               : type_.dim == spv::Dim2D ? 2
                                         : 1) +
              (type_.arrayed ? 1 : 0)) {}

  // The fetch's new operands.
  spirv::Words Clamp() {
    builder_.Require(spv::CapabilityImageQuery);
    // No operand that a fetch can have comes before these, and they come in this order.
    Id level = Take(spv::ImageOperandsLodMask);
    const Id offset = Take(spv::ImageOperandsConstOffsetMask | spv::ImageOperandsOffsetMask);
    const Id sample = Take(spv::ImageOperandsSampleMask);

    const bool has_levels = !type_.multisampled && type_.dim != spv::DimBuffer;
    if (level != 0)
      level = Below(AsInts(level, 1), code_.Value(spv::OpImageQueryLevels, Ints(1), {image_}), 1);
    const Id size = has_levels ? code_.Value(spv::OpImageQuerySizeLod, Ints(axes_),
                                             {image_, level != 0 ? level : Splat(0, 1)})
                               : code_.Value(spv::OpImageQuerySize, Ints(axes_), {image_});
    Id position = AsInts(fetch_[1], axes_);
    if (offset != 0)
      position = code_.Value(spv::OpIAdd, Ints(axes_), {position, WithLayer(offset)});

    spirv::Words operands = {
        image_, Below(position, size, axes_),
        fetch_[2] & ~uint32_t{spv::ImageOperandsConstOffsetMask | spv::ImageOperandsOffsetMask}};
    if (level != 0) operands.push_back(level);
    if (sample != 0)
      operands.push_back(
          Below(AsInts(sample, 1), code_.Value(spv::OpImageQuerySamples, Ints(1), {image_}), 1));
    operands.insert(operands.end(), fetch_.From(next_).begin(), fetch_.From(next_).end());
    if (operands[2] == 0) operands.pop_back();
    return operands;
  }

 private:
  // The next image operand, if the mask has one of `bits`. Otherwise 0.
  Id Take(uint32_t bits) { return (fetch_[2] & bits) != 0 ? fetch_[next_++] : 0; }

  Id Ints(uint32_t size) {
    return size == 1 ? builder_.Int() : builder_.Vector(builder_.Int(), size);
  }

  Id Splat(uint32_t value, uint32_t size) {
    const Id scalar = builder_.Declare(spv::OpConstant, builder_.Int(), {value});
    return size == 1
               ? scalar
               : builder_.Declare(spv::OpConstantComposite, Ints(size), spirv::Words(size, scalar));
  }

  // Its first `size` components as 32-bit signed integers. A coordinate may have some to spare.
  Id AsInts(Id value, uint32_t size) {
    const Id type = index_[value].type;
    const uint32_t given = std::max<uint32_t>(index_.Length(type), 1);
    if (type != Ints(given)) {
      const bool is_word = index_[given == 1 ? type : index_.Element(type)][0] == 32;
      value = code_.Value(is_word ? spv::OpBitcast : spv::OpSConvert, Ints(given), {value});
    }
    if (given == size) return value;
    if (size == 1) return code_.Value(spv::OpCompositeExtract, Ints(1), {value, 0});
    spirv::Words selection = {value, value, 0, 1, 2};
    selection.resize(2 + size);
    return code_.Value(spv::OpVectorShuffle, Ints(size), selection);
  }

  Id WithLayer(Id offset) {
    if (!type_.arrayed) return AsInts(offset, axes_);
    return code_.Value(spv::OpCompositeConstruct, Ints(axes_),
                       {AsInts(offset, axes_ - 1), Splat(0, 1)});
  }

  // Not SClamp, which is undefined for a null descriptor, whose counts are 0.
  Id Below(Id value, Id count, uint32_t size) {
    const Id glsl = builder_.Import("GLSL.std.450");
    const Id last = code_.Value(spv::OpISub, Ints(size), {count, Splat(1, size)});
    const Id capped = code_.Value(spv::OpExtInst, Ints(size), {glsl, GLSLstd450SMin, value, last});
    return code_.Value(spv::OpExtInst, Ints(size), {glsl, GLSLstd450SMax, capped, Splat(0, size)});
  }

  const spirv::Index& index_;
  Emitter& code_;
  spirv::Builder& builder_;
  const Instruction& fetch_;
  const Id image_;
  const spirv::ImageType type_;
  // With the layer.
  const uint32_t axes_;
  size_t next_ = 3;
};

}  // namespace

bool ClampFetches(spirv::Module& module, const std::function<bool(Id)>& chosen) {
  const spirv::Module before = module;
  const spirv::Index index(before);
  spirv::Builder builder(module);
  bool changed = false;
  RewriteInstructions(builder, [&](Instruction& fetch, Emitter& code) {
    if ((fetch.op == spv::OpImageFetch || fetch.op == spv::OpImageSparseFetch) &&
        chosen(fetch[0])) {
      fetch.operands = Clamper(index, code, fetch).Clamp();
      changed = true;
    }
    return false;
  });
  return changed;
}

}  // namespace shadercache::passes
