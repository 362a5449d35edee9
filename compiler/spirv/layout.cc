#include "compiler/spirv/layout.h"

#include <algorithm>

namespace shadercache::spirv {

Placed PlaceOf(const Index& index, const Placed& parent, uint64_t i) {
  Placed child = parent;
  child.type = index.Element(parent.type, i);
  switch (index[parent.type].op) {
    case spv::OpTypeStruct:
      child.offset += index.Decoration(parent.type, spv::DecorationOffset, i).value_or(0);
      child.matrix_stride =
          index.Decoration(parent.type, spv::DecorationMatrixStride, i).value_or(0);
      child.row_major = index.Has(parent.type, spv::DecorationRowMajor, i);
      break;
    case spv::OpTypeMatrix:
      child.offset += i * (parent.row_major ? SizeOf(index, {index.Element(child.type)})
                                            : parent.matrix_stride);
      break;
    case spv::OpTypeVector: {
      const bool is_strided_column = parent.row_major && parent.matrix_stride != 0;
      child.offset += i * (is_strided_column ? parent.matrix_stride : SizeOf(index, child));
      break;
    }
    default:
      child.offset += i * index.Decoration(parent.type, spv::DecorationArrayStride).value_or(0);
  }
  return child;
}

uint64_t SizeOf(const Index& index, const Placed& placed) {
  const Instruction& type = index[placed.type];
  if (type.op == spv::OpTypeInt || type.op == spv::OpTypeFloat) return type[0] / 8;
  if (type.op == spv::OpTypePointer) return sizeof(uint64_t);
  const uint64_t length = index.Length(placed.type);
  if (length == 0) return 0;
  // Members may be declared in any order, but they never overlap.
  Placed last = PlaceOf(index, placed, length - 1);
  for (uint64_t i = 0; type.op == spv::OpTypeStruct && i < length; ++i) {
    last = std::ranges::max(last, PlaceOf(index, placed, i), {}, &Placed::offset);
  }
  return last.offset - placed.offset + SizeOf(index, last);
}

}  // namespace shadercache::spirv
