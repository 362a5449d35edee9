#include "compiler/verifier/sampling/shader.h"

#include <algorithm>

#include "compiler/spirv/builder.h"
#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/sampling/operands.h"

namespace shadercache::verifier::sampling {
namespace {

using spirv::Id;
using spirv::Words;

spv::Op OpcodeOf(const Form& form) {
  switch (form.access) {
    case Access::kGather:
      return form.compare ? spv::OpImageDrefGather : spv::OpImageGather;
    case Access::kFetch:
      return spv::OpImageFetch;
    case Access::kQueryLod:
      return spv::OpImageQueryLod;
    default:
      // The eight are numbered by these three choices.
      return static_cast<spv::Op>(spv::OpImageSampleImplicitLod +
                                  (form.lod >= Lod::kExplicit ? 1 : 0) + (form.compare ? 2 : 0) +
                                  (form.projective ? 4 : 0));
  }
}

class Generator {
 public:
  Generator(const Form& form, const ImageKind& image) : form_(form), image_(image) {}

  spirv::Module Generate() {
    RequireCapabilities();
    builder_.Insert({.op = spv::OpMemoryModel,
                     .operands = {spv::AddressingModelLogical, spv::MemoryModelGLSL450}});
    const Id main = AddMain(AddHelper());
    Words entry = spirv::StringWords("main");
    entry.insert(entry.begin(), {spv::ExecutionModelFragment, main});
    builder_.Insert({.op = spv::OpEntryPoint, .operands = entry});
    builder_.Insert(
        {.op = spv::OpExecutionMode, .operands = {main, spv::ExecutionModeOriginUpperLeft}});
    for (spirv::Instruction& instruction : instructions_) module_.Append(std::move(instruction));
    RelistInterface(module_);
    return std::move(module_);
  }

 private:
  void RequireCapabilities() {
    const std::pair<bool, spv::Capability> needs[] = {
        {true, spv::CapabilityShader},
        {image_.dim == spv::Dim1D, spv::CapabilitySampled1D},
        {image_.dim == spv::DimBuffer, spv::CapabilitySampledBuffer},
        {image_.dim == spv::DimCube && image_.arrayed, spv::CapabilitySampledCubeArray},
        {form_.min_lod, spv::CapabilityMinLod},
        {form_.lod == Lod::kCoarseGradients, spv::CapabilityDerivativeControl},
        {form_.access == Access::kQueryLod, spv::CapabilityImageQuery},
        {form_.offset >= Offset::kDynamic, spv::CapabilityImageGatherExtended}};
    for (const auto& [needed, capability] : needs) {
      if (needed) builder_.Require(capability);
    }
  }

  Id Shaped(Id component, uint32_t size) {
    return size == 1 ? component : builder_.Vector(component, size);
  }
  Id Floats(uint32_t size) { return Shaped(builder_.Float(), size); }

  Id StageVariable(spv::StorageClass storage, uint32_t location) {
    const Id variable = builder_.Variable(storage, Floats(4));
    builder_.Decorate(variable, spv::DecorationLocation, {location});
    return variable;
  }

  // The first components of the vec4 behind `pointer`.
  Id Load(Id pointer, uint32_t size) {
    const Id whole = code_.Value(spv::OpLoad, Floats(4), {pointer});
    if (size == 1) return code_.Value(spv::OpCompositeExtract, Floats(1), {whole, 0});
    Words selection = {whole, whole, 0, 1, 2, 3};
    selection.resize(2 + size);
    return code_.Value(spv::OpVectorShuffle, Floats(size), selection);
  }

  Id Read(Input input, uint32_t size = 1) {
    return Load(StageVariable(spv::StorageClassInput, input), size);
  }

  Id ToInts(Id floats, uint32_t size) {
    return code_.Value(spv::OpConvertFToS, Shaped(builder_.Int(), size), {floats});
  }

  Id OffsetConstant(const std::array<int, 3>& offset) {
    Words parts;
    for (uint32_t axis = 0; axis < image_.axes(); ++axis) {
      parts.push_back(
          builder_.Declare(spv::OpConstant, builder_.Int(), {static_cast<uint32_t>(offset[axis])}));
    }
    return parts.size() == 1 ? parts[0]
                             : builder_.Declare(spv::OpConstantComposite,
                                                Shaped(builder_.Int(), parts.size()), parts);
  }

  Id FourOffsets() {
    Words offsets(kFourOffsets.size());
    std::ranges::transform(kFourOffsets, offsets.begin(),
                           [&](const auto& each) { return OffsetConstant(each); });
    const Id array =
        builder_.Add(spv::OpTypeArray, 0, {Shaped(builder_.Int(), 2), builder_.UintConstant(4)});
    return builder_.Add(spv::OpConstantComposite, array, offsets);
  }

  Id LoadTexture() {
    const Id image = builder_.Declare(spv::OpTypeImage, 0,
                                      {builder_.Float(), image_.dim, form_.compare ? 1U : 0U,
                                       image_.arrayed ? 1U : 0U, 0, 1, spv::ImageFormatUnknown});
    const Id type = form_.access == Access::kFetch
                        ? image
                        : builder_.Declare(spv::OpTypeSampledImage, 0, {image});
    const Id variable = builder_.Variable(spv::StorageClassUniformConstant, type);
    builder_.Decorate(variable, spv::DecorationDescriptorSet, {0});
    builder_.Decorate(variable, spv::DecorationBinding, {0});
    return code_.Value(spv::OpLoad, type, {variable});
  }

