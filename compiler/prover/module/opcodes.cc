#include "compiler/prover/module/opcodes.h"

#include <vector>

#include <absl/strings/str_cat.h>
#include <spirv/unified1/GLSL.std.450.h>

namespace shadercache::prover {
namespace {

using Table = std::vector<Opcode>;

void Add(Table& table, Semantics semantics,
         std::initializer_list<std::pair<uint32_t, Opcode>> opcodes) {
  for (const auto& [number, opcode] : opcodes) {
    if (number >= table.size()) table.resize(number + 1);
    table[number] = opcode;
    table[number].semantics = semantics;
  }
}

// Those that go by number are newer than the oldest SPIR-V headers that we build with.
Table MakeTable() {
  Table table;
  // clang-format off
#define KNOWN(name) {spv::Op##name, {"Op" #name}}
  Add(table, Semantics::kDeclaration, {
    KNOWN(Capability), KNOWN(Extension), KNOWN(ExtInstImport), KNOWN(MemoryModel),
    KNOWN(EntryPoint), KNOWN(ExecutionMode), KNOWN(ExecutionModeId), KNOWN(String), KNOWN(Decorate),
    KNOWN(MemberDecorate), KNOWN(DecorateId), KNOWN(DecorateString), KNOWN(MemberDecorateString),
    KNOWN(DecorationGroup), KNOWN(GroupDecorate), KNOWN(GroupMemberDecorate), KNOWN(TypeVoid),
    KNOWN(TypeBool), KNOWN(TypeInt), KNOWN(TypeFloat), KNOWN(TypeVector), KNOWN(TypeMatrix),
    KNOWN(TypeImage), KNOWN(TypeSampler), KNOWN(TypeSampledImage), KNOWN(TypeArray),
    KNOWN(TypeRuntimeArray), KNOWN(TypeStruct), KNOWN(TypePointer), KNOWN(TypeFunction),
    KNOWN(TypeForwardPointer), KNOWN(TypeRayQueryKHR), KNOWN(TypeAccelerationStructureKHR),
    KNOWN(TypeHitObjectNV), KNOWN(TypeCooperativeMatrixNV), KNOWN(ConstantTrue),
    KNOWN(ConstantFalse), KNOWN(Constant), KNOWN(ConstantComposite), KNOWN(ConstantNull),
    KNOWN(SpecConstantTrue), KNOWN(SpecConstantFalse), KNOWN(SpecConstant),
    KNOWN(SpecConstantComposite), KNOWN(SpecConstantOp),
    {5313, {.name = "OpTypeHitObjectEXT", .result_words = 1}},
    {4456, {.name = "OpTypeCooperativeMatrixKHR", .result_words = 1}},
    {4461, {.name = "OpConstantCompositeReplicateEXT", .result_words = 2}},
    {4462, {.name = "OpSpecConstantCompositeReplicateEXT", .result_words = 2}},
  });
  Add(table, Semantics::kIgnored, {
    KNOWN(Nop), KNOWN(Source), KNOWN(SourceContinued), KNOWN(SourceExtension), KNOWN(Name),
    KNOWN(MemberName), KNOWN(Line), KNOWN(NoLine), KNOWN(ModuleProcessed), KNOWN(SelectionMerge),
    KNOWN(LoopMerge),
  });
  Add(table, Semantics::kSpecial, {
    KNOWN(Undef), KNOWN(ExtInst), KNOWN(FunctionCall), KNOWN(Variable), KNOWN(Load), KNOWN(Store),
    KNOWN(CopyMemory), KNOWN(AccessChain), KNOWN(InBoundsAccessChain), KNOWN(PtrAccessChain),
    KNOWN(InBoundsPtrAccessChain), KNOWN(ImageTexelPointer), KNOWN(VectorExtractDynamic),
    KNOWN(VectorInsertDynamic), KNOWN(VectorShuffle), KNOWN(CompositeConstruct),
    KNOWN(CompositeExtract), KNOWN(CompositeInsert), KNOWN(CopyObject), KNOWN(CopyLogical),
    KNOWN(Bitcast), KNOWN(Select), KNOWN(Phi), KNOWN(Branch), KNOWN(BranchConditional),
    KNOWN(Switch), KNOWN(Return), KNOWN(ReturnValue), KNOWN(EmitVertex), KNOWN(EmitStreamVertex),
    {4433, {.name = "OpExtInstWithForwardRefsKHR", .result_words = 2}},
    {4463, {.name = "OpCompositeConstructReplicateEXT", .result_words = 2}},
  });
  Add(table, Semantics::kComponentwise, {
    KNOWN(ConvertFToU), KNOWN(ConvertFToS), KNOWN(ConvertSToF), KNOWN(ConvertUToF), KNOWN(UConvert),
    KNOWN(SConvert), KNOWN(FConvert), KNOWN(QuantizeToF16), KNOWN(SNegate), KNOWN(FNegate),
    KNOWN(IAdd), KNOWN(FAdd), KNOWN(ISub), KNOWN(FSub), KNOWN(IMul), KNOWN(FMul), KNOWN(UDiv),
    KNOWN(SDiv), KNOWN(FDiv), KNOWN(UMod), KNOWN(SRem), KNOWN(SMod), KNOWN(FRem), KNOWN(FMod),
    KNOWN(VectorTimesScalar), KNOWN(IsNan), KNOWN(IsInf), KNOWN(LogicalEqual),
    KNOWN(LogicalNotEqual), KNOWN(LogicalOr), KNOWN(LogicalAnd), KNOWN(LogicalNot), KNOWN(IEqual),
    KNOWN(INotEqual), KNOWN(UGreaterThan), KNOWN(SGreaterThan), KNOWN(UGreaterThanEqual),
    KNOWN(SGreaterThanEqual), KNOWN(ULessThan), KNOWN(SLessThan), KNOWN(ULessThanEqual),
    KNOWN(SLessThanEqual), KNOWN(FOrdEqual), KNOWN(FUnordEqual), KNOWN(FOrdNotEqual),
    KNOWN(FUnordNotEqual), KNOWN(FOrdLessThan), KNOWN(FUnordLessThan), KNOWN(FOrdGreaterThan),
    KNOWN(FUnordGreaterThan), KNOWN(FOrdLessThanEqual), KNOWN(FUnordLessThanEqual),
    KNOWN(FOrdGreaterThanEqual), KNOWN(FUnordGreaterThanEqual), KNOWN(ShiftRightLogical),
    KNOWN(ShiftRightArithmetic), KNOWN(ShiftLeftLogical), KNOWN(BitwiseOr), KNOWN(BitwiseXor),
    KNOWN(BitwiseAnd), KNOWN(Not), KNOWN(BitFieldInsert), KNOWN(BitFieldSExtract),
    KNOWN(BitFieldUExtract), KNOWN(BitReverse), KNOWN(BitCount),
    {4427, {.name = "OpFmaKHR", .result_words = 2}},
  });
  Add(table, Semantics::kArithmetic, {
    KNOWN(Transpose), KNOWN(MatrixTimesScalar), KNOWN(VectorTimesMatrix), KNOWN(MatrixTimesVector),
    KNOWN(MatrixTimesMatrix), KNOWN(OuterProduct), KNOWN(Dot), KNOWN(IAddCarry), KNOWN(ISubBorrow),
    KNOWN(UMulExtended), KNOWN(SMulExtended), KNOWN(Any), KNOWN(All), KNOWN(ConvertPtrToU),
    KNOWN(ConvertUToPtr), KNOWN(ConvertUToAccelerationStructureKHR), KNOWN(SampledImage),
    KNOWN(Image), KNOWN(ImageSparseTexelsResident), KNOWN(PtrEqual), KNOWN(PtrNotEqual),
    KNOWN(ExpectKHR),
  });
  Add(table, Semantics::kPure, {
    KNOWN(ImageSampleExplicitLod), KNOWN(ImageSampleDrefExplicitLod),
    KNOWN(ImageSampleProjExplicitLod), KNOWN(ImageSampleProjDrefExplicitLod), KNOWN(ImageGather),
    KNOWN(ImageDrefGather), KNOWN(ImageSparseSampleExplicitLod),
    KNOWN(ImageSparseSampleDrefExplicitLod), KNOWN(ImageSparseGather), KNOWN(ImageSparseDrefGather),
    KNOWN(ImageQuerySizeLod), KNOWN(ImageQuerySize), KNOWN(ImageQueryLevels),
    KNOWN(ImageQuerySamples), KNOWN(CooperativeMatrixLengthNV),
    {spv::OpArrayLength, {.name = "OpArrayLength", .literal = 1}},
    {spv::OpSDot, {.name = "OpSDot", .literal = 2}},
    {spv::OpUDot, {.name = "OpUDot", .literal = 2}},
    {spv::OpSUDot, {.name = "OpSUDot", .literal = 2}},
    {spv::OpSDotAccSat, {.name = "OpSDotAccSat", .literal = 3}},
    {spv::OpUDotAccSat, {.name = "OpUDotAccSat", .literal = 3}},
    {spv::OpSUDotAccSat, {.name = "OpSUDotAccSat", .literal = 3}},
    {4460, {.name = "OpCooperativeMatrixLengthKHR", .result_words = 2}},
  });
  Add(table, Semantics::kLookup, {
    KNOWN(ImageFetch), KNOWN(ImageSparseFetch), KNOWN(FragmentMaskFetchAMD),
    KNOWN(FragmentFetchAMD), KNOWN(RayQueryGetIntersectionTypeKHR), KNOWN(RayQueryGetRayTMinKHR),
    KNOWN(RayQueryGetRayFlagsKHR), KNOWN(RayQueryGetIntersectionTKHR),
    KNOWN(RayQueryGetIntersectionInstanceCustomIndexKHR),
    KNOWN(RayQueryGetIntersectionInstanceIdKHR),
    KNOWN(RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR),
    KNOWN(RayQueryGetIntersectionGeometryIndexKHR), KNOWN(RayQueryGetIntersectionPrimitiveIndexKHR),
    KNOWN(RayQueryGetIntersectionBarycentricsKHR), KNOWN(RayQueryGetIntersectionFrontFaceKHR),
    KNOWN(RayQueryGetIntersectionCandidateAABBOpaqueKHR),
    KNOWN(RayQueryGetIntersectionObjectRayDirectionKHR),
    KNOWN(RayQueryGetIntersectionObjectRayOriginKHR), KNOWN(RayQueryGetWorldRayDirectionKHR),
    KNOWN(RayQueryGetWorldRayOriginKHR), KNOWN(RayQueryGetIntersectionObjectToWorldKHR),
    KNOWN(RayQueryGetIntersectionWorldToObjectKHR),
    {5340, {.name = "OpRayQueryGetIntersectionTriangleVertexPositionsKHR", .result_words = 2}},
    {5345, {.name = "OpRayQueryGetIntersectionClusterIdNV", .result_words = 2}},
    {5427, {.name = "OpRayQueryGetIntersectionSpherePositionNV", .result_words = 2}},
    {5428, {.name = "OpRayQueryGetIntersectionSphereRadiusNV", .result_words = 2}},
    {5429, {.name = "OpRayQueryGetIntersectionLSSPositionsNV", .result_words = 2}},
    {5430, {.name = "OpRayQueryGetIntersectionLSSRadiiNV", .result_words = 2}},
    {5431, {.name = "OpRayQueryGetIntersectionLSSHitValueNV", .result_words = 2}},
    {5438, {.name = "OpRayQueryIsSphereHitNV", .result_words = 2}},
    {5439, {.name = "OpRayQueryIsLSSHitNV", .result_words = 2}},
  });
  Add(table, Semantics::kDerivative, {
    KNOWN(ImageSampleImplicitLod), KNOWN(ImageSampleDrefImplicitLod),
    KNOWN(ImageSampleProjImplicitLod), KNOWN(ImageSampleProjDrefImplicitLod), KNOWN(DPdx),
    KNOWN(DPdy), KNOWN(Fwidth), KNOWN(DPdxFine), KNOWN(DPdyFine), KNOWN(FwidthFine),
    KNOWN(DPdxCoarse), KNOWN(DPdyCoarse), KNOWN(FwidthCoarse), KNOWN(ImageSparseSampleImplicitLod),
    KNOWN(ImageSparseSampleDrefImplicitLod), KNOWN(ImageQueryLod),
  });
  Add(table, Semantics::kImageRead, {
    KNOWN(ImageRead), KNOWN(ImageSparseRead),
  });
  Add(table, Semantics::kGroup, {
    KNOWN(GroupNonUniformElect), KNOWN(GroupNonUniformAll), KNOWN(GroupNonUniformAny),
    KNOWN(GroupNonUniformAllEqual), KNOWN(GroupNonUniformBroadcast),
    KNOWN(GroupNonUniformBroadcastFirst), KNOWN(GroupNonUniformBallot),
    KNOWN(GroupNonUniformInverseBallot), KNOWN(GroupNonUniformBallotBitExtract),
    KNOWN(GroupNonUniformBallotFindLSB), KNOWN(GroupNonUniformBallotFindMSB),
    KNOWN(GroupNonUniformShuffle), KNOWN(GroupNonUniformShuffleXor),
    KNOWN(GroupNonUniformShuffleUp), KNOWN(GroupNonUniformShuffleDown),
    KNOWN(GroupNonUniformQuadBroadcast), KNOWN(GroupNonUniformQuadSwap), KNOWN(SubgroupBallotKHR),
    KNOWN(SubgroupFirstInvocationKHR), KNOWN(SubgroupAllKHR), KNOWN(SubgroupAnyKHR),
    KNOWN(SubgroupAllEqualKHR), KNOWN(GroupNonUniformRotateKHR), KNOWN(SubgroupReadInvocationKHR),
    KNOWN(GroupNonUniformPartitionNV),
    {spv::OpGroupNonUniformBallotBitCount, {.name = "OpGroupNonUniformBallotBitCount", .literal = 1}},
    {spv::OpGroupNonUniformIAdd, {.name = "OpGroupNonUniformIAdd", .literal = 1}},
    {spv::OpGroupNonUniformFAdd, {.name = "OpGroupNonUniformFAdd", .literal = 1}},
    {spv::OpGroupNonUniformIMul, {.name = "OpGroupNonUniformIMul", .literal = 1}},
    {spv::OpGroupNonUniformFMul, {.name = "OpGroupNonUniformFMul", .literal = 1}},
    {spv::OpGroupNonUniformSMin, {.name = "OpGroupNonUniformSMin", .literal = 1}},
    {spv::OpGroupNonUniformUMin, {.name = "OpGroupNonUniformUMin", .literal = 1}},
    {spv::OpGroupNonUniformFMin, {.name = "OpGroupNonUniformFMin", .literal = 1}},
    {spv::OpGroupNonUniformSMax, {.name = "OpGroupNonUniformSMax", .literal = 1}},
    {spv::OpGroupNonUniformUMax, {.name = "OpGroupNonUniformUMax", .literal = 1}},
    {spv::OpGroupNonUniformFMax, {.name = "OpGroupNonUniformFMax", .literal = 1}},
    {spv::OpGroupNonUniformBitwiseAnd, {.name = "OpGroupNonUniformBitwiseAnd", .literal = 1}},
    {spv::OpGroupNonUniformBitwiseOr, {.name = "OpGroupNonUniformBitwiseOr", .literal = 1}},
    {spv::OpGroupNonUniformBitwiseXor, {.name = "OpGroupNonUniformBitwiseXor", .literal = 1}},
    {spv::OpGroupNonUniformLogicalAnd, {.name = "OpGroupNonUniformLogicalAnd", .literal = 1}},
    {spv::OpGroupNonUniformLogicalOr, {.name = "OpGroupNonUniformLogicalOr", .literal = 1}},
    {spv::OpGroupNonUniformLogicalXor, {.name = "OpGroupNonUniformLogicalXor", .literal = 1}},
    {5110, {.name = "OpGroupNonUniformQuadAllKHR", .result_words = 2}},
    {5111, {.name = "OpGroupNonUniformQuadAnyKHR", .result_words = 2}},
  });
  Add(table, Semantics::kEffect, {
    KNOWN(ImageWrite), KNOWN(EndPrimitive), KNOWN(EndStreamPrimitive), KNOWN(AtomicLoad),
    KNOWN(AtomicStore), KNOWN(AtomicExchange), KNOWN(AtomicCompareExchange),
    KNOWN(AtomicIIncrement), KNOWN(AtomicIDecrement), KNOWN(AtomicIAdd), KNOWN(AtomicISub),
    KNOWN(AtomicSMin), KNOWN(AtomicUMin), KNOWN(AtomicSMax), KNOWN(AtomicUMax), KNOWN(AtomicAnd),
    KNOWN(AtomicOr), KNOWN(AtomicXor), KNOWN(AtomicFMinEXT), KNOWN(AtomicFMaxEXT),
    KNOWN(AtomicFAddEXT), KNOWN(MemoryBarrier), KNOWN(DemoteToHelperInvocation),
    KNOWN(IsHelperInvocationEXT), KNOWN(ReadClockKHR), KNOWN(AssumeTrueKHR), KNOWN(TraceRayKHR),
    KNOWN(TraceNV), KNOWN(TraceMotionNV), KNOWN(TraceRayMotionNV), KNOWN(ExecuteCallableKHR),
    KNOWN(ExecuteCallableNV), KNOWN(ReportIntersectionKHR),
    KNOWN(RayQueryInitializeKHR), KNOWN(RayQueryTerminateKHR),
    KNOWN(RayQueryGenerateIntersectionKHR), KNOWN(RayQueryConfirmIntersectionKHR),
    KNOWN(RayQueryProceedKHR), KNOWN(WritePackedPrimitiveIndices4x8NV),
    KNOWN(HitObjectRecordHitMotionNV), KNOWN(HitObjectRecordHitWithIndexMotionNV),
    KNOWN(HitObjectRecordMissMotionNV), KNOWN(HitObjectGetWorldToObjectNV),
    KNOWN(HitObjectGetObjectToWorldNV), KNOWN(HitObjectGetObjectRayDirectionNV),
    KNOWN(HitObjectGetObjectRayOriginNV), KNOWN(HitObjectTraceRayMotionNV),
    KNOWN(HitObjectGetShaderRecordBufferHandleNV),
    KNOWN(HitObjectGetShaderBindingTableRecordIndexNV), KNOWN(HitObjectRecordEmptyNV),
    KNOWN(HitObjectTraceRayNV), KNOWN(HitObjectRecordHitNV), KNOWN(HitObjectRecordHitWithIndexNV),
    KNOWN(HitObjectRecordMissNV), KNOWN(HitObjectExecuteShaderNV), KNOWN(HitObjectGetCurrentTimeNV),
    KNOWN(HitObjectGetAttributesNV), KNOWN(HitObjectGetHitKindNV),
    KNOWN(HitObjectGetPrimitiveIndexNV), KNOWN(HitObjectGetGeometryIndexNV),
    KNOWN(HitObjectGetInstanceIdNV), KNOWN(HitObjectGetInstanceCustomIndexNV),
    KNOWN(HitObjectGetWorldRayDirectionNV), KNOWN(HitObjectGetWorldRayOriginNV),
    KNOWN(HitObjectGetRayTMaxNV), KNOWN(HitObjectGetRayTMinNV), KNOWN(HitObjectIsEmptyNV),
    KNOWN(HitObjectIsHitNV), KNOWN(HitObjectIsMissNV), KNOWN(ReorderThreadWithHitObjectNV),
    KNOWN(ReorderThreadWithHintNV),
    {4160, {.name = "OpColorAttachmentReadEXT", .result_words = 2}},
    {4161, {.name = "OpDepthAttachmentReadEXT", .result_words = 2}},
    {4162, {.name = "OpStencilAttachmentReadEXT", .result_words = 2}},
    {5304, {.name = "OpHitObjectRecordFromQueryEXT"}},
    {5305, {.name = "OpHitObjectRecordMissEXT"}},
    {5306, {.name = "OpHitObjectRecordMissMotionEXT"}},
    {5307, {.name = "OpHitObjectGetIntersectionTriangleVertexPositionsEXT", .result_words = 2}},
    {5308, {.name = "OpHitObjectGetRayFlagsEXT", .result_words = 2}},
    {5309, {.name = "OpHitObjectSetShaderBindingTableRecordIndexEXT"}},
    {5310, {.name = "OpHitObjectReorderExecuteShaderEXT"}},
    {5311, {.name = "OpHitObjectTraceReorderExecuteEXT"}},
    {5312, {.name = "OpHitObjectTraceMotionReorderExecuteEXT"}},
    {5314, {.name = "OpReorderThreadWithHintEXT"}},
    {5315, {.name = "OpReorderThreadWithHitObjectEXT"}},
    {5316, {.name = "OpHitObjectTraceRayEXT"}},
    {5317, {.name = "OpHitObjectTraceRayMotionEXT"}},
    {5318, {.name = "OpHitObjectRecordEmptyEXT"}},
    {5319, {.name = "OpHitObjectExecuteShaderEXT"}},
    {5320, {.name = "OpHitObjectGetCurrentTimeEXT", .result_words = 2}},
    {5321, {.name = "OpHitObjectGetAttributesEXT"}},
    {5322, {.name = "OpHitObjectGetHitKindEXT", .result_words = 2}},
    {5323, {.name = "OpHitObjectGetPrimitiveIndexEXT", .result_words = 2}},
    {5324, {.name = "OpHitObjectGetGeometryIndexEXT", .result_words = 2}},
    {5325, {.name = "OpHitObjectGetInstanceIdEXT", .result_words = 2}},
    {5326, {.name = "OpHitObjectGetInstanceCustomIndexEXT", .result_words = 2}},
    {5327, {.name = "OpHitObjectGetObjectRayOriginEXT", .result_words = 2}},
    {5328, {.name = "OpHitObjectGetObjectRayDirectionEXT", .result_words = 2}},
    {5329, {.name = "OpHitObjectGetWorldRayDirectionEXT", .result_words = 2}},
    {5330, {.name = "OpHitObjectGetWorldRayOriginEXT", .result_words = 2}},
    {5331, {.name = "OpHitObjectGetObjectToWorldEXT", .result_words = 2}},
    {5332, {.name = "OpHitObjectGetWorldToObjectEXT", .result_words = 2}},
    {5333, {.name = "OpHitObjectGetRayTMaxEXT", .result_words = 2}},
    {5346, {.name = "OpHitObjectGetClusterIdNV", .result_words = 2}},
    {5347, {.name = "OpHitObjectGetRayTMinEXT", .result_words = 2}},
    {5348, {.name = "OpHitObjectGetShaderBindingTableRecordIndexEXT", .result_words = 2}},
    {5349, {.name = "OpHitObjectGetShaderRecordBufferHandleEXT", .result_words = 2}},
    {5350, {.name = "OpHitObjectIsEmptyEXT", .result_words = 2}},
    {5351, {.name = "OpHitObjectIsHitEXT", .result_words = 2}},
    {5352, {.name = "OpHitObjectIsMissEXT", .result_words = 2}},
    {5432, {.name = "OpHitObjectGetSpherePositionNV", .result_words = 2}},
    {5433, {.name = "OpHitObjectGetSphereRadiusNV", .result_words = 2}},
    {5434, {.name = "OpHitObjectGetLSSPositionsNV", .result_words = 2}},
    {5435, {.name = "OpHitObjectGetLSSRadiiNV", .result_words = 2}},
    {5436, {.name = "OpHitObjectIsSphereHitNV", .result_words = 2}},
    {5437, {.name = "OpHitObjectIsLSSHitNV", .result_words = 2}},
  });
  Add(table, Semantics::kBarrier, {
    KNOWN(ControlBarrier), KNOWN(BeginInvocationInterlockEXT), KNOWN(EndInvocationInterlockEXT),
    KNOWN(SetMeshOutputsEXT), KNOWN(CooperativeMatrixMulAddNV),
    {4457, {.name = "OpCooperativeMatrixLoadKHR", .memory_operands = 3, .result_words = 2}},
    {4458, {.name = "OpCooperativeMatrixStoreKHR", .memory_operands = 4}},
    {4459, {.name = "OpCooperativeMatrixMulAddKHR", .literal = 3, .result_words = 2}},
    {spv::OpCooperativeMatrixLoadNV, {.name = "OpCooperativeMatrixLoadNV", .memory_operands = 3}},
    {spv::OpCooperativeMatrixStoreNV, {.name = "OpCooperativeMatrixStoreNV", .memory_operands = 4}},
  });
  Add(table, Semantics::kEnd, {
    KNOWN(Kill), KNOWN(TerminateInvocation), KNOWN(Unreachable), KNOWN(IgnoreIntersectionKHR),
    KNOWN(TerminateRayKHR), KNOWN(IgnoreIntersectionNV), KNOWN(TerminateRayNV),
    KNOWN(EmitMeshTasksEXT),
  });
#undef KNOWN
  // clang-format on
  return table;
}

}  // namespace

const Opcode& Lookup(uint32_t opcode) {
  static const Table table = MakeTable();
  static constexpr Opcode kUnknown;
  return opcode < table.size() ? table[opcode] : kUnknown;
}

std::string OpcodeName(uint32_t opcode) {
  const char* const name = Lookup(opcode).name;
  return name == nullptr ? absl::StrCat("opcode ", opcode) : name;
}

Semantics GlslSemantics(uint32_t instruction) {
  const auto within = [&](uint32_t first, uint32_t last) {
    return instruction >= first && instruction <= last;
  };
  if (instruction == GLSLstd450Modf || instruction == GLSLstd450Frexp ||
      within(GLSLstd450InterpolateAtCentroid, GLSLstd450InterpolateAtOffset))
    return Semantics::kSpecial;
  if (within(GLSLstd450Round, GLSLstd450InverseSqrt) || within(GLSLstd450FMin, GLSLstd450Fma) ||
      instruction == GLSLstd450Ldexp || within(GLSLstd450FindILsb, GLSLstd450NClamp))
    return Semantics::kComponentwise;
  return within(GLSLstd450Determinant, GLSLstd450Refract) ? Semantics::kArithmetic
                                                          : Semantics::kUnknown;
}

}  // namespace shadercache::prover