  // The mask and its operands, which go in the order of their bits.
  Words ImageOperands(Id coordinate) {
    Words words = {0};
    const auto add = [&](spv::ImageOperandsMask bit, std::initializer_list<Id> operands) {
      words[0] |= bit;
      words.insert(words.end(), operands);
    };
    const uint32_t axes = image_.axes();
    if (form_.access == Access::kFetch) {
      if (image_.dim != spv::DimBuffer) add(spv::ImageOperandsLodMask, {ToInts(Read(kLevel), 1)});
    } else if (form_.lod == Lod::kBias) {
      add(spv::ImageOperandsBiasMask, {Read(kLevel)});
    } else if (form_.lod == Lod::kExplicit || form_.lod == Lod::kZero) {
      add(spv::ImageOperandsLodMask,
          {form_.lod == Lod::kZero ? builder_.FloatConstant(0) : Read(kLevel)});
    } else if (form_.lod == Lod::kGradients) {
      add(spv::ImageOperandsGradMask, {Read(kDdx, axes), Read(kDdy, axes)});
    } else if (form_.lod == Lod::kCoarseGradients) {
      const Id position = Load(coordinate, axes);
      add(spv::ImageOperandsGradMask, {code_.Value(spv::OpDPdxCoarse, Floats(axes), {position}),
                                       code_.Value(spv::OpDPdyCoarse, Floats(axes), {position})});
    }
    if (form_.offset == Offset::kConstant)
      add(spv::ImageOperandsConstOffsetMask, {OffsetConstant(kConstantOffset)});
    if (form_.offset == Offset::kDynamic)
      add(spv::ImageOperandsOffsetMask, {ToInts(Read(kTexelOffset, axes), axes)});
    if (form_.offset == Offset::kOneEach) add(spv::ImageOperandsConstOffsetsMask, {FourOffsets()});
    if (form_.min_lod) add(spv::ImageOperandsMinLodMask, {Read(kMinLod)});
    return words[0] == 0 ? Words() : words;
  }

  // Returns the vec4 for the output.
  Id WriteAccess(Id coordinate) {
    const bool is_query = form_.access == Access::kQueryLod;
    const uint32_t size =
        image_.axes() + ((image_.arrayed && !is_query) || form_.projective ? 1 : 0);
    Words operands = {LoadTexture(), Load(coordinate, size)};
    if (form_.access == Access::kFetch) operands[1] = ToInts(operands[1], size);
    if (form_.compare) {
      operands.push_back(Read(kReference));
    } else if (form_.access == Access::kGather) {
      operands.push_back(builder_.UintConstant(form_.component));
    }
    const Words optional = ImageOperands(coordinate);
    operands.insert(operands.end(), optional.begin(), optional.end());

    const uint32_t components = is_query                                           ? 2
                                : form_.compare && form_.access == Access::kSample ? 1
                                                                                   : 4;
    Words parts(1 + 4 - components, builder_.FloatConstant(0));
    parts[0] = code_.Value(OpcodeOf(form_), Floats(components), operands);
    return components == 4 ? parts[0] : code_.Value(spv::OpCompositeConstruct, Floats(4), parts);
  }

  Id AddHelper() {
    const Id pointer = builder_.Pointer(spv::StorageClassFunction, Floats(4));
    const Id helper =
        code_.Value(spv::OpFunction, Floats(4),
                    {0, builder_.Declare(spv::OpTypeFunction, 0, {Floats(4), pointer})});
    const Id coordinate = code_.Value(spv::OpFunctionParameter, pointer);
    code_.Value(spv::OpLabel, 0);
    code_.Do(spv::OpReturnValue, {WriteAccess(coordinate)});
    code_.Do(spv::OpFunctionEnd);
    return helper;
  }

  Id AddMain(Id helper) {
    const Id nothing = builder_.Void();
    const Id main = code_.Value(spv::OpFunction, nothing,
                                {0, builder_.Declare(spv::OpTypeFunction, 0, {nothing})});
    code_.Value(spv::OpLabel, 0);
    const Id argument =
        code_.Value(spv::OpVariable, builder_.Pointer(spv::StorageClassFunction, Floats(4)),
                    {spv::StorageClassFunction});
    code_.Do(spv::OpStore, {argument, Read(kCoordinate, 4)});
    code_.Do(spv::OpStore, {StageVariable(spv::StorageClassOutput, 0),
                            code_.Value(spv::OpFunctionCall, Floats(4), {helper, argument})});
    code_.Do(spv::OpReturn);
    code_.Do(spv::OpFunctionEnd);
    return main;
  }

  const Form& form_;
  const ImageKind& image_;
  spirv::Module module_;
  spirv::Builder builder_{module_};
  std::vector<spirv::Instruction> instructions_;
  spirv::Emitter code_{builder_, instructions_};
};

}  // namespace

spirv::Module MakeShader(const Form& form, const ImageKind& image) {
  return Generator(form, image).Generate();
}

}  // namespace shadercache::verifier::sampling
